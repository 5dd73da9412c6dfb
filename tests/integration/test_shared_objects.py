"""From an object that is only partly ours, we withdraw our own fields and nothing else."""

import pytest

from support.manifests import WIDGETS, config_map, container_in, crd, widget, workload
from support.sets import addon, apply, content, fragment
from support.tasks import converge, run, unchanged


def pod_fragment(name="coredns", **pod):
    return fragment("Deployment", name, "apps/v1", spec={"template": {"spec": pod}})


@pytest.mark.every_version
@pytest.mark.parametrize("end", [addon(), {"name": "shop", "state": "absent"}], ids=["pruned", "absent"])
@pytest.mark.parametrize(
    "part",
    [
        pod_fragment(tolerations=[{"key": "gpu", "operator": "Exists"}]),
        pod_fragment(
            containers=[{"name": "coredns", "image": "a.example/dns:1", "env": [{"name": "A", "value": "1"}]}]
        ),
        config_map("coredns", extra="a"),
        config_map("coredns", Corefile=". {\n}\n"),
        fragment("Service", "kube-dns", spec={"ports": [{"name": "more", "port": 54, "protocol": "TCP"}]}),
        fragment("Node", "worker", metadata={"labels": {"team": "a", "kubernetes.io/hostname": "other"}}),
    ],
    ids=["tolerations", "image", "key", "only key", "port", "labels"],
)
def test_a_shared_object_is_left_as_it_was_found(cluster, part, end):
    cluster.add_node("worker", ready="Unknown")
    place = part["kind"], part["metadata"]["name"]
    before = cluster.get(*place)
    converge(cluster, "addon", **addon(part))
    assert content(cluster.get(*place)) != content(before)
    converge(cluster, "addon", **end)
    assert content(cluster.get(*place)) == content(before)


def test_a_field_that_leaves_a_fragment_gets_its_old_value_back(cluster):
    before = cluster.get("Deployment", "coredns")["spec"]["template"]["spec"]["tolerations"]
    run(cluster, "addon", **addon(pod_fragment(tolerations=[{"key": "gpu", "operator": "Exists"}], hostPID=True)))
    converge(cluster, "addon", **addon(pod_fragment(hostPID=True)))
    assert cluster.get("Deployment", "coredns")["spec"]["template"]["spec"]["tolerations"] == before


@pytest.mark.parametrize("verb", ["apply", "create"])
def test_a_fragment_does_not_replace_what_kubectl_made(cluster, verb):
    web = workload("web", "Deployment", container={"args": ["-a"], "env": [{"name": "A", "value": "1"}]}, hostPID=True)
    apply(cluster, web, verb=verb)
    before = content(cluster.get("Deployment", "web"))
    sidecar = pod_fragment("web", containers=[{"name": "sidecar", "image": "a.example/sidecar:1"}])
    sidecar["spec"].update(selector=web["spec"]["selector"])
    sidecar["spec"]["template"]["metadata"] = web["spec"]["template"]["metadata"]
    converge(cluster, "addon", **addon(sidecar))
    assert container_in(cluster.get("Deployment", "web"), "web")["args"] == ["-a"]
    converge(cluster, "addon", **addon())
    assert content(cluster.get("Deployment", "web")) == before


def test_a_node_that_was_labelled_before_it_joined_is_not_deleted(cluster):
    run(cluster, "addon", **addon(fragment("Node", "worker", metadata={"labels": {"team": "a"}})))
    cluster.patch("Node", "worker", {"metadata": {"labels": {"kubernetes.io/os": "linux"}}}, manager="kubelet")
    converge(cluster, "addon", name="shop", state="absent")
    assert cluster.get("Node", "worker")["metadata"]["labels"] == {"kubernetes.io/os": "linux"}


@pytest.mark.parametrize("verb", ["apply", "create"])
def test_a_part_of_a_nested_setting_does_not_adopt_a_custom_resource(cluster, verb):
    run(cluster, "addon", name="definitions", definition=crd())
    network = {"mtu": 1500, "pools": ["10.0.0.0/16"]}
    apply(cluster, widget("main", network=network), verb=verb)
    converge(cluster, "addon", **addon(widget("main", network={"mtu": 1400})))
    assert cluster.get("Widget", "main", api_version=WIDGETS)["spec"]["network"] == {**network, "mtu": 1400}
    converge(cluster, "addon", **addon())
    assert cluster.get("Widget", "main", api_version=WIDGETS)["spec"]["network"] == network


def test_a_new_image_alone_does_not_adopt_what_kubectl_created(cluster):
    container = {
        "args": ["-a"],
        "env": [{"name": "A", "value": "1"}],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    }
    volumes = [{"name": "data", "hostPath": {"path": "/srv"}}]
    apply(cluster, workload("web", "Deployment", container=container, volumes=volumes), verb="create")
    before = content(cluster.get("Deployment", "web"))
    converge(cluster, "addon", **addon(workload("web", "Deployment", container={"image": "a.example/web:2"})))
    assert container.items() <= container_in(cluster.get("Deployment", "web")).items()
    converge(cluster, "addon", **addon())
    assert content(cluster.get("Deployment", "web")) == before


def test_an_item_that_a_manifest_replaced_leaves_no_bare_name_behind(cluster):
    def agent(tag):
        extended = workload("agent", container={"env": [{"name": "LEVEL", "value": tag}]})
        extended["spec"]["template"]["spec"]["containers"].append({"name": "sidecar", "image": f"a.example/a:{tag}"})
        return extended

    run(cluster, "addon", **addon(workload("agent")))
    pristine = cluster.get("DaemonSet", "agent")["spec"]
    cluster.patch("DaemonSet", "agent", agent("theirs"), strategic=True)
    converge(cluster, "addon", **addon(agent("ours")))
    converge(cluster, "addon", **addon(workload("agent")))
    assert cluster.get("DaemonSet", "agent")["spec"] == pristine


def test_a_variable_that_others_rewrote_stays_in_a_shared_object(cluster):
    def variables(*names):
        return addon(pod_fragment(containers=[{"name": "coredns", "env": [{"name": n, "value": "1"} for n in names]}]))

    run(cluster, "addon", **variables("A", "B"))
    cluster.kubectl("-n", "kube-system", "set", "env", "deployment/coredns", "A=theirs")
    unchanged(cluster, "addon", **variables("B"))
    converge(cluster, "addon", **variables("C"))
    converge(cluster, "addon", **addon())
    assert container_in(cluster.get("Deployment", "coredns"))["env"] == [{"name": "A", "value": "theirs"}]
