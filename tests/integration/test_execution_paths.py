"""A module in Ansible's own process, and shipped as to a bastion, through the real ansible-playbook."""

import base64
import getpass
import json
import subprocess
import sys

import pytest

from lab.certificates import Authority
from support.manifests import config_map, secret, text_of
from support.tasks import ansible_environment, playbook

SHIPPING = {
    "in-process": {},
    "environment": {"environment": {"A": "b"}},
    "async": {"async": 120, "poll": 1},
    # Ansible skips sudo where the user stays the same.
    "become": {"become": True, "become_user": getpass.getuser()},
}
BOTH = ["in-process", "environment"]


def was_shipped(play):
    return "AnsiballZ_" in play.output


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize("way", SHIPPING)
def test_each_way_gives_the_same_result(cluster, tmp_path, way):
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "a.yml").write_text(text_of(config_map("a")))
    task = {"postboot.k8s.addon": {"name": "a", "src": "a.yml"}, **SHIPPING[way]}
    tasks = [
        {
            **task,
            "register": "first",
            "failed_when": "first.changes | map(attribute='name') | list != ['postboot-addon-a', 'a']",
        },
        {**task, "register": "second", "failed_when": "second.msg != 'Nothing to change.'"},
    ]
    defaults = {"group/postboot.k8s.cluster": {"kubeconfig": str(cluster.kubeconfig)}}
    book = [{"hosts": "localhost", "gather_facts": False, "module_defaults": defaults, "tasks": tasks}]
    play = playbook(tmp_path, book, "-vvv")
    assert play.recap()["changed"] == 1
    assert was_shipped(play) == (way != "in-process")


def test_every_module_can_be_shipped(cluster, tmp_path):
    options = {
        "addon": {"name": "a", "definition": config_map("a")},
        "aws_node_cni": {"state": "absent"},
        "cluster_info": {},
        "cluster_rbac": {},
        "coredns": {"replicas": 3},
        "kube_proxy_state": {"mode": "ipvs"},
        "kubeadm_config": {"scheduler": {"extra_args": {"v": 2}}},
        "kubelet_config": {"config": {"maxPods": 200}},
        "network_plugin": {"name": "flannel", "state": "absent"},
    }
    environment = {"K8S_AUTH_KUBECONFIG": str(cluster.kubeconfig)}
    tasks = [{f"postboot.k8s.{name}": given, "environment": environment} for name, given in options.items()]
    with cluster.audit() as log:
        play = playbook(tmp_path, tasks, "--check", "--diff")
    assert play.recap()["changed"] == 6
    assert "+    mode: ipvs" in play.output
    assert all(write.dry_run for write in log.writes)


@pytest.mark.parametrize("way", BOTH)
def test_no_secret_reaches_the_output_or_stays_on_disk(cluster, tmp_path, way):
    pair = Authority(files=(cluster.ca, cluster.pki / "ca.key")).issue("carol", group="system:masters")
    user = {"client-certificate-data": encoded(pair.cert), "client-key-data": encoded(pair.key)}
    by_certificate = {"kubeconfig": cluster.kubeconfig_document(user)}
    by_token = {"kubeconfig": cluster.kubeconfig_document({"token": cluster.token})}
    by_options = {"host": cluster.url, "ca_cert": str(cluster.ca), "client_cert": pair.cert, "client_key": pair.key}
    rejected = {**secret("login", password="third-value"), "type": "kubernetes.io/dockerconfigjson"}
    values = []

    def by_variable(options):
        values.append(options)
        return {name: f"{{{{ given[{len(values) - 1}].{name} }}}}" for name in options}

    # In variables, as from a vault: at an error, Ansible itself prints the playbook's lines around the task.
    tasks = [
        {"postboot.k8s.addon": {"name": "a", **by_variable(options)}, "ignore_errors": True, **SHIPPING[way]}
        for options in (
            {**by_certificate, "definition": secret("login", password="first-value")},
            {**by_token, "definition": secret("login", password="second-value")},
            {**by_options, "definition": rejected},
            {"host": cluster.url, "api_key": cluster.token, "api_keys": cluster.token},
        )
    ]
    left = tmp_path / "left"
    left.mkdir()
    places = dict.fromkeys(["TMPDIR", "ANSIBLE_LOCAL_TEMP", "ANSIBLE_REMOTE_TMP", "POSTBOOT_CACHE_DIR"], left)
    env = {**places, "ANSIBLE_LOG_PATH": left / "log"}
    play = playbook(tmp_path, tasks, "-vvvv", "--diff", variables={"given": values}, env=env)
    assert (play.recap()["changed"], play.recap()["ignored"]) == (2, 2)
    assert cluster.url in play.output
    seen = play.output + "".join(path.read_text(errors="replace") for path in left.rglob("*") if path.is_file())
    for value in (cluster.token, pair.key.splitlines()[1], "first-value", "second-value", "third-value"):
        assert value not in seen
        assert encoded(value) not in seen
    assert encoded(pair.key) not in seen


@pytest.mark.parametrize("way", BOTH)
def test_text_that_looks_like_jinja_stays_text(cluster, tmp_path, way):
    jinja = "{{ 6 * 7 }} {% if"
    (tmp_path / "a.yml").write_text(text_of(config_map("a", key=jinja)))
    stored = json.dumps({**cluster.cluster_configuration(), "clusterName": jinja})
    cluster.patch("ConfigMap", "kubeadm-config", {"data": {"ClusterConfiguration": stored}})
    connection = {"kubeconfig": str(cluster.kubeconfig)}
    tasks = [
        {"postboot.k8s.addon": {**connection, "name": "a", "src": "a.yml"}, **SHIPPING[way]},
        {"postboot.k8s.kubeadm_config": connection, "register": "stored", **SHIPPING[way]},
        {"ansible.builtin.debug": {"msg": "It is {{ stored.cluster_configuration.clusterName }}"}},
    ]
    assert f"It is {jinja}" in playbook(tmp_path, tasks, "--diff").output
    assert cluster.get("ConfigMap", "a")["data"] == {"key": jinja}


def test_a_manifest_in_a_vault(cluster, tmp_path):
    (tmp_path / "a.yml").write_text(text_of(secret("login", password="hunter2")))
    (tmp_path / "password").write_text("open sesame")
    command = ["ansible-vault", "encrypt", "--vault-password-file=password", "a.yml"]
    subprocess.run(command, cwd=tmp_path, env=ansible_environment(), input=b"", capture_output=True, check=True)
    tasks = [{"postboot.k8s.addon": {"kubeconfig": str(cluster.kubeconfig), "name": "a", "src": "a.yml"}}]
    assert "no given password opens it" in playbook(tmp_path, tasks, code=2).output
    playbook(tmp_path, tasks, "--vault-password-file=password")
    assert cluster.get("Secret", "login")["data"] == {"password": encoded("hunter2")}


def test_a_host_without_the_python_packages_is_told_so(cluster, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "empty"], check=True)
    interpreter = {"ansible_python_interpreter": str(tmp_path / "empty/bin/python")}
    tasks = [{"postboot.k8s.coredns": {"kubeconfig": str(cluster.kubeconfig)}, "vars": interpreter}]
    output = playbook(tmp_path, tasks, code=2).output
    assert "pip install" in output
    assert "Traceback" not in output
