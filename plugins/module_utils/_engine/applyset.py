"""The record of which objects a task applied: a kubectl ApplySet (KEP-3659) whose parent is a ConfigMap."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from .._errors import ClusterError
from .._formats.merge import section
from .._kube.cluster import Cluster
from .._kube.objects import BUILT_IN, KUBE_SYSTEM, Object, Ref, annotations_of, labels_of, new_object, ref, ref_of
from .._kube.parallel import in_parallel
from .._records import record
from .fields import APPLIED_DIGEST, MANAGER, entries_of, is_ours
from .kinds import find_resource
from .marks import APPLYING, PART_OF, is_copy
from .plan import Plan
from .steps import Phase

PARENT_PREFIX = "postboot-"
ID = "applyset.kubernetes.io/id"
TOOLING = "applyset.kubernetes.io/tooling"
KINDS = "applyset.kubernetes.io/contains-group-kinds"
NAMESPACES = "applyset.kubernetes.io/additional-namespaces"
# The version of the record, not of the collection: a new release must not make a converged run write.
_TOOL = f"{MANAGER}/v1"


def applyset_id(parent: Ref) -> str:
    hashed = hashlib.sha256(f"{parent.name}.{parent.namespace or ''}.{parent.kind}.{parent.group}".encode()).digest()
    return f"applyset-{base64.urlsafe_b64encode(hashed).decode().rstrip('=')}-v1"


@record
class Scope:
    """Where members may be."""

    kinds: frozenset[str] = frozenset()
    namespaces: frozenset[str] = frozenset()

    def __or__(self, other: Scope) -> Scope:
        return Scope(self.kinds | other.kinds, self.namespaces | other.namespaces)


def _group_kind(target: Ref) -> str:
    return f"{target.kind}.{target.group}".rstrip(".")


def scope_of(members: Iterable[Ref]) -> Scope:
    listed = list(members)
    namespaces = {target.namespace for target in listed if target.namespace and target.namespace != KUBE_SYSTEM}
    return Scope(frozenset(map(_group_kind, listed)), frozenset(namespaces))


def _is_member(labelled: Object) -> bool:
    """People and controllers copy labels and annotations to what they make."""
    if APPLIED_DIGEST not in annotations_of(labelled) or is_copy(labelled):
        return False
    owners = labelled["metadata"].get("ownerReferences")
    if not owners:
        return True
    return any(map(is_ours, entries_of(labelled))) and not any(owner.get("controller") for owner in owners)


def recorded_sets(cluster: Cluster) -> list[str]:
    """The names of all that we applied."""
    records = cluster.client.list(BUILT_IN["v1", "ConfigMap"], KUBE_SYSTEM, labels=ID)
    ours = (record for record in records if annotations_of(record).get(TOOLING, "").partition("/")[0] == MANAGER)
    return sorted(record["metadata"]["name"].removeprefix(PARENT_PREFIX) for record in ours)


class ApplySet:
    def __init__(self, cluster: Cluster, name: str) -> None:
        self._cluster = cluster
        self.name = name
        self.ref = ref("ConfigMap", PARENT_PREFIX + name)
        self.id = applyset_id(self.ref)

    @property
    def parent(self) -> Object | None:
        parent = self._cluster.get(self.ref)
        tool = annotations_of(parent).get(TOOLING, "").partition("/")[0]
        if parent and (tool != MANAGER or labels_of(parent).get(ID) != self.id):
            raise ClusterError(
                f"{self.ref} is where the record of {self.name} belongs, but {tool or 'someone else'} made it. "
                "Choose another name, or delete that ConfigMap."
            )
        return parent

    @property
    def scope(self) -> Scope:
        recorded = annotations_of(self.parent)
        return Scope(*(frozenset(filter(None, recorded.get(key, "").split(","))) for key in (KINDS, NAMESPACES)))

    @property
    def remembered(self) -> dict[str, str]:
        """Options of earlier runs that the objects themselves do not show."""
        return (self.parent or {}).get("data") or {}

    def remembered_json(self, key: str, default: Any) -> Any:
        try:
            return json.loads(self.remembered[key]) if key in self.remembered else default
        except ValueError:
            raise ClusterError(f"The key {key} of {self.ref} is not JSON. Fix it, or remove it.") from None

    def members(self, expected: Collection[Ref] = ()) -> dict[Ref, Object]:
        """One list for each kind. CRDs, which are large, come as metadata only."""
        scope = self.scope | scope_of(expected)
        versions = {_group_kind(target): target.api_version for target in expected}

        def members_of(group_kind: str) -> list[Object]:
            kind, _, group = group_kind.partition(".")
            api_version = versions.get(group_kind)
            if not api_version:
                resource = find_resource(self._cluster.client, group, kind)
                api_version = resource.api_version if resource else None
            if not api_version:
                return []
            is_crd = kind == "CustomResourceDefinition"
            return list(
                self._cluster.list(kind, api_version=api_version, labels={PART_OF: self.id}, metadata_only=is_crd)
            )

        return {
            ref_of(obj): obj
            for listed in in_parallel(members_of, sorted(scope.kinds))
            for obj in listed
            if _is_member(obj)
        }

    def record(
        self,
        plan: Plan,
        phase: Phase,
        scope: Scope,
        remember: Mapping[str, str] | None = None,
        is_applying: bool = False,
    ) -> None:
        """`is_applying` marks the record until the task's last write of it.

        So a task that makes the scope narrower conflicts with any other that has created a member meanwhile.
        """

        def describe(parent: Object) -> None:
            data = {key: value for key, value in {**parent.pop("data", {}), **(remember or {})}.items() if value}
            parent.update({"data": data} if data else {})
            annotations = section(parent, "metadata", "annotations")
            annotations.update({KINDS: ",".join(sorted(scope.kinds)), NAMESPACES: ",".join(sorted(scope.namespaces))})
            annotations.setdefault(TOOLING, _TOOL)
            annotations.pop(APPLYING, None)
            if is_applying:
                annotations[APPLYING] = "true"

        parent = self.parent or next((write.after for write in plan.writes if write.ref == self.ref), None)
        if parent:
            plan.edit(parent, describe, phase)
        else:
            describe(plan.create(new_object(self.ref, {ID: self.id}), phase))
