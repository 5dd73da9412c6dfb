"""The little that we need of each Node, so that thousands fit in memory."""

from __future__ import annotations

import re

from .._formats.merge import dig
from .._records import record
from .objects import Object, annotations_of, condition_of, labels_of

CONTROL_PLANE_LABELS = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
_NO_NETWORK = re.compile(r"NetworkReady=false|network ?plugin|cni", re.IGNORECASE)


@record
class Node:
    name: str
    labels: dict[str, str]
    annotations: dict[str, str]
    addresses: tuple[str, ...]
    pod_cidrs: tuple[str, ...]
    taints: tuple[dict[str, str], ...]
    kubelet_version: str
    created: str
    # "True", "False" or "Unknown"
    ready: str
    ready_message: str

    @property
    def is_control_plane(self) -> bool:
        return any(label in self.labels for label in CONTROL_PLANE_LABELS)

    @property
    def is_down(self) -> bool:
        """A node that only lacks its network plugin is not down: it starts pods in the host's network."""
        return self.ready != "True" and not (self.ready == "False" and _NO_NETWORK.search(self.ready_message))


def node_of(obj: Object) -> Node:
    ready = condition_of(obj, "Ready")
    addresses = dig(obj, "status", "addresses") or []
    return Node(
        name=obj["metadata"]["name"],
        labels=labels_of(obj),
        annotations=annotations_of(obj),
        addresses=tuple(entry["address"] for entry in addresses if entry["type"] in ("InternalIP", "ExternalIP")),
        pod_cidrs=tuple(dig(obj, "spec", "podCIDRs") or ()),
        taints=tuple(dig(obj, "spec", "taints") or ()),
        kubelet_version=dig(obj, "status", "nodeInfo", "kubeletVersion") or "",
        created=obj["metadata"].get("creationTimestamp", ""),
        ready=ready.get("status", "Unknown"),
        ready_message=ready.get("message", ""),
    )
