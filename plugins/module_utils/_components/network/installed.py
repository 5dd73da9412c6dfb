"""Which network plugins a cluster has, whoever installed them and wherever."""

from __future__ import annotations

from dataclasses import dataclass

from ..._engine.applyset import ApplySet
from ..._engine.ownership import PART_OF
from ..._formats.images import parse_image
from ..._formats.versions import Version
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, container_of, labels_of, pod_spec_of, ref, ref_of

CUSTOM = "custom"
CALICO_OPERATOR = ref("Deployment", "tigera-operator", "tigera-operator")
# A plugin is known by the containers of its DaemonSet, the first of which has its version. The first match counts.
_KNOWN = (
    ("canal", "Canal", ("calico-node", "kube-flannel")),
    ("calico", "Calico", ("calico-node",)),
    ("cilium", "Cilium", ("cilium-agent",)),
    ("flannel", "Flannel", ("kube-flannel",)),
    ("aws-node", "The AWS VPC CNI", ("aws-node",)),
    ("antrea", "Antrea", ("antrea-agent",)),
    ("kindnet", "kindnet", ("kindnet-cni",)),
    ("kube-ovn", "Kube-OVN", ("cni-server",)),
    ("kube-router", "kube-router", ("kube-router",)),
    ("ovn-kubernetes", "OVN-Kubernetes", ("ovn-controller",)),
    ("weave", "Weave Net", ("weave",)),
)


@dataclass(frozen=True)
class Installed:
    name: str
    title: str
    # Its DaemonSet, or the operator that has yet to make one.
    workload: Object
    version: Version | None

    def __str__(self) -> str:
        return f"{self.title} ({ref_of(self.workload)})"


def set_name(plugin: str) -> str:
    """Of the ApplySet."""
    return f"network-{plugin}"


def recognise(workload: Object) -> Installed | None:
    containers = {container.get("name") for container in pod_spec_of(workload).get("containers") or []}
    for name, title, needed in _KNOWN:
        if workload["kind"] == "DaemonSet" and containers.issuperset(needed):
            image = (container_of(workload, needed[0]) or {}).get("image")
            return Installed(name, title, workload, parse_image(image).version if image else None)
    return None


def installed_plugins(cluster: Cluster) -> list[Installed]:
    """One entry for each DaemonSet, so a plugin that is half way to a new name has two."""
    return cluster.once(_find)


def _find(cluster: Cluster) -> list[Installed]:
    found, custom = [], ApplySet(cluster, set_name(CUSTOM)).id
    for daemon_set in cluster.list("DaemonSet"):
        cluster.remember(daemon_set)
        known = recognise(daemon_set)
        if known:
            found.append(known)
        elif labels_of(daemon_set).get(PART_OF) == custom:
            found.append(Installed(CUSTOM, "A custom plugin", daemon_set, None))
    if not any(plugin.name == "calico" for plugin in found) and (operator := cluster.get(CALICO_OPERATOR)):
        found.append(Installed("calico", "Calico's operator", operator, None))
    return found
