"""What would stop kubeadm from using a ClusterConfiguration, or make it undo a removal."""

from __future__ import annotations

from collections.abc import Iterator

from ..._checks import Problem
from ..._formats.merge import dig
from ..._formats.versions import Version
from ..._installed.kubeadm import Document
from ..._kube.cluster import Cluster
from ..._kube.objects import Ref, ref
from ..._records import record


@record
class Addon:
    # Its section in the ClusterConfiguration.
    field: str
    workload: Ref
    configmap: Ref
    module: str


KUBE_PROXY = Addon("proxy", ref("DaemonSet", "kube-proxy"), ref("ConfigMap", "kube-proxy"), "kube_proxy_state")
COREDNS = Addon("dns", ref("Deployment", "coredns"), ref("ConfigMap", "coredns"), "coredns")
ADDONS = (KUBE_PROXY, COREDNS)


def upgrade_skew(target: Version, server: Version) -> Iterator[Problem]:
    """For what is stored ahead of an upgrade: the server's own minor, or the next."""
    if target.release < server.release:
        yield Problem(
            f"{target} is older than the API server, which runs {server}.", "Kubernetes cannot be downgraded."
        )
    elif target.release > (server.major, server.minor + 1):
        yield Problem(
            f"{target} is more than one minor ahead of the API server, which runs {server}.",
            f"Upgrade to {server.major}.{server.minor + 1} first.",
        )


def is_managed(cluster: Cluster, addon: Addon, document: Document, kubeadm: Version) -> bool:
    """Whether `kubeadm upgrade` of this version writes the add-on."""
    is_disabled = dig(document, addon.field, "disabled") and kubeadm > Version(1, 32, 0)
    return not is_disabled and not ((1, 19) <= kubeadm.release <= (1, 31) and cluster.get(addon.configmap) is None)


def returning_addon(cluster: Cluster, addon: Addon, document: Document, kubeadm: Version) -> Iterator[Problem]:
    """An add-on that is gone, and that `kubeadm upgrade` of this version would install again."""
    if cluster.get(addon.workload) is None and is_managed(cluster, addon, document, kubeadm):
        yield Problem(
            f"{addon.workload} is gone, but `kubeadm upgrade` {kubeadm} will bring it back.",
            f"Remove it for good with postboot.k8s.{addon.module} and `state: absent`.",
        )
