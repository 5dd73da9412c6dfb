"""What the API must show of a node before its backup is dropped."""

from __future__ import annotations

from ..._engine.steps import Watch
from ..._formats.merge import dig
from ..._formats.versions import Version, find_version
from ..._kube.cluster import Cluster
from ..._kube.nodes import node_of
from ..._kube.objects import Ref, condition_of, ref
from ..._records import record, secret_record
from . import health, manifests
from .host import Host


@secret_record
class PodsShown(Watch):
    """A program can be ready, and yet lock out the kubelet."""

    host: Host
    is_barrier = True

    def state(self, cluster: Cluster) -> str | None:
        for program, wanted in self.host.pods.items():
            target = ref("Pod", f"{program}-{self.host.name}")
            mirror = cluster.client.get(target)
            if mirror is None:
                return f"{target} is not there"
            shown = manifests.static_pod(program, mirror)
            if (shown.flags, shown.container["image"]) != (wanted.flags, wanted.container["image"]):
                return f"{target} is still the old one"
            if condition_of(mirror, "Ready").get("status") != "True":
                return f"{target} is not ready"
        return None


@record
class KubeletReports(Watch):
    """A Node stays Ready for a while after its kubelet has lost the API, so its lease must move too."""

    node: str
    # From after the restart.
    heartbeat: str | None
    version: Version | None
    # A node without a network plugin was not ready before, either.
    must_be_ready: bool
    is_barrier = True

    def state(self, cluster: Cluster) -> str | None:
        if heartbeat_of(cluster, self.node) == self.heartbeat:
            return f"the kubelet of {self.node} does not report to the API"
        node = node_of(cluster.client.get(ref("Node", self.node)) or {"metadata": {"name": self.node}})
        if self.version and find_version(node.kubelet_version) != self.version:
            return f"{self.node} reports the kubelet {node.kubelet_version}"
        if node.is_down or (self.must_be_ready and node.ready != "True"):
            return f"{self.node} is not ready: {node.ready_message}"
        return None


@secret_record
class OthersHealthy(Watch):
    host: Host
    is_barrier = True

    def state(self, cluster: Cluster) -> str | None:
        unhealthy = health.unhealthy(cluster.anew(), self.host)
        unhealthy.pop(self.host.name, None)
        return health.described(unhealthy) or None


def heartbeat_of(cluster: Cluster, node: str) -> str | None:
    lease = cluster.client.get(Ref("coordination.k8s.io/v1", "Lease", "kube-node-lease", node))
    renewed: str | None = dig(lease, "spec", "renewTime")
    return renewed
