"""A slip never sends a run to the default cluster, which here is the lab's."""

import subprocess
import sys

import pytest

from support.plans import run_role
from support.tasks import attempt, playbook, refused, run

ONE_PART = {"postboot_connection": None, "post_bootstrap_coredns": {"replicas": 3}}
INVENTORIES = {
    "bastion.ini": "[clusters]\nshop ansible_host=bastion.example ansible_user=ops\n",
    "fleet.ini": "[clusters]\nshop\nbank\n",
    "machines.ini": "[web]\nweb-1\n",
    "broken.yml": "{not yaml",
}


@pytest.fixture
def play(cluster, tmp_path):
    for name, text in INVENTORIES.items():
        (tmp_path / name).write_text(text)

    def play(variables, *arguments, **more):
        return run_role(tmp_path, cluster, variables, *arguments, env={"KUBECONFIG": cluster.kubeconfig}, **more)

    return play


@pytest.mark.roles
@pytest.mark.parametrize(
    ("variables", "arguments", "advice"),
    [
        ({"post_bootstrap_connection": {"context": "staging"}}, [], "options in postboot_connection"),
        ({"postboot_conection": {"context": "staging"}}, [], "postboot_conection has no effect"),
        ({}, ["-i", "missing.yml"], "missing.yml does not exist"),
        ({}, ["-i", "broken.yml"], "gave no host"),
        ({}, ["-e", "cluster.yml"], "Write `-e @cluster.yml`"),
        ({}, ["--tags", "coredns,kube-proxy"], "Did you mean kube_proxy?"),
        ({}, ["--skip-tags", "always"], "No part has run"),
        ({"post_bootstrap_only": ["core_dns"]}, [], "post_bootstrap_only must be one or more of"),
        ({"post_bootstrap_addons": {"name": "a"}}, [], "argument 'post_bootstrap_addons' is of type"),
        ({"post_bootstrap_fail_on_drift": "ture"}, [], "argument 'post_bootstrap_fail_on_drift' is of type"),
        ({"post_bootstrap_plan_dir": True}, [], "`post_bootstrap_plan_dir` must be the path of a folder"),
        ({"post_bootstrap_plan_dir": ["plans"]}, [], "`post_bootstrap_plan_dir` must be the path of a folder"),
        ({"postboot_connection": "shop.conf"}, [], "must be dictionaries"),
        ({}, ["-i", "bastion.ini"], "ansible_connection: ssh"),
        ({}, ["-i", "fleet.ini", "--limit", "shop"], "Give shop a postboot_connection"),
    ],
)
def test_a_slip_is_named_before_any_request(play, variables, arguments, advice):
    done = play({**ONE_PART, **variables}, *arguments, code=2)
    assert advice in done.text
    assert done.requests == []


@pytest.mark.parametrize("book", ["audit", "upgrade", "retire_control_plane_node"])
def test_the_other_roles_look_for_slips_too(play, book):
    variables = {"upgrade_kubernetes_version": "1.35.0", "retire_control_plane_node_name": "cp-1"}
    done = play({**ONE_PART, **variables, "postboot_conection": {}}, book=f"postboot.k8s.{book}", code=2)
    assert "postboot_conection has no effect" in done.text
    assert done.requests == []


def test_an_inventory_of_machines_still_means_the_default_cluster(play):
    assert play(ONE_PART, "-i", "machines.ini").writes


def test_a_bastion_that_is_not_used_gets_a_warning_where_the_cluster_is_named(play):
    done = play({"post_bootstrap_coredns": {"replicas": 3}}, "-i", "bastion.ini")
    assert "this play runs on the controller" in done.text
    assert done.writes


def test_a_variable_that_has_no_effect_is_named(cluster, monkeypatch):
    monkeypatch.setenv("K8S_AUTH_CONTEXT", "staging")
    monkeypatch.setenv("K8S_AUTH_IMPERSONATE_USER", "reader")
    result = run(cluster, "coredns")
    assert result["warnings"][0].startswith("K8S_AUTH_CONTEXT, K8S_AUTH_IMPERSONATE_USER has no effect")
    assert result["cluster"] == {"server": cluster.url, "context": "lab"}


@pytest.mark.parametrize(
    ("module", "options", "message"),
    [
        ("coredns", {"replica": 3}, "There is no option `replica`. Did you mean replicas?"),
        (
            "kubeadm_config",
            {"etcd": {"extraArgs": {}}},
            "There is no option `etcd.extraArgs`. Did you mean extra_args?",
        ),
        ("coredns", {"parts": 3}, "There is no option `parts`. `ansible-doc` lists the options."),
    ],
)
def test_a_mistyped_option_gets_the_nearest(module, options, message):
    assert attempt(None, module, **options)["msg"] == message


def test_strict_refuses_where_a_check_may_not_look(cluster):
    rule = {"apiGroups": ["", "apps"], "resources": ["configmaps", "daemonsets"], "verbs": ["get", "patch"]}
    options = {"mode": "nftables", "impersonate_user": cluster.user_with(rule), "wait": False}
    assert run(cluster, "kube_proxy_state", check_mode=True, **options)["warnings"][0].startswith("cidr_overlap: not")
    assert refused(cluster, "kube_proxy_state", strict=True, **options)["check"] == "cidr_overlap"
    assert run(cluster, "kube_proxy_state", strict=True, ignore_checks=["cidr_overlap"], **options)["changed"]


def test_a_binding_of_our_name_to_another_role_is_not_ours_to_extend(cluster):
    binding = cluster.get("ClusterRoleBinding", "kubeadm:node-proxier")
    cluster.delete("ClusterRoleBinding", "kubeadm:node-proxier")
    role = {**binding["roleRef"], "name": "cluster-admin"}
    cluster.create({"kind": "ClusterRoleBinding", "metadata": {"name": "kubeadm:node-proxier"}, "roleRef": role})
    assert "binds ClusterRole cluster-admin" in refused(cluster, "kube_proxy_state", state="present")["msg"]


def test_the_interpreter_of_the_environment_is_used(cluster, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "empty"], check=True)
    tasks = [{"postboot.k8s.coredns": {"kubeconfig": str(cluster.kubeconfig)}}]
    book = [{"hosts": "all", "connection": "local", "gather_facts": False, "tasks": tasks}]
    env = {"ANSIBLE_PYTHON_INTERPRETER": tmp_path / "empty/bin/python"}
    assert "pip install" in playbook(tmp_path, book, "-i", "shop,", env=env, code=2).output


def test_a_controller_without_urllib3_gets_our_message(cluster, tmp_path):
    (tmp_path / "urllib3.py").write_text("raise ModuleNotFoundError(name='urllib3')")
    done = run_role(tmp_path, cluster, {"post_bootstrap_coredns": {}}, env={"PYTHONPATH": tmp_path}, code=2)
    assert "cannot import urllib3" in done.text
