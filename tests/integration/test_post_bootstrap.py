"""The role, through its playbook and the real ansible-playbook."""

import os

import pytest
import yaml

from lab import binaries
from lab.processes import free_ports, wait_until
from lab.proxy import Proxy
from support.checkout import ROOT
from support.manifests import config_map, crd, package_chart, text_of, variables_in, widget, workload
from support.tasks import playbook

BRIDGE = {"name": "custom", "src": str(ROOT / "examples" / "bridge-network.yml")}


def example(name):
    return yaml.safe_load((ROOT / "examples" / f"{name}.yml").read_text())


@pytest.fixture
def play(tmp_path):
    def play(cluster, variables, *arguments, **more):
        variables = {"postboot_connection": {"kubeconfig": str(cluster.kubeconfig)}, **variables}
        with cluster.audit() as log:
            done = playbook(tmp_path, "postboot.k8s.post_bootstrap", *arguments, variables=variables, **more)
        done.writes = [write for write in log.writes if not write.dry_run]
        done.requests = log.requests
        return done

    return play


def test_one_run_fills_an_api_server_that_kubeadm_never_touched(bare_cluster, play):
    variables = {
        "post_bootstrap_kube_proxy": {"state": "present"},
        "post_bootstrap_coredns": {"state": "present"},
        "post_bootstrap_rbac": {"rules": ["metrics"]},
        "post_bootstrap_network_plugin": BRIDGE,
    }
    plan = play(bare_cluster, variables, "--check", "--diff")
    assert (plan.recap()["changed"], plan.writes) == (4, [])
    assert "+++ after: Deployment/kube-system/coredns" in plan.output
    assert play(bare_cluster, variables).recap()["changed"] == 4
    assert len(bare_cluster.names("DaemonSet")) == 2
    assert bare_cluster.get("Service", "kube-dns")["spec"]["clusterIP"] == "10.96.0.10"
    again = play(bare_cluster, variables)
    assert again.recap()["changed"] == 0
    assert {request.verb for request in again.requests} == {"get", "list"}


def test_the_plan_for_the_kubeadm_example_with_all_of_calico_is_short(cluster, play, upstream):
    variables = example("kubeadm")
    variables["post_bootstrap_network_plugin"]["src"] = str(upstream / "calico/v3.32.1/calico.yaml")
    plan = play(cluster, variables, "--check", "--diff")
    assert plan.writes == []
    assert "+++ after: DaemonSet/kube-system/calico-node" in plan.output
    assert len(plan.output) < 80_000


def test_the_eks_example(cluster, play, upstream):
    cluster.kubectl("apply", "-f", upstream / "aws-vpc-cni/v1.23.0/aws-k8s-cni.yaml")
    wait_until(lambda: cluster.request("GET", "/apis/crd.k8s.amazonaws.com/v1alpha1"), "the kind ENIConfig")
    assert play(cluster, example("eks")).recap()["changed"] == 2
    assert len(cluster.names("ENIConfig")) == 3
    assert variables_in(cluster.get("DaemonSet", "aws-node"))["ENABLE_PREFIX_DELEGATION"] == "true"


def test_the_plan_of_a_swap_counts_a_cilium_that_is_not_there_yet(cluster, play, tmp_path):
    cluster.add_node("a")
    cluster.report_pods("kube-proxy")
    variables = example("cilium-replaces-kube-proxy")
    variables["post_bootstrap_network_plugin"]["src"] = package_chart(tmp_path)
    env = {"PATH": f"{binaries.helm().parent}:{os.environ['PATH']}"}
    plan = play(cluster, variables, "--check", env=env)
    assert (plan.recap()["changed"], plan.writes) == (2, [])
    assert "no_replacement" in play(cluster, variables, "--check", "--tags", "kube_proxy", code=2).output

    # No agent ever starts here.
    variables["post_bootstrap_network_plugin"]["wait_timeout"] = 1
    play(cluster, variables, env=env, code=2)
    assert cluster.names("DaemonSet") == ["cilium", "kube-proxy"]


def test_the_plan_of_a_swap_counts_an_aws_node_that_is_still_there(cluster, play, upstream):
    cluster.kubectl("apply", "-f", upstream / "aws-vpc-cni/v1.23.0/aws-k8s-cni.yaml")
    variables = example("calico-replaces-aws-node")
    variables["post_bootstrap_network_plugin"]["src"] = str(upstream / "calico/v3.32.1/calico.yaml")
    plan = play(cluster, variables, "--check")
    assert (plan.recap()["changed"], plan.writes) == (2, [])


