"""When a control-plane node may leave. The molecule scenario covers the plain case."""

import pytest
import yaml

from lab.etcd import Etcd
from support.audits import COMPONENTS, add_control_plane_node, store
from support.tasks import changes_of, converge, playbook, refused, run, unchanged

NAMES = ["cp-1", "cp-2", "cp-3"]
EXTERNAL = {"external": {"endpoints": ["https://192.0.2.9:2379"]}}


def add_nodes(cluster, components=COMPONENTS):
    for number, name in enumerate(NAMES, 1):
        add_control_plane_node(cluster, name, components, address=f"192.0.2.{number}")


@pytest.fixture
def external(cluster):
    add_nodes(cluster, COMPONENTS[:3])
    store(cluster, etcd=EXTERNAL)
    return cluster


def test_a_healthy_node_stays_while_another_is_unhealthy(external):
    external.delete("Pod", "kube-scheduler-cp-2")
    assert "First repair or retire cp-2." in refused(external, "_retirement", name="cp-1")["msg"]
    assert unchanged(external, "_retirement", name="cp-2")["healthy_nodes"] == ["cp-1", "cp-3"]
    external.delete("Pod", "kube-apiserver-cp-3")
    assert unchanged(external, "_retirement", name="cp-2")["healthy_nodes"] == ["cp-1"]
    assert "no healthy control-plane node would be left" in refused(external, "_retirement", name="cp-1")["msg"]


def test_the_node_is_not_deleted_if_another_fell_ill_meanwhile(external):
    external.delete("Pod", "kube-apiserver-cp-3")
    result = refused(external, "_retirement", name="cp-1", must_stay_healthy=["cp-2", "cp-3"], delete_node=True)
    assert "cp-3: The node has no pod of kube-apiserver." in result["msg"]


def test_a_worker_and_a_mistyped_name_are_never_deleted(external):
    external.add_node("worker")
    assert "not part of the control plane" in refused(external, "_retirement", name="worker")["msg"]
    assert "not a Kubernetes name" in refused(external, "_retirement", name="")["msg"]
    assert "Did you mean cp-1?" in unchanged(external, "_retirement", name="cp1")["warnings"][0]
    unchanged(external, "_retirement", name="worker", must_stay_healthy=[], delete_node=True)


def test_the_node_through_which_the_api_is_reached_stays(external):
    store(external, controlPlaneEndpoint="192.0.2.1:6443")
    assert "controlPlaneEndpoint, 192.0.2.1:6443" in refused(external, "_retirement", name="cp-1")["msg"]
    external.set_status("Node", "cp-2", {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}]})
    assert "Connect through another node" in refused(external, "_retirement", name="cp-2")["msg"]


def test_health_that_cannot_be_seen_is_no_permission(external):
    user = external.user_with({"apiGroups": [""], "resources": ["nodes", "configmaps"], "verbs": ["get", "list"]})
    assert "cannot be checked" in refused(external, "_retirement", name="cp-1", impersonate_user=user)["msg"]


def test_an_old_kubeadm_forgets_the_node_of_an_external_etcd(external):
    status = {"kind": "ClusterStatus", "apiEndpoints": {name: {"bindPort": 6443} for name in NAMES}}
    external.patch("ConfigMap", "kubeadm-config", {"data": {"ClusterStatus": yaml.safe_dump(status)}})
    result = converge(external, "_retirement", name="cp-1", must_stay_healthy=NAMES[1:], delete_node=True)
    assert changes_of(result) == ["update ConfigMap/kubeadm-config", "delete Node/cp-1"]
    assert list(external.document("kubeadm-config", "ClusterStatus")["apiEndpoints"]) == NAMES[1:]


def test_the_playbook_retires_a_dead_node(cluster, tmp_path):
    add_nodes(cluster)
    assert "retire_control_plane_node_etcd" in refused(cluster, "_retirement", name="cp-3")["msg"]
    with Etcd() as etcd:
        etcd.lead("cp-1")
        etcd.kill("cp-3")
        cluster.set_status("Node", "cp-3", {"conditions": [{"type": "Ready", "status": "Unknown"}]})
        variables = {
            "postboot_connection": {"kubeconfig": str(cluster.kubeconfig)},
            "retire_control_plane_node_name": "cp-3",
            "retire_control_plane_node_etcd": {**etcd.access, "etcd_ca_key": etcd.authority.key},
        }
        for arguments, left in ((["--check", "--diff"], NAMES), (["-vvv"], NAMES[:2])):
            play = playbook(tmp_path, "postboot.k8s.retire_control_plane_node", *arguments, variables=variables)
            assert (play.recap()["changed"], etcd.names()) == (1, left)
            assert etcd.authority.key.splitlines()[1] not in play.output
        assert cluster.names("Node") == NAMES
        # The Node that stayed does not hold up the next retirement.
        assert run(cluster, "_retirement", name="cp-2", **etcd.access)["healthy_nodes"] == ["cp-1"]
