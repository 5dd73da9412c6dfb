import shutil

from support.checkout import ROOT
from support.tasks import playbook

ROLE = ROOT / "examples" / "reuse" / "company_dns"


def test_the_molecule_scenario_of_a_role_that_includes_ours(bare_cluster, tmp_path):
    role = shutil.copytree(ROLE, tmp_path / ROLE.name)
    env = {"TEST_KUBECONFIG": bare_cluster.kubeconfig, "ANSIBLE_HOME": tmp_path / "home"}
    playbook(role, "test", env=env, program="molecule")
    assert "lab.example:53 {" in bare_cluster.get("ConfigMap", "coredns")["data"]["Corefile"]
