"""A Helm release, as its Secrets record it."""

from __future__ import annotations

import base64
import gzip
import json
import zlib
from dataclasses import field
from datetime import datetime, timezone
from typing import Any

from .._errors import ClusterError
from .._formats.merge import dig
from .._formats.versions import Version, find_version
from .._kube.cluster import Cluster
from .._kube.objects import Object, annotations_of, labels_of, ref_of
from .._records import record

NAME_ANNOTATION = "meta.helm.sh/release-name"
NAMESPACE_ANNOTATION = "meta.helm.sh/release-namespace"


@record
class ReleaseName:
    name: str
    namespace: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@record
class Revision:
    number: int
    status: str
    created: datetime
    # Helm's own record. Its values and its manifest can hold secrets.
    record: dict[str, Any] = field(repr=False, compare=False)

    @property
    def chart_name(self) -> str:
        return str(dig(self.record, "chart", "metadata", "name"))

    @property
    def chart_version(self) -> Version | None:
        return find_version(dig(self.record, "chart", "metadata", "version"))

    @property
    def values(self) -> dict[str, Any]:
        """The user's, without the chart's defaults."""
        return self.record.get("config") or {}

    @property
    def is_pending(self) -> bool:
        return self.status.startswith("pending-") or self.status == "uninstalling"


@record
class Release:
    name: ReleaseName
    last: Revision
    # After a failure it is older than `last`. None if no revision ever succeeded.
    deployed: Revision | None

    @property
    def current(self) -> Revision:
        """The one that Helm starts an upgrade from."""
        return self.deployed or self.last

    @property
    def way_out(self) -> str:
        """The command that ends a pending revision.

        Helm supersedes the old revision before it marks the new one deployed, so a running release may have none
        that is. A rollback to the pending revision finishes it, where an uninstall would take the network away.
        """
        is_leaving = self.current.status == "uninstalling"
        command = f"uninstall {self.name.name}" if is_leaving else f"rollback {self.name.name} {self.current.number}"
        return f"helm {command} --namespace {self.name.namespace}"


def release_name_of(obj: Object | None) -> ReleaseName | None:
    annotations = annotations_of(obj)
    if obj is None or NAME_ANNOTATION not in annotations:
        return None
    namespace = annotations.get(NAMESPACE_ANNOTATION) or obj["metadata"].get("namespace") or ""
    return ReleaseName(annotations[NAME_ANNOTATION], namespace)


def find_release(cluster: Cluster, name: ReleaseName) -> Release | None:
    """It needs to list Secrets in the release's namespace, and reads at most two. Each call looks anew."""
    listed = cluster.list("Secret", name.namespace, labels={"owner": "helm", "name": name.name}, metadata_only=True)
    history = sorted(listed, key=lambda secret: int(labels_of(secret).get("version", 0)), reverse=True)
    if not history or _status(history[0]) == "uninstalled":
        return None
    last = _revision(cluster, history[0])
    if last.status == "deployed":
        return Release(name, last, last)
    deployed = next((secret for secret in history if _status(secret) == "deployed"), None)
    return Release(name, last, _revision(cluster, deployed) if deployed else None)


def _status(secret: Object) -> str:
    return labels_of(secret).get("status", "unknown")


def _revision(cluster: Cluster, listed: Object) -> Revision:
    encoded = dig(cluster.client.get(ref_of(listed)), "data", "release") or ""
    try:
        record = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(encoded))))
    except (ValueError, OSError, EOFError, zlib.error):
        raise ClusterError(f"{ref_of(listed)} is not a record that Helm wrote. Look at `helm history`.") from None
    created = datetime.strptime(listed["metadata"]["creationTimestamp"], "%Y-%m-%dT%H:%M:%SZ")
    return Revision(int(labels_of(listed)["version"]), _status(listed), created.replace(tzinfo=timezone.utc), record)
