"""The option `patches`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Union

from ..._errors import InputError
from ..._records import record
from .. import goyaml
from ..merge import clone, dig, same
from .json_patch import json_patch, validate_operations
from .merge_keys import Place, by_identity
from .strategic import DIRECTIVE, strategic_merge
from .targets import Target, parse_target

# A dictionary is a strategic merge patch, and a list is a JSON patch.
Body = Union[dict[str, Any], list[Any]]
_IDENTITY = (("kind",), ("metadata", "name"), ("metadata", "namespace"))


@record
class Patch:
    target: Target
    patch: Body

    def as_option(self) -> dict[str, Any]:
        """JSON data that `parse_patches` reads back."""
        return {"target": self.target.as_option(), "patch": clone(self.patch)}


def parse_patches(typed: object) -> list[Patch]:
    if typed is None:
        return []
    if not isinstance(typed, list):
        raise InputError("`patches` must be a list. Each entry has `target` and `patch`.")
    return [patch for number, entry in enumerate(typed, 1) for patch in _parse_entry(entry, f"patch {number}")]


def _parse_entry(entry: object, what: str) -> Iterator[Patch]:
    if isinstance(entry, dict) and "path" in entry and "op" not in entry:
        raise InputError(f"In `patches`, {what} has `path`. Give the file's text in `patch`, with the lookup `file`.")
    if not isinstance(entry, dict) or entry.get("patch") is None or not set(entry) <= {"target", "patch"}:
        raise InputError(f"In `patches`, {what} must be a dictionary with `target` and `patch`, and nothing else.")
    typed = entry["patch"]
    bodies = [clone(typed)]
    if isinstance(typed, str):
        bodies = goyaml.load_all(typed, f"The text of {what}", goyaml.Reading())
    if not bodies:
        raise InputError(f"The text of {what} is empty.")
    for body in bodies:
        if not isinstance(body, (dict, list)):
            raise InputError(f"In `patches`, {what} is neither a dictionary (strategic merge) nor a list (JSON patch).")
        if isinstance(body, dict) and "op" in body and "path" in body:
            raise InputError(f"In `patches`, {what} is one operation of a JSON patch. Put it in a list.")
        if isinstance(body, list):
            try:
                validate_operations(body)
            except InputError as error:
                raise InputError(f"In `patches`, {what} cannot be used. {error}") from None
        yield Patch(_target(entry.get("target"), body, what), body)


def _target(typed: object, body: Body, what: str) -> Target:
    if typed is not None:
        return parse_target(typed, what)
    if not isinstance(body, dict) or not body.get("kind") or not dig(body, "metadata", "name"):
        raise InputError(f"In `patches`, {what} needs a `target`, with the object's `kind` and `name`.")
    group = str(body.get("apiVersion")).rpartition("/")[0]
    return parse_target({**Target.of(body).as_option(), "group": group}, what)


def apply_patches(
    objects: Sequence[dict[str, Any]], patches: Sequence[Patch], keeps_order: bool = False
) -> list[dict[str, Any]]:
    """The patches act in order. An object with `$patch: delete` at its top is left out of the result.

    No argument is altered. An object that no patch matches is returned itself, not as a copy.

    A strategic merge patch moves the items that it names to the front. With `keeps_order`, one that would do nothing
    else is passed over, so that it restarts no pod.
    """
    result = list(objects)
    for number, patch in enumerate(patches, 1):
        what = f"patch {number}"
        selected = {id(obj) for obj in patch.target.select(result, what)}
        patched = (_apply(obj, patch.patch, what, keeps_order) if id(obj) in selected else obj for obj in result)
        result = [obj for obj in patched if obj is not None]
    return result


def _apply(obj: dict[str, Any], body: Body, what: str, keeps_order: bool) -> dict[str, Any] | None:
    try:
        if isinstance(body, list):
            patched: dict[str, Any] | None = json_patch(obj, body)
        else:
            patched = strategic_merge(obj, _addressed(body, obj))
            if patched is None:
                return None
            if keeps_order and same(*(_in_key_order(Place.root(obj), side) for side in (obj, patched))):
                return obj
        _require_same_object(obj, patched)
    except InputError as error:
        raise InputError(f"In `patches`, {what} does not fit {Target.of(obj)}. {error}") from None
    return patched


def _in_key_order(place: Place, value: Any) -> Any:
    if isinstance(value, dict):
        return {field: _in_key_order(place.child(field), item) for field, item in value.items()}
    if not isinstance(value, list):
        return value
    keyed = by_identity(value, place.keys)
    return [_in_key_order(place, item) for item in (map(keyed.get, sorted(keyed)) if keyed else value)]


def _addressed(body: dict[str, Any], obj: dict[str, Any]) -> dict[str, Any]:
    """With the object's name, which `$patch: replace` would drop, and its API version, which an upgrade may change."""
    metadata = body.get("metadata") or {}
    if not isinstance(metadata, dict):
        raise InputError("Its `metadata` must be a dictionary.")
    own = {part: obj["metadata"][part] for part in ("name", "namespace") if obj["metadata"].get(part)}
    if not metadata.get("namespace") or ("namespace" not in own and metadata["namespace"] == "default"):
        metadata = {part: value for part, value in metadata.items() if part != "namespace"}
    addressed = {"kind": obj["kind"], **body, "apiVersion": obj["apiVersion"], "metadata": {**own, **metadata}}
    if body.get(DIRECTIVE) == "delete":
        _require_same_object(obj, addressed)
    return addressed


def _require_same_object(obj: dict[str, Any], patched: Any) -> None:
    changed = [".".join(path) for path in _IDENTITY if (dig(obj, *path) or None) != (dig(patched, *path) or None)]
    api_version = dig(patched, "apiVersion")
    if not isinstance(api_version, str) or api_version.rpartition("/")[0] != obj["apiVersion"].rpartition("/")[0]:
        changed.append("apiVersion")
    if changed:
        raise InputError(f"It would change {changed[0]}, and so make another object. Take that out of the patch.")
