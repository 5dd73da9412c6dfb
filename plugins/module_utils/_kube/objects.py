"""Kubernetes objects as plain dictionaries, and references to them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._formats.merge import dig
from .._records import record

Object = dict[str, Any]
KUBE_SYSTEM = "kube-system"

# apiVersion: {kind: plural}. A leading slash marks a kind outside namespaces. These need no discovery.
_BUILT_IN = {
    "v1": {
        "ConfigMap": "configmaps",
        "Endpoints": "endpoints",
        "Event": "events",
        "Namespace": "/namespaces",
        "Node": "/nodes",
        "Pod": "pods",
        "Secret": "secrets",
        "Service": "services",
        "ServiceAccount": "serviceaccounts",
    },
    "apps/v1": {
        "DaemonSet": "daemonsets",
        "Deployment": "deployments",
        "ReplicaSet": "replicasets",
        "StatefulSet": "statefulsets",
    },
    "batch/v1": {"Job": "jobs"},
    "rbac.authorization.k8s.io/v1": {
        "ClusterRole": "/clusterroles",
        "ClusterRoleBinding": "/clusterrolebindings",
        "Role": "roles",
        "RoleBinding": "rolebindings",
    },
    "apiextensions.k8s.io/v1": {"CustomResourceDefinition": "/customresourcedefinitions"},
}
API_VERSION_OF = {kind: api_version for api_version, kinds in _BUILT_IN.items() for kind in kinds}


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


@record
class Resource:
    """Where the API server keeps one kind."""

    api_version: str
    kind: str
    plural: str
    namespaced: bool


BUILT_IN = {
    (api_version, kind): Resource(api_version, kind, plural.lstrip("/"), not plural.startswith("/"))
    for api_version, kinds in _BUILT_IN.items()
    for kind, plural in kinds.items()
}


@dataclass(frozen=True)
class Ref:
    """One object. Two API versions of it are the same object."""

    api_version: str = field(compare=False)
    kind: str
    namespace: str | None
    name: str
    group: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "group", group_of(self.api_version))

    def __str__(self) -> str:
        return "/".join(filter(None, (self.kind, self.namespace, self.name)))


def ref(kind: str, name: str, namespace: str | None = KUBE_SYSTEM) -> Ref:
    """A reference to an object of a built-in kind."""
    resource = BUILT_IN[API_VERSION_OF[kind], kind]
    return Ref(resource.api_version, kind, namespace if resource.namespaced else None, name)


def ref_of(obj: Object) -> Ref:
    return Ref(obj["apiVersion"], obj["kind"], obj["metadata"].get("namespace") or None, obj["metadata"]["name"])


def new_object(target: Ref, labels: dict[str, str] | None = None, **body: Any) -> Object:
    metadata = {"name": target.name, "namespace": target.namespace, "labels": labels}
    present = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": target.api_version, "kind": target.kind, "metadata": present, **body}


def labels_of(obj: Object | None) -> dict[str, str]:
    return dig(obj, "metadata", "labels") or {}


def annotations_of(obj: Object | None) -> dict[str, str]:
    return dig(obj, "metadata", "annotations") or {}


def condition_of(obj: Object | None, kind: str) -> dict[str, Any]:
    """The condition of this type, or {}."""
    return next((entry for entry in dig(obj, "status", "conditions") or [] if entry.get("type") == kind), {})


def pod_spec_of(obj: Object | None) -> dict[str, Any]:
    """Of a Pod or of a workload's template."""
    return dig(obj, "spec", "template", "spec") or dig(obj, "spec") or {}


def container_of(obj: Object | None, name: str) -> dict[str, Any] | None:
    spec = pod_spec_of(obj)
    containers = [*(spec.get("containers") or []), *(spec.get("initContainers") or [])]
    return next((container for container in containers if container.get("name") == name), None)


def env_of(container: dict[str, Any] | None) -> dict[str, str | None]:
    """A variable that comes from `valueFrom` has the value None."""
    entries = (container or {}).get("env") or []
    return {entry["name"]: None if "valueFrom" in entry else entry.get("value", "") for entry in entries}


def set_env(container: dict[str, Any], name: str, value: str | None) -> None:
    """Leaves one entry, in the place of the first. None removes the variable."""
    entries = container.get("env") or []
    places = [index for index, entry in enumerate(entries) if entry["name"] == name]
    kept = [entry for entry in entries if entry["name"] != name]
    if value is not None:
        # The server stores an empty value as no value.
        kept.insert(places[0] if places else len(kept), {"name": name, "value": value} if value else {"name": name})
    if kept:
        container["env"] = kept
    else:
        container.pop("env", None)
