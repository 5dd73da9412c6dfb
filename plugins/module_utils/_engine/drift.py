"""What people have added to our objects. An apply neither sees nor removes it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

from .._formats.merge import dig
from .._formats.patches.pointers import format_pointer
from .._kube.objects import Object, Ref, labels_of, ref_of
from .._records import record
from . import fields
from .ceded import Pointer
from .field_trees import KeyPath, Tree, child_of, children, has_path, pointer_of, tree_of, value_at
from .retention import KEEP_MARKS
from .tenure import DEFAULTED, is_controller, is_creator

_NO_DRIFT = frozenset(
    {
        *("status", "finalizers", "ownerReferences", "caBundle", "replicas", fields.LAST_APPLIED),
        *("kubectl.kubernetes.io/restartedAt", "kubernetes.io/metadata.name"),
        *("deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"),
        # To remove one would let a later run delete what a person has protected.
        *KEEP_MARKS,
    }
)


@record
class Addition:
    ref: Ref
    path: KeyPath
    pointer: Pointer
    manager: str

    def entry(self) -> dict[str, Any]:
        """Of the result `drift`. A pointer has only the place of a list's item, so `item` has its key."""
        item = next((json.loads(key[2:]) for key in self.path[-1:] if key.startswith("k:")), None)
        place = {"kind": self.ref.kind, "namespace": self.ref.namespace, "name": self.ref.name}
        return {**place, "path": format_pointer(self.pointer), "item": item, "manager": self.manager}


def editors(live: Object) -> list[dict[str, Any]]:
    """The entries of managedFields that are neither ours nor a controller's."""
    others = (entry for entry in fields.entries_of(live) if not (entry.get("manager") or "").startswith(fields.MANAGER))
    return [entry for entry in others if not is_controller(entry)]


def additions(manifest: Object, live: Object, ignored: Sequence[Pointer]) -> list[Addition]:
    entries = fields.entries_of(live)
    ours = tree_of(filter(fields.is_ours, entries))
    found: dict[KeyPath, Addition] = {}
    for entry in editors(live):
        manager = entry.get("manager") or ""
        rest = tree_of(other for other in entries if other is not entry)
        for path in _unnamed(entry.get("fieldsV1") or {}, _with_implied_labels(manifest), rest):
            pointer = pointer_of(live, path)
            # Whoever creates an object owns the server's defaults too.
            is_default = is_creator(entry) and path[0] != "f:data" and not DEFAULTED.isdisjoint(pointer)
            is_ignored = any(pointer[: len(prefix)] == prefix[: len(pointer)] for prefix in ignored)
            if not (is_default or is_ignored or has_path(ours, path) or value_at(live, path) in (None, {})):
                found.setdefault(path, Addition(ref_of(live), path, pointer, manager))
    return list(found.values())


def _with_implied_labels(manifest: Object) -> Object:
    """The server gives a Job that has no labels those of its pods."""
    if manifest["kind"] != "Job":
        return manifest
    labels = {**(dig(manifest, "spec", "template", "metadata", "labels") or {}), **labels_of(manifest)}
    return {**manifest, "metadata": {**manifest["metadata"], "labels": labels}}


def _unnamed(tree: Tree, manifest: Any, rest: Tree, path: KeyPath = ()) -> Iterator[KeyPath]:
    for key in children(tree):
        is_key_of_data = path[-1:] in (("f:data",), ("f:binaryData",))
        if key.startswith("v:") or (key[2:] in _NO_DRIFT and not is_key_of_data):
            continue
        named = child_of(manifest, key)
        # Such as a container's probe, which is not valid without its parts.
        is_in_item = any(part.startswith("k:") for part in path)
        is_one_piece = is_in_item and key not in rest and "." in tree[key] and not _is_list(tree[key])
        if named is None and (key.startswith("k:") or is_one_piece or not children(tree[key])):
            yield (*path, key)
        else:
            yield from _unnamed(tree[key], named, rest.get(key, {}), (*path, key))


def _is_list(tree: Tree) -> bool:
    return any(not key.startswith("f:") for key in children(tree))
