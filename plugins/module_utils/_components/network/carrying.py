"""Finds how an install differs from a release, and carries that into another release."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from ..._engine.fields import entries_of, is_ours
from ..._errors import ClusterError
from ..._formats.images import parse_image
from ..._formats.merge import clone, dig
from ..._formats.patches.merge_keys import Place
from ..._installed.networks.network import Agent
from ..._kube.cluster import Cluster
from ..._kube.objects import KUBE_SYSTEM, Object, Ref, annotations_of, pod_spec_of, ref_of
from ..._records import record
from ..._sources.registries import containers_in
from ..managed_set import unpatched
from .differences import Basis, Merger, compare, paths_of

# A schema goes with its release, and a Secret's values must not reach the record.
_NOT_COMPARED = ("CustomResourceDefinition", "Secret")
_MARK_OF_A_TOOL = re.compile(
    r"(kubectl\.kubernetes\.io|deployment\.kubernetes\.io|applyset\.kubernetes\.io|postboot\.k8s|meta\.helm\.sh)/.*"
    r"|deprecated\.daemonset\.template\.generation|kubernetes\.io/(metadata\.name|change-cause)"
    r"|app\.kubernetes\.io/version|helm\.sh/chart"
)
# What the server or a controller fills in, by kind.
_ASSIGNED = {
    "Namespace": ("finalizers",),
    "Service": ("clusterIP", "clusterIPs", "ipFamilies"),
    "ServiceAccount": ("secrets",),
}
_ADMISSION_DEFAULTS = {"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}, "scope": "*"}
# Beyond those of workloads, by kind or API version.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "Service": {
        "internalTrafficPolicy": "Cluster",
        "ipFamilyPolicy": "SingleStack",
        "sessionAffinity": "None",
        "type": "ClusterIP",
    },
    "admissionregistration.k8s.io": {**_ADMISSION_DEFAULTS, "port": 443},
}


@record
class Carried:
    """One object's difference. It has no namespace, because a release may move to another one."""

    kind: str
    name: str
    was: dict[str, Any]
    now: dict[str, Any]

    def is_for(self, obj: Object) -> bool:
        return (obj["kind"], obj["metadata"]["name"]) == (self.kind, self.name)


def to_record(carried: Sequence[Carried]) -> str:
    return json.dumps([asdict(entry) for entry in carried], indent=1, sort_keys=True) if carried else ""


def from_record(text: str, record: Ref) -> list[Carried]:
    try:
        return [Carried(**entry) for entry in json.loads(text or "[]")]
    except (ValueError, TypeError) as error:
        raise ClusterError(f"The key `carried` of {record} cannot be read: {error}. Fix it, or delete it.") from None


def differences(cluster: Cluster, release: Sequence[Object], live: Agent, basis: Basis) -> list[Carried]:
    """An object of the release that is not installed is no difference."""
    compared = [obj for obj in release if obj["kind"] not in _NOT_COMPARED]
    home = next((obj["metadata"].get("namespace") for obj in compared if obj["kind"] == "DaemonSet"), None)
    targets = [_live_ref(cluster, obj, home, live) for obj in compared]
    cluster.prefetch(filter(None, targets))
    own_images = {parse_image(container["image"]).name for container in containers_in(compared)}
    found = []
    for obj, target in zip(compared, targets):
        installed = cluster.get(target) if target else None
        if installed is None:
            continue
        seen = _as_manifest(_applied_part(unpatched(installed)) if basis is Basis.APPLIED else installed, obj)
        for subject in seen.get("subjects") or []:
            if home and subject.get("namespace") == live.namespace and _is_account_of(subject, compared):
                subject["namespace"] = home
        if basis is Basis.UNRELATED:
            _drop_retired_containers(seen, obj, own_images)
        parts = compare(Place.root(obj), _without_defaults(obj, obj), seen, basis)
        if parts:
            found.append(Carried(obj["kind"], obj["metadata"]["name"], *parts))
    return _sorted(found)


def _sorted(carried: Iterable[Carried]) -> list[Carried]:
    """With sorted keys, as the record gives them back."""
    return [Carried(**json.loads(json.dumps(asdict(entry), sort_keys=True))) for entry in carried]


def carry(release: Sequence[Object], carried: Sequence[Carried], merger: Merger) -> list[Object]:
    """No argument is altered but `merger`, which notes what did not fit."""
    objects = list(release)
    for entry in carried:
        places = [index for index, obj in enumerate(objects) if entry.is_for(obj)]
        if not places:
            merger.lost.append(f"{entry.kind}/{entry.name}")
        for index in places:
            obj = objects[index]
            objects[index] = clone(merger.merge(Place.root(obj), entry.was, entry.now, obj))
    return objects


