"""managedFields: who owns what, and from that, whether an apply would change anything."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Union

from .._formats.merge import clone, dig, same
from .._kube.objects import Object, annotations_of

MANAGER = "postboot.k8s"
ROLLBACK_MANAGER = "postboot.k8s-rollback"
APPLIED_DIGEST = "postboot.k8s/applied"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

# A fieldsV1 tree: "f:name" is a field, "k:{...}" and "v:..." are list items, "." is the node itself.
Tree = dict[str, Any]
# ("spec", "containers", {"name": "x"}, "env", {"name": "Y"}): a dictionary picks a list item by its keys.
Path = Sequence[Union[str, dict[str, Any]]]
_KUBECTL_MANAGERS = ("kubectl-client-side-apply", "kubectl-create", "kubectl-last-applied", "before-first-apply")
_UNTRACKED = ("name", "namespace")


def entries_of(obj: Object | None) -> list[dict[str, Any]]:
    return dig(obj, "metadata", "managedFields") or []


def is_ours(entry: dict[str, Any]) -> bool:
    return entry.get("manager") == MANAGER and entry.get("operation") == "Apply"


def _union(trees: Iterable[Tree]) -> Tree:
    merged: Tree = {}
    for tree in trees:
        for key, child in tree.items():
            merged[key] = (
                _union([merged[key] or {".": {}}, child or {".": {}}]) if merged.get(key, child) != child else child
            )
    return merged


def _tree(entries: Iterable[dict[str, Any]]) -> Tree:
    return _union(entry.get("fieldsV1") or {} for entry in entries)


def _matches(key: str, item: Any) -> bool:
    wanted = json.loads(key[2:])
    if key.startswith("v:"):
        return same(wanted, item)
    # A manifest may leave out a key that has a default, which for a port's protocol is TCP.
    return isinstance(item, dict) and all(
        item.get(name, "TCP" if name == "protocol" else value) == value for name, value in wanted.items()
    )


def _child(value: Any, key: str) -> Any:
    if key.startswith("f:"):
        return value.get(key[2:]) if isinstance(value, dict) else None
    return next((item for item in value if _matches(key, item)), None) if isinstance(value, list) else None


def _children(tree: Tree | None) -> list[str]:
    return [key for key in tree or () if key != "."]


def _holds(desired: Any, live: Any, ours: Tree | None, everyone: Tree | None) -> bool:
    """The server takes a field from its owner when someone else changes it. So what is still ours is as we sent it."""
    keys = _children(everyone)
    if not keys:
        if desired is None or (desired == [] and not live):
            return True
        # Scaling is not tracked before Kubernetes 1.22, and an emptied object keeps its owner.
        comparable = live == {} or (type(desired) is int and type(live) is int)
        return (ours is not None and not comparable) or same(desired, live)
    parts: Iterable[tuple[str | None, Any]]
    if isinstance(desired, dict):
        parts = ((f"f:{name}", value) for name, value in desired.items())
    elif isinstance(desired, list):
        parts = ((next((key for key in keys if _matches(key, item)), None), item) for item in desired)
    else:
        return desired is None
    return all(
        key is not None and _holds(value, _child(live, key), (ours or {}).get(key), (everyone or {}).get(key))
        for key, value in parts
    )


def _still_wanted(ours: Tree, desired: Any) -> bool:
    return all(
        (isinstance(desired, dict) and key[2:] in desired and not ours[key])
        or (_child(desired, key) is not None and _still_wanted(ours[key], _child(desired, key)))
        for key in _children(ours)
    )


def is_settled(desired: Object, live: Object) -> bool:
    """Whether applying `desired` would change nothing, judged without a request. `live` may be only metadata."""
    entries = entries_of(live)
    ours = _tree(filter(is_ours, entries))
    is_what_we_sent = annotations_of(live).get(APPLIED_DIGEST) == annotations_of(desired)[APPLIED_DIGEST]
    if not ours or not (is_what_we_sent or _still_wanted(ours, desired)):
        return False
    metadata = {key: value for key, value in desired["metadata"].items() if key not in _UNTRACKED}
    metadata["annotations"] = {key: value for key, value in metadata["annotations"].items() if key != APPLIED_DIGEST}
    content = {key: value for key, value in desired.items() if key not in ("apiVersion", "kind")}
    return _holds({**content, "metadata": metadata}, live, ours if is_what_we_sent else None, _tree(entries))


def _is_inherited(entry: dict[str, Any], live: Object) -> bool:
    """Only the first run takes kubectl's fields. What someone adds after that is theirs."""
    manager = entry.get("manager")
    if entry.get("subresource") or manager == ROLLBACK_MANAGER:
        return manager == ROLLBACK_MANAGER
    if APPLIED_DIGEST in annotations_of(live):
        return False
    applied = entry.get("operation") == "Apply" or LAST_APPLIED in annotations_of(live)
    return manager in _KUBECTL_MANAGERS or (manager == "kubectl" and applied)


def applied_keys(live: Object, field: str) -> set[str]:
    """The keys under a top-level field that an apply of ours would drop if it left them out."""
    entries = (entry for entry in entries_of(live) if is_ours(entry) or _is_inherited(entry, live))
    return {key[2:] for key in _children(_tree(entries).get(f"f:{field}"))}


def _cut(tree: Tree, path: Path) -> Tree:
    """Removes what is at `path` from the tree, and returns it as a tree of its own."""
    head = path[0]
    for key in _children(tree):
        if key == f"f:{head}" if isinstance(head, str) else key.startswith("k:") and _matches(key, head):
            if len(path) == 1:
                return {key: tree.pop(key)}
            inner = _cut(tree[key], path[1:])
            if inner and not tree[key]:
                del tree[key]
            return {key: inner} if inner else {}
    return {}


def takeover(live: Object, remove: Iterable[Path] = ()) -> list[dict[str, Any]] | None:
    """managedFields in which kubectl's fields, and those at `remove`, are ours. None if there is nothing to take."""
    entries = clone(entries_of(live))
    others = [entry for entry in entries if not is_ours(entry) and not _is_inherited(entry, live)]
    taken = [entry.get("fieldsV1") or {} for entry in entries if _is_inherited(entry, live)]
    taken += [_cut(entry.get("fieldsV1") or {}, path) for path in remove for entry in others]
    if not any(taken):
        return None
    fields = _union([_tree(filter(is_ours, entries)), *taken])
    ours = {"manager": MANAGER, "operation": "Apply", "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1"}
    return [*(entry for entry in others if entry.get("fieldsV1")), {**ours, "fieldsV1": fields}]


def without_dropped(applied: Object, taken_over: list[dict[str, Any]]) -> Object:
    """Corrects the dry run of an apply, which could not see the takeover that comes before it."""
    kept = _tree([*filter(is_ours, entries_of(applied)), *(entry for entry in taken_over if not is_ours(entry))])
    result: Object = clone(applied)
    for holder, key in list(_dropped(result, _tree(filter(is_ours, taken_over)), kept)):
        if isinstance(holder, dict):
            del holder[key[2:]]
        else:
            holder[:] = [item for item in holder if not _matches(key, item)]
    return result


def _dropped(value: Any, taken: Tree, kept: Tree) -> Iterator[tuple[Any, str]]:
    for key in _children(taken):
        child = _child(value, key)
        if child is None or key == "f:status":
            continue
        if key not in kept and ("." in taken[key] or not taken[key]):
            yield value, key
        else:
            yield from _dropped(child, taken[key], kept.get(key, {}))
