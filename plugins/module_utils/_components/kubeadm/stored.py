"""The ConfigMap kubeadm-config, for every component that reads or edits it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from ..._engine.plan import Plan
from ..._errors import InputError
from ..._formats import goyaml
from ..._formats.merge import clone, dig, same, section
from ..._formats.versions import Version, find_version
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, ref

KUBEADM_CONFIG = ref("ConfigMap", "kubeadm-config")
GROUP = "kubeadm.k8s.io"
Document = dict[str, Any]


@dataclass(frozen=True)
class Stored:
    configmap: Object
    document: Document
    # Its `kubernetesVersion`, else the server's.
    version: Version

    @property
    def api_version(self) -> str:
        """Without the group, such as "v1beta4"."""
        return str(self.document["apiVersion"]).rpartition("/")[2]

    @property
    def has_disabled_flags(self) -> bool:
        return self.api_version not in ("v1beta1", "v1beta2", "v1beta3")

    def subnets(self, field: str) -> list[str]:
        """`podSubnet` or `serviceSubnet`: two ranges on a dual-stack cluster."""
        return [part.strip() for part in str(dig(self.document, "networking", field) or "").split(",") if part.strip()]


def _parse(configmap: Object, key: str) -> Document:
    text = dig(configmap, "data", key)
    if text is None:
        raise InputError(f"{KUBEADM_CONFIG} has no key {key}. Restore it with `kubeadm init phase upload-config`.")
    return goyaml.load_mapping(text, f"The key {key} of {KUBEADM_CONFIG}")


def _read(cluster: Cluster) -> Stored | None:
    configmap = cluster.get(KUBEADM_CONFIG)
    if configmap is None:
        return None
    document = _parse(configmap, "ClusterConfiguration")
    if document.get("kind") != "ClusterConfiguration" or not str(document.get("apiVersion")).startswith(f"{GROUP}/"):
        raise InputError(f"{KUBEADM_CONFIG} holds no ClusterConfiguration of {GROUP}. Mend its apiVersion and kind.")
    return Stored(configmap, document, find_version(document.get("kubernetesVersion")) or cluster.version)


def read_stored(cluster: Cluster) -> Stored | None:
    """None on a cluster that kubeadm did not make."""
    return cluster.once(_read)


def _edit_key(plan: Plan, stored: Stored, key: str, change: Callable[[Document], object]) -> None:
    def rewrite(configmap: Object) -> None:
        before = _parse(configmap, key)
        after = clone(before)
        change(after)
        if not same(before, after):
            configmap["data"][key] = goyaml.dump(after)

    plan.edit(stored.configmap, rewrite)


def edit_stored(plan: Plan, stored: Stored, change: Callable[[Document], object]) -> None:
    """Lets `change` alter the ClusterConfiguration. The text is rewritten only if its meaning changes."""
    _edit_key(plan, stored, "ClusterConfiguration", change)


def set_disabled(plan: Plan, stored: Stored | None, addon: str, disabled: bool) -> None:
    """`addon` is "proxy" or "dns". Before v1beta4 there is no flag: there, a missing ConfigMap keeps an add-on away."""
    if stored is None or not stored.has_disabled_flags:
        return
    if disabled and stored.version == Version(1, 32, 0):
        plan.warnings.append("kubeadm 1.32.0 ignores `disabled`. Upgrade with 1.32.1 or later, or use --skip-phases.")
    if disabled:
        edit_stored(plan, stored, lambda document: section(document, addon).update(disabled=True))
    elif dig(stored.document, addon, "disabled"):
        edit_stored(plan, stored, lambda document: document[addon].pop("disabled"))


def remove_api_endpoints(plan: Plan, stored: Stored, nodes: Collection[str]) -> None:
    """From the ClusterStatus, which kubeadm stopped keeping in 1.22."""

    def remove(status: Document) -> None:
        for node in nodes:
            (status.get("apiEndpoints") or {}).pop(node, None)

    if nodes and (stored.version.release < (1, 22) or "ClusterStatus" in stored.configmap["data"]):
        _edit_key(plan, stored, "ClusterStatus", remove)
