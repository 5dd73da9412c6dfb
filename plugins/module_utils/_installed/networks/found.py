"""Which network plugins a cluster has, whoever installed them and wherever."""

from __future__ import annotations

from collections.abc import Iterator

from ..._engine.applyset import ApplySet
from ..._engine.ownership import PART_OF
from ..._formats.images import parse_image
from ..._formats.merge import dig
from ..._formats.versions import Version
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, labels_of, ref_of
from ..._records import record
from .calico import CALICO
from .calico import OPERATOR as CALICO_OPERATOR
from .cilium import CILIUM
from .flannel import FLANNEL
from .network import Agent, Network, Replacement

CUSTOM = "custom"
# The first match counts.
_KNOWN = (
    Network("canal", "Canal", ("calico-node", "kube-flannel")),
    CALICO,
    CILIUM,
    FLANNEL,
    Network("aws-node", "The AWS VPC CNI", ("aws-node",)),
    Network("antrea", "Antrea", ("antrea-agent",), may_replace_kube_proxy=True),
    Network("kindnet", "kindnet", ("kindnet-cni",)),
    Network("kube-ovn", "Kube-OVN", ("cni-server",), may_replace_kube_proxy=True),
    Network("kube-router", "kube-router", ("kube-router",), may_replace_kube_proxy=True),
    Network("ovn-kubernetes", "OVN-Kubernetes", ("ovn-controller",), may_replace_kube_proxy=True),
    Network("weave", "Weave Net", ("weave",)),
)
_CUSTOM = Network(CUSTOM, "A custom plugin", (), may_replace_kube_proxy=True)


@record
class Installed:
    network: Network
    # Its DaemonSet, or the operator that has yet to make one.
    workload: Object
    version: Version | None

    @property
    def name(self) -> str:
        return self.network.name

    @property
    def title(self) -> str:
        is_operator = self.workload["kind"] != "DaemonSet"
        return f"{self.network.title}'s operator" if is_operator else self.network.title

    @property
    def is_operated(self) -> bool:
        """Calico under the Tigera operator."""
        owners = dig(self.workload, "metadata", "ownerReferences") or []
        return self.workload["kind"] != "DaemonSet" or any(owner["kind"] == "Installation" for owner in owners)

    def agent(self, cluster: Cluster) -> Agent:
        return self.network.live_agent(cluster, self.workload)

    def runs_beside_another(self, cluster: Cluster) -> bool:
        """It gives pods no addresses, so it neither fights another plugin nor replaces one."""
        return self.network.runs_beside_another(self.agent(cluster))

    def __str__(self) -> str:
        return f"{self.title} ({ref_of(self.workload)})"


def set_name(plugin: str) -> str:
    """Of the ApplySet."""
    return f"network-{plugin}"


def recognise(workload: Object) -> Installed | None:
    network = next((network for network in _KNOWN if network.is_agent(workload)), None)
    if network is None:
        return None
    image = network.main_container(workload).get("image")
    return Installed(network, workload, parse_image(image).version if image else None)


def installed_plugins(cluster: Cluster) -> list[Installed]:
    """One entry for each DaemonSet, so a plugin that is half way to a new name has two."""
    return cluster.once(_find)


def is_plugin_coming(cluster: Cluster) -> bool:
    """Whether an earlier part of the run installs or changes a plugin."""
    coming = filter(None, cluster.forecast.objects.values())
    return any(ref_of(obj) == CALICO_OPERATOR or _as_plugin(cluster, obj) for obj in coming)


def kube_proxy_replacements(cluster: Cluster) -> Iterator[Replacement]:
    for found in installed_plugins(cluster):
        if found.workload["kind"] == "DaemonSet":
            yield from filter(None, [found.network.kube_proxy_replacement(cluster, found.agent(cluster))])


def _as_plugin(cluster: Cluster, workload: Object) -> Installed | None:
    if workload["kind"] != "DaemonSet":
        return None
    is_custom = labels_of(workload).get(PART_OF) == ApplySet(cluster, set_name(CUSTOM)).id
    return recognise(workload) or (Installed(_CUSTOM, workload, None) if is_custom else None)


def _find(cluster: Cluster) -> list[Installed]:
    found: list[Installed] = []
    for daemon_set in cluster.list("DaemonSet"):
        cluster.remember(daemon_set)
        found += filter(None, [_as_plugin(cluster, daemon_set)])
    if not any(plugin.network is CALICO for plugin in found) and (operator := cluster.get(CALICO_OPERATOR)):
        found.append(Installed(CALICO, operator, None))
    return found