def test_an_add_on_is_waited_for_once_the_network_is_there(cluster, play, tmp_path):
    not_ready = {"type": "Ready", "status": "False", "message": "NetworkReady=false cni plugin not initialized"}
    cluster.add_node("a", conditions=[not_ready])
    (tmp_path / "ccm.yml").write_text(text_of(workload("ccm", "Deployment")))
    variables = {
        "post_bootstrap_addons": [{"name": "ccm", "src": "ccm.yml", "wait_timeout": 1}],
        "post_bootstrap_network_plugin": {**BRIDGE, "wait": False},
    }

    def treat(exchange):
        if exchange.is_write and "/daemonsets/" in exchange.path:
            cluster.set_status("Node", "a", {"conditions": [{"type": "Ready", "status": "True"}]})
        exchange.relay()

    with Proxy() as proxy, proxy.treating(treat):
        connection = {"kubeconfig": proxy.kubeconfig_for(cluster)}
        done = play(cluster, {**variables, "postboot_connection": connection}, code=2)
    assert done.recap()["changed"] == 2
    assert "Deployment/kube-system/ccm" in done.output.partition("Add-ons that needed the network")[2]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"post_bootstrap_coredns": {"version": 1.1}}, "Quote it"),
        ({"post_bootstrap_network_plugin": {"name": "custom", "src": "missing.yml"}}, "does not exist"),
        ({"post_bootstrap_coredns": {"replica": 3}}, "replica"),
        (
            {
                "post_bootstrap_coredns": {"version": "1.12.1"},
                "post_bootstrap_kubeadm": {"dns": {"image_tag": "v1.12.0"}},
            },
            "disagree",
        ),
        ({"post_bootstrap_aws_node": {}, "post_bootstrap_network_plugin": {"name": "calico"}}, "disagree"),
    ],
    ids=["number", "missing file", "misspelt option", "two images", "two plugins"],
)
def test_a_bad_variable_stops_the_earlier_parts_too(cluster, play, variables, cause):
    done = play(cluster, {"post_bootstrap_kube_proxy": {"mode": "ipvs"}, **variables}, code=2)
    assert cause in done.output
    assert done.requests == []


def test_a_tag_runs_one_part_and_a_misspelt_variable_gets_a_warning(cluster, play):
    variables = {
        "post_bootstrap_kube_proxy": {"mode": "ipvs"},
        "post_bootstrap_addons": [{"name": "a", "definition": config_map("a")}],
        "post_bootstrap_core_dns": {"replicas": 3},
    }
    done = play(cluster, variables, "--tags", "addons")
    assert {write.name for write in done.writes} - {None} == {"a"}
    assert "Did you mean post_bootstrap_coredns?" in " ".join(done.output.split())


def test_an_unreachable_cluster_is_tried_once_and_then_skipped(cluster, play):
    connection = {"host": f"127.0.0.1:{free_ports(1)[0]}", "api_key": "none", "connect_timeout": 0}
    variables = {"postboot_connection": {**connection, "on_unreachable": "skip"}, **example("eks")}
    done = play(cluster, variables)
    assert "kube_proxy: https://127.0.0.1" in done.output
    assert "aws_node: " not in done.output


def test_no_add_on_follows_one_that_failed(cluster, play):
    addons = [{"name": name, "definition": config_map(name)} for name in "abcd"]
    addons[1]["definition"] = config_map("b", "missing")
    assert "does not exist" in play(cluster, {"post_bootstrap_addons": addons}, code=2).output
    assert [name for name in "abcd" if cluster.get("ConfigMap", name)] == ["a"]


def test_in_check_mode_an_add_on_builds_on_the_one_before(cluster, play):
    addons = [{"name": "a", "definition": crd()}, {"name": "b", "definition": widget("b")}]
    plan = play(cluster, {"post_bootstrap_addons": addons}, "--check", "--diff")
    assert "+++ after: Widget/b" in plan.output
    assert "no kind Widget" not in plan.output


def test_each_use_of_the_role_starts_afresh(cluster, tmp_path):
    down = {"host": f"127.0.0.1:{free_ports(1)[0]}", "api_key": "none", "connect_timeout": 0, "on_unreachable": "skip"}
    variables = {"post_bootstrap_rbac": {}, "post_bootstrap_addons": [{"name": "a", "definition": config_map("a")}]}
    task = {
        "ansible.builtin.include_role": {"name": "postboot.k8s.post_bootstrap"},
        "vars": {**variables, "postboot_connection": "{{ item }}"},
        "loop": [down, {"kubeconfig": str(cluster.kubeconfig)}],
    }
    playbook(tmp_path, [task])
    assert cluster.get("ConfigMap", "a")
