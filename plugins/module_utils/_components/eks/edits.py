"""What others than EKS have set in the objects of a managed add-on, as managedFields shows it."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ..._engine.field_trees import KeyPath, Tree, children, has_path, tree_of
from ..._engine.fields import entries_of
from ..._kube.objects import Object
from ..._records import record

EKS_MANAGER = "eks"
REPLICAS = ("f:spec", "f:replicas")
_NOT_SETTINGS = ("f:metadata", "f:status")


@record
class Edit:
    manager: str
    field: KeyPath
    # A whole list item that EKS does not set, such as a variable. No update touches it until EKS comes to set it.
    is_added: bool
    # EKS has applied the same value.
    is_shared: bool

    def is_within(self, field: KeyPath) -> bool:
        return self.field[: len(field)] == field

    def __str__(self) -> str:
        text = ""
        for key in self.field:
            text += f"[{','.join(map(str, json.loads(key[2:]).values()))}]" if key[0] == "k" else f".{key[2:]}"
        return text.lstrip(".").removeprefix("spec.template.spec.")


def container_field(container: str, *path: str, among: str = "containers") -> KeyPath:
    return "f:spec", "f:template", "f:spec", f"f:{among}", named(container), *path


def named(name: str) -> str:
    """A list's item, as managedFields spells it."""
    return f'k:{{"name":"{name}"}}'


def _tree_of_eks(obj: Object | None) -> Tree:
    return tree_of(entry for entry in entries_of(obj) if entry.get("manager") == EKS_MANAGER)


def was_applied_by_eks(obj: Object | None) -> bool:
    return bool(_tree_of_eks(obj))


def _others(obj: Object | None) -> Iterator[tuple[str, Tree]]:
    for entry in entries_of(obj):
        if entry.get("manager") != EKS_MANAGER:
            yield entry.get("manager") or "Someone", entry.get("fieldsV1") or {}


def editors(obj: Object | None, field: KeyPath) -> list[str]:
    return sorted({manager for manager, tree in _others(obj) if has_path(tree, field)})


def edits_in(obj: Object | None) -> Iterator[Edit]:
    """Whoever changes a value takes it from EKS."""
    applied = _tree_of_eks(obj)

    def walk(manager: str, tree: Tree, path: KeyPath) -> Iterator[Edit]:
        for key in children(tree):
            field = (*path, key)
            is_applied = has_path(applied, field)
            is_added = not key.startswith("f:") and not is_applied
            if key in _NOT_SETTINGS:
                continue
            if children(tree[key]) and not is_added:
                yield from walk(manager, tree[key], field)
            else:
                yield Edit(manager, field, is_added, is_applied)

    for manager, tree in _others(obj):
        yield from walk(manager, tree, ())
