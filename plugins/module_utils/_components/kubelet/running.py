"""Compares a stored KubeletConfiguration with what kubelets run, as the API server's node proxy shows it."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from ..._checks import Problem
from ..._errors import Unreachable
from ..._formats.merge import dig, same
from ..._formats.quantities import seconds
from ..._formats.values import some
from ..._formats.versions import Version, find_version
from ..._kube.client import path_of
from ..._kube.cluster import Cluster
from ..._kube.objects import BUILT_IN, Object, condition_of
from ..._kube.parallel import in_parallel
from ..._records import record
from ..kubeadm import commands
from .defaults import UNKNOWN, defaults
from .settings import Document

Path = tuple[str, ...]
# The kubelet does not start while this file holds another policy.
_STATE_FILES = {
    **dict.fromkeys(("cpuManagerPolicy", "reservedSystemCPUs"), "cpu_manager_state"),
    **dict.fromkeys(("memoryManagerPolicy", "reservedMemory"), "memory_manager_state"),
}
_NEED_A_DRAIN = (*_STATE_FILES, "cgroupDriver", "topologyManagerPolicy")
# kubeadm or the kubelet settles these for each node, or the kubelet reports them in another form.
_NOT_COMPARABLE = ("apiVersion", "kind", "containerRuntimeEndpoint", "logging", "resolvConf", "staticPodURLHeader")


@record
class Reading:
    node: str
    # The fields that differ, or None where the kubelet could not be asked.
    differences: list[str] | None

    @property
    def message(self) -> str:
        return f"The kubelet does not run the stored {some(self.differences or (), 8)}."


def needing_a_drain(fields: Iterable[str]) -> list[str]:
    return [name for name in fields if name in _NEED_A_DRAIN]


def state_files_of(fields: Collection[str]) -> list[str]:
    return sorted({file for name, file in _STATE_FILES.items() if name in fields})


def remedy(fields: Collection[str], version: Version) -> str:
    first = "Drain the node first. " if needing_a_drain(fields) else ""
    if "cgroupDriver" in fields:
        first += "Give its container runtime the same cgroup driver. "
    command = commands.kubelet(version, state_files_of(fields))
    return commands.led_by_the_playbook(version, f"{first}{command} That overwrites hand edits of its config.yaml.")


def comparable(document: Document) -> Document:
    """kubeadm stores an empty value for every field that it leaves to the kubelet's default."""
    kept = {key: _without_empty(value) for key, value in document.items() if key not in _NOT_COMPARABLE}
    return {key: value for key, value in kept.items() if value is not None}


def _without_empty(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _without_empty(item)) is not None} or None
    return value if value or value is False else None


def named(document: Document, config: Document) -> Document:
    """The stored values of the fields that a task sets."""
    return {key: document[key] for key in config if key in document and key not in _NOT_COMPARABLE}


def removals(config: Document, path: Path = ()) -> Iterator[Path]:
    for key, value in config.items():
        if value is None:
            yield (*path, key)
        elif isinstance(value, dict):
            yield from removals(value, (*path, key))


def is_knowable(removed: Path) -> bool:
    """Whether a kubelet's value tells that this field is back at its default."""
    return removed[0] not in UNKNOWN and removed[0] not in _NOT_COMPARABLE


def _is_still_set(path: Path, stored: Document, running: Document, version: Version) -> bool:
    value = dig(running, *path)
    if value is None or not is_knowable(path):
        return False
    # A default dictionary counts only while none is stored.
    default = None if stored.get(path[0]) else dig(defaults(version), *path)
    if default is None:
        return len(path) > 1 or (bool(value) and seconds(value) != 0)
    if isinstance(default, dict):
        return any(differences(value, default)) or "memory.available" not in value
    return any(differences(default, value, path[0]))


def differences(stored: Any, running: Any, path: str = "") -> Iterator[str]:
    """The paths of the stored values that do not run. The kubelet leaves empty values out, and respells durations."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            yield from differences(value, dig(running, key), f"{path}.{key}".lstrip("."))
    elif seconds(stored) is not None:
        # A zero duration stands for the default.
        if seconds(stored) not in (0, seconds(running)):
            yield path
    elif (stored or running) and not same(stored, running):
        yield path


def read_kubelets(
    cluster: Cluster, nodes: Iterable[Object], expected: Document, removed: Collection[Path] = ()
) -> list[Reading]:
    """One short try for each node. Raises Forbidden without the permission `get` on nodes/proxy."""

    def read(node: Object) -> Reading:
        running = _running_configuration(cluster, node)
        if running is None:
            return Reading(node["metadata"]["name"], None)
        version = find_version(dig(node, "status", "nodeInfo", "kubeletVersion")) or cluster.version
        kept = [".".join(path) for path in removed if _is_still_set(path, expected, running, version)]
        return Reading(node["metadata"]["name"], [*differences(expected, running), *kept])

    return in_parallel(read, nodes)


def _running_configuration(cluster: Cluster, node: Object) -> Document | None:
    answer = _ask(cluster, node, "configz")
    try:
        return dig(json.loads(answer), "kubeletconfig") if answer else None
    except ValueError:
        return None


def cgroup_version(cluster: Cluster, node: Object) -> int | None:
    """Kubelets report it from 1.31 on."""
    found = re.search(rb"^kubelet_cgroup_version (\d)$", _ask(cluster, node, "metrics") or b"", re.MULTILINE)
    return int(found[1]) if found else None


def _ask(cluster: Cluster, node: Object, page: str) -> bytes | None:
    name, port = node["metadata"]["name"], dig(node, "status", "daemonEndpoints", "kubeletEndpoint", "Port")
    if not port or condition_of(node, "Ready").get("status", "Unknown") == "Unknown":
        return None
    try:
        reply = cluster.client.read_once(f"{path_of(BUILT_IN['v1', 'Node'], None, name)}/proxy/{page}")
    except Unreachable:
        return None
    # A 401 is the kubelet's answer to the API server, and says nothing of our credentials.
    if reply.status == 403:
        cluster.client.body(reply, "read a kubelet's configuration")
    return reply.data if reply.status == 200 else None


def kubelet_drift(readings: Iterable[Reading], version: Version) -> Iterator[Problem]:
    groups: dict[tuple[str, ...], list[Reading]] = {}
    for reading in readings:
        if reading.differences:
            groups.setdefault(tuple(reading.differences), []).append(reading)
    for fields, group in groups.items():
        yield Problem(f"{some(reading.node for reading in group)}: {group[0].message}", remedy(fields, version))
