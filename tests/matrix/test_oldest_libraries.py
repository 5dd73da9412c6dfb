"""A bastion has its distribution's libraries, so the tests that lean on them run again with our lower bounds."""

import re
import subprocess

from support.checkout import ROOT
from support.environments import environment

SUITES = ("credentials", "etcd", "races", "sources", "cluster_info", "cilium", "limits", "yaml_as_go_reads_it")
TEST_TOOLS = ("pytest", "py-rattler", "jsonschema", "ansible-runner")


def test_the_lowest_versions_that_requirements_txt_allows():
    bounds = re.findall(r"^([\w-]+)>=([\d.]+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    lowest = [f"{name}=={version}" for name, version in bounds]
    assert "urllib3==1.26" in lowest
    programs = environment("3.11", *lowest, "ansible-core==2.16.*", *TEST_TOOLS)
    suites = ["tests/unit", *(f"tests/integration/test_{name}.py" for name in SUITES)]
    done = subprocess.run([programs / "pytest", "-q", "-m", "not slow", *suites], cwd=ROOT)
    assert done.returncode == 0
