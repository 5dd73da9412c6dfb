"""What stays although its set no longer holds it: data, what that data needs, and what is marked to be kept."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .._checks import Problem
from .._errors import Forbidden
from .._formats.merge import dig
from .._kube.cluster import Cluster
from .._kube.objects import Object, Ref, annotations_of, labels_of
from .._records import record
from . import fields
from .field_trees import children, tree_of
from .ordering import is_built_in
from .tenure import KEYED_SECTIONS, keys_of, recorded_keys

CLAIM = "PersistentVolumeClaim"
_SNAPSHOT_KINDS = ("VolumeSnapshot", "VolumeSnapshotContent", "VolumeGroupSnapshot", "VolumeGroupSnapshotContent")
DATA_KINDS = (CLAIM, "PersistentVolume", *_SNAPSHOT_KINDS)
KEEP_MARKS = {
    "helm.sh/resource-policy": re.compile("keep", re.IGNORECASE),
    "argocd.argoproj.io/sync-options": re.compile(r"\b(Prune|Delete)=(false|confirm)\b", re.IGNORECASE),
    "kustomize.toolkit.fluxcd.io/prune": re.compile("disabled", re.IGNORECASE),
}
_BY_HAND = "If it should go, delete it with kubectl."


@record
class Kept:
    problem: Problem
    # Then each run says so again, and `prune_data` can still delete it.
    stays_in_set: bool = False


def retained(
    cluster: Cluster,
    stale: Mapping[Ref, Object],
    may_lose_data: Callable[[Object], bool],
    successor: Callable[[Object], str | None],
) -> dict[Ref, Kept]:
    kept: dict[Ref, Kept] = {}
    claim_owners = _claim_owners(cluster, stale)
    for target, obj in stale.items():
        mark = _keep_mark(obj)
        holds_data = target.kind in DATA_KINDS or _takes_claims_along(obj, claim_owners)
        if mark:
            kept[target] = Kept(Problem(f"{target} is kept, as its {mark} asks, and leaves the set.", _BY_HAND))
        elif tool := successor(obj):
            kept[target] = Kept(Problem(f"{target} is kept, because {tool} applies it, and leaves the set.", _BY_HAND))
        elif holds_data and not may_lose_data(obj):
            problem = Problem(
                f"{target} is kept, because its data would be lost.", "To delete it, set `prune_data: true`."
            )
            kept[target] = Kept(problem, stays_in_set=True)
    users = [obj for obj in stale.values() if dig(obj, "spec", "volumeClaimTemplates") and not may_lose_data(obj)]
    data = [*users, *(stale[target] for target, why in kept.items() if target.kind in DATA_KINDS or why.stays_in_set)]
    for target in (target for target in _needed_by(data, stale) if target not in kept):
        kept[target] = Kept(Problem(f"{target} is kept for the data that stays, and leaves the set.", _BY_HAND))
    kinds = {(target.group, target.kind) for target in kept}
    for target, obj in stale.items():
        defined = dig(obj, "spec", "group"), dig(obj, "spec", "names", "kind")
        if target.kind == "CustomResourceDefinition" and target not in kept and defined in kinds:
            kept[target] = Kept(Problem(f"{target} is kept for its objects that stay, and leaves the set.", _BY_HAND))
    return kept


def _keep_mark(obj: Object) -> str | None:
    marks = {**labels_of(obj), **annotations_of(obj)}
    return next((key for key, value in KEEP_MARKS.items() if value.search(marks.get(key, ""))), None)


def _claim_owners(cluster: Cluster, stale: Mapping[Ref, Object]) -> set[str]:
    """The garbage collector deletes a claim with its owner, or with that one's, such as an operator's database."""
    namespaces = {target.namespace for target in stale if target.namespace or not is_built_in(target.group)}
    owners: set[str] = set()
    for namespace in [None] if None in namespaces else namespaces:
        with contextlib.suppress(Forbidden):
            for claim in cluster.list(CLAIM, namespace, api_version="v1", metadata_only=True):
                _add_owners(cluster, claim, owners)
    return owners


def _add_owners(cluster: Cluster, owned: Object, found: set[str]) -> None:
    for owner in owned["metadata"].get("ownerReferences") or ():
        # A pod's claim is scratch space, which ends with the pod.
        if owner["uid"] in found or owner["kind"] == "Pod":
            continue
        found.add(owner["uid"])
        resource = cluster.resource(owner["apiVersion"], owner["kind"])
        if resource is None:
            continue
        namespace = owned["metadata"].get("namespace") if resource.namespaced else None
        with contextlib.suppress(Forbidden):
            holder = cluster.client.get(
                Ref(owner["apiVersion"], owner["kind"], namespace, owner["name"]), metadata_only=True
            )
            if holder:
                _add_owners(cluster, holder, found)


def _takes_claims_along(obj: Object, claim_owners: set[str]) -> bool:
    deletes_claims = dig(obj, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
    return (
        bool(deletes_claims and dig(obj, "spec", "volumeClaimTemplates")) or obj["metadata"].get("uid") in claim_owners
    )


def _needed_by(data: list[Object], stale: Mapping[Ref, Object]) -> Iterator[Ref]:
    """A database does not open without its password, and nothing tells which Secret beside it holds that."""
    namespaces = {obj["metadata"].get("namespace") for obj in data}
    named = {name for obj in data for name in _texts(obj.get("spec"))}
    for target in stale:
        is_beside = target.kind == "Secret" and target.namespace in namespaces
        if is_beside or (target.kind in ("Secret", "StorageClass") and target.name in named):
            yield target


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def foreign_keys(obj: Object) -> list[str]:
    """The keys that others have put into a ConfigMap or a Secret of ours."""
    entries = fields.entries_of(obj)
    ours = tree_of(entry for entry in entries if entry.get("manager") in (fields.MANAGER, fields.ROLLBACK_MANAGER))
    theirs = tree_of(entries)
    if obj["kind"] not in ("ConfigMap", "Secret") or obj.get("type") == "kubernetes.io/service-account-token":
        return []
    if not ours:
        # It was restored from a backup, or never a member.
        return [key for key in keys_of(obj) if key not in recorded_keys(obj)]
    sections = [f"f:{section}" for section in KEYED_SECTIONS]
    return [key[2:] for part in sections for key in children(theirs.get(part)) if key not in ours.get(part, {})]
