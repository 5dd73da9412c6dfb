"""The role, through its playbook and the real ansible-playbook."""

import os
import re
from functools import partial

import pytest
import yaml

from lab import binaries
from lab.processes import free_ports, wait_until
from lab.proxy import Proxy
from support.checkout import ROOT
from support.manifests import WIDGETS, config_map, crd, package_chart, text_of, variables_in, widget, workload
from support.plans import run_role
from support.tasks import playbook

BRIDGE = {"name": "custom", "src": str(ROOT / "examples" / "bridge-network.yml")}


def example(name):
    return yaml.safe_load((ROOT / "examples" / f"{name}.yml").read_text())


@pytest.fixture
def play(tmp_path):
    return partial(run_role, tmp_path)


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
    assert {write.name for write in done.writes} - {None} == {"a", "postboot-addon-a"}
    assert "Did you mean post_bootstrap_coredns?" in " ".join(done.output.split())


def test_an_unreachable_cluster_is_tried_once_and_then_skipped(cluster, play):
    connection = {"host": f"127.0.0.1:{free_ports(1)[0]}", "api_key": "none", "connect_timeout": 0}
    variables = {"postboot_connection": {**connection, "on_unreachable": "skip"}, **example("eks")}
    done = play(cluster, variables)
    assert "kube_proxy: https://127.0.0.1" in done.output
    assert "aws_node: " not in done.output


def test_no_add_on_follows_one_that_failed_and_the_summary_says_so(cluster, play):
    addons = [{"name": name, "definition": config_map(name)} for name in "abcd"]

    def treat(exchange):
        exchange.refuse(403) if exchange.is_write and "/configmaps/b?" in exchange.path else exchange.relay()

    with Proxy() as proxy, proxy.treating(treat):
        variables = {"postboot_connection": {"kubeconfig": proxy.kubeconfig_for(cluster)}}
        done = play(
            cluster, {**variables, "post_bootstrap_addons": addons}, code=2, env={"ANSIBLE_SHOW_CUSTOM_STATS": 1}
        )
    assert [name for name in "abcd" if cluster.get("ConfigMap", name)] == ["a"]
    summary, _, statistics = done.text.rpartition(": Summary]")[2].partition("CUSTOM STATS")
    assert "addons (a): Created 2 objects." in summary
    assert "addons (c): Not run. Would create 2 objects." in summary
    assert "Running again finishes the job" not in summary
    assert '"failed": true' in statistics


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


def test_a_refusal_in_the_last_part_stops_the_first(cluster, play):
    variables = {"post_bootstrap_kube_proxy": {"mode": "nftables"}, "post_bootstrap_coredns": {"version": "1.11.1"}}
    done = play(cluster, variables, code=2)
    assert done.writes == []
    summary = done.text.rpartition(": Summary]")[2]
    assert f"Server: {cluster.url} (context lab)" in summary
    assert "kube_proxy: Not run. Would update 2 objects." in summary
    assert "coredns: CoreDNS 1.11.1 is older" in summary


def test_a_variable_that_is_omitted_has_its_default(cluster, play):
    omitted = dict.fromkeys((f"post_bootstrap_{name}" for name in ("rbac", "addons", "only", "plan_dir")), "{{ omit }}")
    done = play(cluster, {**omitted, "post_bootstrap_coredns": {"replicas": 3}})
    assert {write.name for write in done.writes} == {"coredns"}


def test_with_nothing_to_do_the_run_ends_with_its_plan(cluster, play):
    done = play(cluster, {"post_bootstrap_coredns": {"replicas": 2}, "post_bootstrap_rbac": {"rules": []}})
    assert ": CoreDNS]" not in done.output
    assert "coredns: Nothing to change." in done.text
    assert [request.uri for request in done.requests].count("/version") == 1


def test_the_plan_has_the_defaults_and_the_tags_that_the_parts_will_have(cluster, play):
    defaults = {
        "group/postboot.k8s.cluster": {"kubeconfig": str(cluster.kubeconfig)},
        "postboot.k8s.coredns": {"replicas": "{{ 2 + 3 }}"},
    }
    roles = [{"role": "postboot.k8s.post_bootstrap", "tags": ["base"]}]
    book = [{"hosts": "localhost", "gather_facts": False, "module_defaults": defaults, "roles": roles}]
    variables = {
        "postboot_connection": None,
        "post_bootstrap_coredns": {},
        "post_bootstrap_kube_proxy": {"version": "1.99.0"},
    }
    done = play(cluster, variables, "--tags", "base", "--skip-tags", "kube_proxy", book=book)
    assert {write.name for write in done.writes} == {"coredns"}
    assert cluster.get("Deployment", "coredns")["spec"]["replicas"] == 5


def test_a_role_that_includes_ours_runs_only_its_own_part(cluster, play):
    book = [{"ansible.builtin.include_role": {"name": str(ROOT / "examples/reuse/company_dns")}}]
    done = play(cluster, {"post_bootstrap_kube_proxy": {"mode": "ipvs"}}, book=book)
    assert {write.name for write in done.writes} == {"coredns"}


def test_the_plan_is_one_shipped_module_on_a_bastion(cluster, play):
    book = [{"ansible.builtin.import_role": {"name": "postboot.k8s.post_bootstrap"}, "environment": {"A": "b"}}]
    addons = [{"name": "a", "definition": crd()}, {"name": "b", "definition": widget("b")}]
    variables = {"post_bootstrap_addons": addons, "post_bootstrap_plan_dir": "plan"}
    planned = play(cluster, variables, "--check", "--diff", "-vvv", book=book)
    assert set(re.findall(r"AnsiballZ_(\w+)", planned.output)) == {"_role_plan"}
    assert "+++ after: Widget/b" in planned.output
    play(cluster, {**variables, "post_bootstrap_approved_plan": "plan/plan.json"}, book=book)
    assert cluster.names("Widget", api_version=WIDGETS) == ["b"]
