import subprocess

import pytest

from support.checkout import ROOT
from support.tasks import ansible_environment

SCENARIOS = sorted(path.parent for path in (ROOT / "extensions" / "molecule").glob("*/molecule.yml"))


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda path: path.name)
def test_scenario(scenario, request, tmp_path):
    environment = ansible_environment(MOLECULE_EPHEMERAL_DIRECTORY=tmp_path, ANSIBLE_HOME=tmp_path / "home")
    if any("upstream" in playbook.read_text() for playbook in scenario.glob("*.yml")):
        environment["POSTBOOT_UPSTREAM"] = str(request.getfixturevalue("upstream"))
    command = ["molecule", "test", "--scenario-name", scenario.name]
    done = subprocess.run(command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
