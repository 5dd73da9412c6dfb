"""Finds clusters, and says how a task reaches each. It contacts none of them, and reads no Secret's data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import urlsplit

from .._errors import InputError
from .._formats.values import some
from .._records import record
from .client import Client
from .kubeconfig import Kubeconfig
from .objects import BUILT_IN, Object, labels_of

_CLUSTER_API_LABEL = "cluster.x-k8s.io/cluster-name"
_KIT_SUFFIX = "-kube-admin-config"


@record
class Found:
    host_name: str
    # What users may group by.
    facts: dict[str, Any]
    # The common options that tell it from the others.
    connection: dict[str, Any]


def in_contexts(config: Kubeconfig, patterns: Sequence[str] | None) -> Iterator[Found]:
    def matching(pattern: str) -> list[str]:
        names = [name for name in config.contexts if name == pattern or fnmatchcase(name, pattern)]
        if not names:
            known = some(config.contexts) or "(none)"
            raise InputError(f'{config.source} has no context like "{pattern}". It has: {known}.')
        return names

    for name in sorted({name for pattern in (["*"] if patterns is None else patterns) for name in matching(pattern)}):
        cluster = str(config.contexts[name].get("cluster") or "")
        # An URL may hold a login.
        server = urlsplit(str(config.clusters.get(cluster, {}).get("server") or "")).netloc.rpartition("@")[2]
        yield Found(name, {"name": cluster, "source": "context", "context": name, "server": server}, {"context": name})


def in_secrets(client: Client, namespaces: Sequence[str] | None, selector: str, page_size: int) -> Iterator[Found]:
    if page_size < 1 or not all(namespaces or ()):
        raise InputError("`page_size` must be positive, and no name in `namespaces` may be empty.")
    for namespace in [None] if namespaces is None else dict.fromkeys(namespaces):
        secrets = client.list(BUILT_IN["v1", "Secret"], namespace, selector, metadata_only=True, page_size=page_size)
        yield from filter(None, map(_guest_of, secrets))


def _guest_of(secret: Object) -> Found | None:
    """Annotations are never passed on: kubectl's own repeats the Secret's data."""
    name, namespace, labels = secret["metadata"]["name"], secret["metadata"]["namespace"], labels_of(secret)
    if name == f"{labels.get(_CLUSTER_API_LABEL)}-kubeconfig":
        source, cluster = "cluster_api", labels[_CLUSTER_API_LABEL]
    elif name.endswith(_KIT_SUFFIX):
        source, cluster = "kit", name.removesuffix(_KIT_SUFFIX)
    else:
        return None
    facts = {"name": cluster, "source": source, "namespace": namespace, "labels": labels}
    return Found(f"{cluster}.{namespace}", facts, {"kubeconfig_secret": {"name": name, "namespace": namespace}})
