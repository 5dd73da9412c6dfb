"""Carries what a task in check mode would write on to the role's later tasks, which plan as if it were written."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._kube.objects import Object, Ref
from .fields import LAST_APPLIED
from .journal import Journal


def forecast(earlier: dict[Ref, Object | None], journal: Journal) -> list[dict[str, Any]]:
    """Secrets are left out, because this goes into the task's result."""
    own = {change.ref: change.after and _slim(change.after) for change in journal.net() if change.ref.kind != "Secret"}
    return [
        {"ref": [target.api_version, target.kind, target.namespace, target.name], "object": obj}
        for target, obj in {**earlier, **own}.items()
    ]


def _slim(obj: Object) -> Object:
    metadata = dict(obj["metadata"])
    metadata["annotations"] = {k: v for k, v in (metadata.get("annotations") or {}).items() if k != LAST_APPLIED}
    metadata["managedFields"] = [{"manager": entry.get("manager")} for entry in metadata.get("managedFields") or []]
    if obj["kind"] == "CustomResourceDefinition":
        versions = [{"name": version["name"], "served": version.get("served")} for version in obj["spec"]["versions"]]
        obj = {**obj, "spec": {**obj["spec"], "versions": versions}}
    return {**obj, "metadata": metadata}


def planned_objects(forecasts: Iterable[dict[str, Any]]) -> dict[Ref, Object | None]:
    return {Ref(*entry["ref"]): entry["object"] for entry in forecasts}
