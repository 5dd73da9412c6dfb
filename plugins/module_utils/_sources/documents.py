"""Turns the content of manifests into objects that are fit to apply."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from .._engine.diff import content
from .._engine.fields import LAST_APPLIED
from .._engine.revisions import REVISION
from .._errors import InputError
from .._formats import goyaml
from .._formats.merge import dig
from .._kube.objects import Object
from .files import File

MAX_OBJECTS = 10_000
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!|\?xml|html|head|body)", re.IGNORECASE)


def is_archive(file: File) -> bool:
    return file.content.startswith(b"\x1f\x8b")


def refuse_web_page(file: File) -> None:
    if _WEB_PAGE.match(file.content):
        raise InputError(
            f"{file.name} is an HTML page, not a manifest. It may be an error page or a login form; "
            "for a file in a repository, use its raw address."
        )


def holds_secrets(files: Iterable[File]) -> bool:
    objects = objects_in(file for file in files if not is_archive(file))
    return any(obj["kind"] == "Secret" and (obj.get("data") or obj.get("stringData")) for obj in objects)


def objects_in(files: Iterable[File]) -> list[Object]:
    objects: list[Object] = []
    for file in files:
        refuse_web_page(file)
        if is_archive(file):
            raise InputError(f"{file.name} is an archive, not a manifest. Unpack it, or render it if it is a chart.")
        objects += objects_of(goyaml.load_all(file.content, file.name), file.name)
        if len(objects) > MAX_OBJECTS:
            raise InputError(f"The manifests hold more than {MAX_OBJECTS:,} objects, the limit for one task.")
    return objects


def objects_of(documents: list[Any], source: str) -> Iterator[Object]:
    for number, document in enumerate(_flattened(documents), 1):
        _validate(document, f"Object {number} of {source}")
        yield _without_export_marks(document)


def _flattened(documents: list[Any]) -> Iterator[Any]:
    for document in documents:
        kind = dig(document, "kind")
        if isinstance(document, list):
            yield from _flattened(document)
        elif isinstance(kind, str) and kind.endswith("List") and isinstance(document.get("items", 0) or [], list):
            # The items of an API server's own lists do not say what they are.
            implied = {"apiVersion": document.get("apiVersion"), "kind": kind[:-4]} if kind != "List" else {}
            items = document.get("items") or []
            yield from _flattened([{**implied, **item} if isinstance(item, dict) else item for item in items])
        elif document not in (None, {}):
            yield document


def _validate(document: Any, what: str) -> None:
    if not isinstance(document, dict):
        raise InputError(f"{what} is plain text, not a Kubernetes object.")
    if str(document.get("apiVersion")).startswith("kustomize.config.k8s.io/"):
        raise InputError(f"{what} is a kustomization. Give the output of `kustomize build` instead.")
    for path in (("apiVersion",), ("kind",), ("metadata", "name")):
        value = dig(document, *path)
        if not isinstance(value, str) or not value:
            problem = "has no" if value in (None, "") else "needs quotes around its"
            raise InputError(f"{what} {problem} {'.'.join(path)}.")
    metadata = document["metadata"]
    what = f"{what}, {document['kind']}/{metadata['name']},"
    if not isinstance(metadata.get("namespace") or "", str) or metadata.get("namespace") is False:
        raise InputError(f"{what} needs quotes around its metadata.namespace.")
    for part in ("labels", "annotations"):
        entries = metadata.get(part) or {}
        if not isinstance(entries, dict) or not all(isinstance(value, (str, type(None))) for value in entries.values()):
            raise InputError(f"{what} needs text for each of its {part}. Quote numbers and booleans.")


def _without_export_marks(document: Object) -> Object:
    """What `kubectl get -o yaml` adds belongs to the cluster that it came from."""
    obj = content(document)
    metadata = obj["metadata"]
    if "uid" in document["metadata"]:
        # An owner that is not here would have the object collected as garbage.
        for key in ("ownerReferences", "deletionTimestamp", "deletionGracePeriodSeconds"):
            metadata.pop(key, None)
        if obj["kind"] == "Service" and isinstance(obj.get("spec"), dict) and obj["spec"].get("clusterIP") != "None":
            obj["spec"] = {key: value for key, value in obj["spec"].items() if key not in ("clusterIP", "clusterIPs")}
    for key in (LAST_APPLIED, REVISION):
        metadata.get("annotations", {}).pop(key, None)
    return obj