def described(release: Sequence[Object], carried: Sequence[Carried]) -> list[str]:
    lines = []
    for entry in carried:
        for obj in filter(entry.is_for, release):
            paths = paths_of(Place.root(obj), entry.was, entry.now)
            if paths:
                listed = ", ".join(path.removeprefix("spec.template.spec.") for path in paths)
                lines.append(f"{entry.kind}/{entry.name} ({listed})")
    return lines


def _live_ref(cluster: Cluster, obj: Object, home: str | None, live: Agent) -> Ref | None:
    """An install may be older than the present name and namespace of its release."""
    target = ref_of(obj)
    resource = cluster.resource(target.api_version, target.kind)
    if resource is None:
        return None
    if target.kind == "DaemonSet" and live.container.get("name") in _container_names(obj):
        return ref_of(live.daemon_set)
    namespace = live.namespace if target.namespace == home else target.namespace or KUBE_SYSTEM
    return Ref(target.api_version, target.kind, namespace if resource.namespaced else None, target.name)


def _container_names(obj: Object) -> set[str]:
    return {container.get("name", "") for container in containers_in(obj)}


def _is_account_of(subject: dict[str, Any], release: Sequence[Object]) -> bool:
    return any((obj["kind"], obj["metadata"]["name"]) == (subject.get("kind"), subject.get("name")) for obj in release)


def _as_manifest(installed: Object, released: Object) -> Object:
    """The live object under the released one's name, without what the server and tools have added."""
    seen: Object = _without_defaults(installed, released)
    seen.pop("status", None)
    seen.update(apiVersion=released["apiVersion"], kind=released["kind"])
    for field in _ASSIGNED.get(released["kind"], ()):
        seen.get("spec", seen).pop(field, None)
    if seen.get("spec") == {}:
        del seen["spec"]
    metadata = clone(released["metadata"])
    for field in ("labels", "annotations"):
        marks = _without_marks(dig(seen, "metadata", field) or {})
        if marks:
            metadata[field] = {**(metadata.get(field) or {}), **marks}
    seen["metadata"] = metadata
    template = dig(seen, "spec", "template", "metadata") or {}
    if "annotations" in template:
        template["annotations"] = _without_marks(template["annotations"])
    if any("inject-ca" in key for key in annotations_of(installed)):
        # Its controller renews it.
        for webhook in seen.get("webhooks") or []:
            webhook.get("clientConfig", {}).pop("caBundle", None)
    pod = pod_spec_of(seen)
    for container in pod.get("containers") or [] if pod.get("hostNetwork") else []:
        for port in container.get("ports") or []:
            # In the host's network it can only repeat `containerPort`, and older servers fill it in.
            port.pop("hostPort", None)
    return seen


def _without_marks(entries: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in entries.items() if not _MARK_OF_A_TOOL.fullmatch(key)}


def _without_defaults(value: Any, released: Object) -> Any:
    defaults = _DEFAULTS.get(released["kind"]) or _DEFAULTS.get(ref_of(released).group) or {}

    def strip(part: Any) -> Any:
        if isinstance(part, list):
            return [strip(item) for item in part]
        if not isinstance(part, dict):
            return part
        return {key: strip(item) for key, item in part.items() if key not in defaults or defaults[key] != item}

    return strip(value)


def _drop_retired_containers(seen: Object, released: Object, own_images: set[str]) -> None:
    """One that runs an image of the plugin, and that the release lacks, is from an earlier release."""
    names = _container_names(released)
    pod = pod_spec_of(seen)
    if "initContainers" in pod:
        pod["initContainers"] = [
            container
            for container in pod["initContainers"]
            if container["name"] in names or parse_image(container["image"]).name not in own_images
        ]


def _applied_part(installed: Object) -> Object:
    """The fields that are as we applied them. The server takes a field from us when someone else changes it."""
    ours = next((entry.get("fieldsV1") for entry in entries_of(installed) if is_ours(entry)), None)
    part: Object = _owned(installed, ours) if ours else {}
    return part


def _owned(value: Any, tree: dict[str, Any]) -> Any:
    if not tree:
        return value
    if isinstance(value, dict):
        return {field: _owned(item, tree[f"f:{field}"]) for field, item in value.items() if f"f:{field}" in tree}
    items = []
    for item in value if isinstance(value, list) else []:
        for key, child in tree.items():
            names = json.loads(key[2:]) if key.startswith("k:") else None
            # A variable whose value someone has changed is drift as a whole.
            if names and names.items() <= item.items():
                part = {**names, **_owned(item, child)}
                is_cut = any(field in item and field not in part for field in ("value", "valueFrom"))
                items += [] if is_cut else [part]
    return items
