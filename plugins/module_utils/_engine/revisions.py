"""Rolls a workload's pods when a ConfigMap that they read changes, which Kubernetes does not do by itself."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._formats.merge import clone, dig, digest, section
from .._kube.cluster import Cluster
from .._kube.objects import Object, Ref, annotations_of, pod_spec_of, ref
from .fields import applied_keys
from .rollout import WORKLOAD_KINDS

# On the ConfigMap and on the pods. The ConfigMap is written first, so a run that dies leaves the debt on record.
REVISION = "postboot.k8s/config-revision"
_REFERENCES = ("configMap", "configMapRef", "configMapKeyRef")


def with_revisions(cluster: Cluster, desired: dict[Ref, Object]) -> dict[Ref, Object]:
    """A ConfigMap has no revision until its first change, so that adopting an install restarts nothing."""
    stamped = dict(desired)
    revisions: dict[Ref, str | None] = {}
    for target, workload in desired.items():
        if target.group != "apps" or target.kind not in WORKLOAD_KINDS:
            continue
        read = {ref("ConfigMap", name, target.namespace) for name in _config_maps(pod_spec_of(workload))}
        for config_map in read & desired.keys() - revisions.keys():
            revisions[config_map] = _revision(desired[config_map], cluster.get(config_map))
        current = sorted(revision for config_map in read if (revision := revisions.get(config_map)))
        if current:
            stamped[target] = _stamp(workload, digest(current)[:16], "spec", "template")
    stamped.update({target: _stamp(desired[target], revision) for target, revision in revisions.items() if revision})
    return stamped


def _config_maps(value: Any) -> Iterator[str]:
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        if key in _REFERENCES and isinstance(dig(item, "name"), str):
            yield item["name"]
        else:
            yield from _config_maps(item)


def _revision(wanted: Object, live: Object | None) -> str | None:
    data, revision = wanted.get("data") or {}, annotations_of(live).get(REVISION)
    if live is None or not isinstance(data, dict):
        return None
    stored = live.get("data") or {}
    is_same = all(stored.get(key, "") == (value or "") for key, value in data.items())
    return revision if is_same and applied_keys(live, "data") <= data.keys() else digest([revision, data])[:16]


def _stamp(obj: Object, revision: str, *path: str) -> Object:
    copy: Object = clone(obj)
    section(copy, *path, "metadata", "annotations")[REVISION] = revision
    return copy
