"""A real `kubeadm upgrade apply` to the next minor, between the two phases of the role upgrade."""

import pytest

from lab.nodes.cluster import PATCHES, node_cluster
from lab.nodes.playbooks import KUBE_PROXY, NETWORK, play
from lab.nodes.probes import ServiceProbe
from lab.processes import wait_until
from support.tasks import run

pytestmark = pytest.mark.slow

OLD, NEW = "1.33.4", "1.34.3"
COREDNS = {"resources": {"limits": {"memory": "300Mi"}}, "stub_domains": {"corp.example": ["192.0.2.53"]}}


@pytest.fixture
def cluster():
    with node_cluster(OLD, upgrades=[NEW]) as cluster:
        yield cluster


def memory_limit(cluster):
    (container,) = cluster.get("Deployment", "coredns")["spec"]["template"]["spec"]["containers"]
    return container["resources"]["limits"]["memory"]


def test_what_was_removed_stays_gone_and_what_kubeadm_reset_comes_back(cluster, tmp_path):
    (node,) = cluster.nodes
    wanted = {"network_plugin": NETWORK, "coredns": {"state": "present", **COREDNS}}
    play(cluster, tmp_path, "post_bootstrap", kube_proxy=KUBE_PROXY, **wanted)
    # The lab has no replacement. The rules that kube-proxy leaves behind keep the API's Service working for CoreDNS.
    wanted["kube_proxy"] = {"state": "absent", "ignore_checks": ["no_replacement"]}
    play(cluster, tmp_path, "post_bootstrap", **wanted)

    # The lab has only one CoreDNS, which is pinned in kubeadm-config.
    upgrade = {"kubernetes_version": NEW, "skip": ["coredns"]}
    play(cluster, tmp_path, "upgrade", phase="prepare", **upgrade)
    node.install(NEW)
    node.run("kubeadm", "upgrade", "apply", NEW, "--yes", f"--patches={PATCHES}")
    node.run("systemctl", "restart", "kubelet")
    wait_until(
        lambda: cluster.get("Node", node.name)["status"]["nodeInfo"]["kubeletVersion"] == f"v{NEW}",
        "the kubelet",
        pause=1,
    )
    play(cluster, tmp_path, "upgrade", phase="finish", **upgrade)

    assert cluster.request("GET", "/version")["gitVersion"] == f"v{NEW}"
    assert (cluster.get("DaemonSet", "kube-proxy"), cluster.get("ConfigMap", "kube-proxy")) == (None, None)
    assert memory_limit(cluster) == "170Mi"
    assert run(cluster, "kubeadm_config", kubernetes_version=NEW)["pending"] == []

    assert play(cluster, tmp_path, "post_bootstrap", **wanted).recap()["changed"] == 1
    assert memory_limit(cluster) == "300Mi"
    assert "corp.example" in cluster.get("ConfigMap", "coredns")["data"]["Corefile"]
    assert cluster.get("DaemonSet", "kube-proxy") is None
    assert play(cluster, tmp_path, "post_bootstrap", **wanted).recap()["changed"] == 0

    play(cluster, tmp_path, "post_bootstrap", kube_proxy=KUBE_PROXY)
    with ServiceProbe(cluster).counting() as tally:
        pass
    assert tally.failed == 0
