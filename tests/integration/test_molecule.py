import shutil
import subprocess

import pytest

from support.checkout import ROOT
from support.tasks import ansible_environment

SCENARIOS = sorted(path.parent for path in (ROOT / "extensions" / "molecule").glob("*/molecule.yml"))


def molecule(folder, scenario, *arguments, **variables):
    environment = ansible_environment(MOLECULE_EPHEMERAL_DIRECTORY=folder, ANSIBLE_HOME=folder / "home", **variables)
    command = ["molecule", "test", "--scenario-name", scenario, *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def shared_lab(cluster, tmp_path):
    cluster.link_into(tmp_path / "lab")
    yield
    # The etcd members that a scenario has started end with this folder.
    shutil.rmtree(tmp_path / "lab")


@pytest.mark.parametrize(
    "scenario",
    [
        pytest.param(path, id=path.name, marks=[] if path.name == "default" else pytest.mark.extended)
        for path in SCENARIOS
    ],
)
def test_scenario(scenario, shared_lab, cluster, request, tmp_path):
    variables = {"POSTBOOT_LAB_SHARED": 1}
    if any("upstream" in playbook.read_text() for playbook in scenario.glob("*.yml")):
        variables["POSTBOOT_UPSTREAM"] = request.getfixturevalue("upstream")
    with cluster.audit() as log:
        molecule(tmp_path, scenario.name, "--destroy=never", **variables)
    assert log.writes


@pytest.mark.extended
def test_a_scenario_that_is_run_by_hand_starts_and_stops_its_own_lab(tmp_path):
    molecule(tmp_path, "default")
    assert not (tmp_path / "lab").exists()
