"""Kinds beyond the built-in table: those that CRDs define, and those that only discovery knows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from urllib.parse import quote

from .._formats.merge import dig
from .._kube.client import Client
from .._kube.objects import BUILT_IN, Object, Resource, group_of


def defined_by(objects: Iterable[Object | None]) -> dict[tuple[str, str], Resource]:
    """What the CRDs among these objects serve, by (apiVersion, kind)."""
    resources = [
        Resource(
            f"{dig(obj, 'spec', 'group')}/{version.get('name')}",
            dig(obj, "spec", "names", "kind"),
            dig(obj, "spec", "names", "plural"),
            dig(obj, "spec", "scope") == "Namespaced",
        )
        for obj in objects
        if obj and obj["kind"] == "CustomResourceDefinition"
        for version in dig(obj, "spec", "versions") or []
        if version.get("served")
    ]
    return {(resource.api_version, resource.kind): resource for resource in resources}


def find_resource(client: Client, group: str, kind: str) -> Resource | None:
    """A kind in whichever version the server prefers."""
    for resource in BUILT_IN.values():
        if (group_of(resource.api_version), resource.kind) == (group, kind):
            return resource
    if not group:
        return client.resource("v1", kind)
    versions = (client.read(f"/apis/{quote(group, safe='')}", f"discover the API {group}") or {}).get("versions") or []
    return next(filter(None, (client.resource(version["groupVersion"], kind) for version in versions)), None)


def namespaced_resources(client: Client) -> Iterator[Resource]:
    """Everything that a Namespace can hold. This costs a request for each API version."""
    groups = (client.read("/apis", "discover the APIs") or {}).get("groups") or []
    seen = set()
    for api_version in ("v1", *(version["groupVersion"] for group in groups for version in group["versions"])):
        for entry in client.discover(api_version):
            key = group_of(api_version), entry["kind"]
            if entry["namespaced"] and {"list", "delete"} <= set(entry.get("verbs") or ()) and key not in seen:
                seen.add(key)
                yield Resource(api_version, entry["kind"], entry["name"], True)
