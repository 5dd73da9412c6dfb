"""report.json, from the results of cluster_info and from other reports. docs/audit.md describes its form."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils._errors import InputError

Entry = dict[str, Any]
Report = dict[str, Any]

# A key may be added within a version. Removing one, or changing its meaning, makes a new version.
FORMAT, VERSION = "postboot.k8s/audit", 1
STATUSES = ("unreachable", "failed", "error", "warning", "info", "ok")
_FACTS = (
    *("kubernetes_version", "target_version", "distribution", "nodes", "control_plane"),
    *("conditions", "addons", "certificates", "etcd"),
)
_FINDING = {"id", "severity", "message", "remedy"}


def entry_of(name: str, result: Mapping[str, Any] | None, now: str) -> Entry:
    """`result` is None for a host that failed before it was audited."""
    result = result or {"failed": True, "msg": "The play did not get to audit this cluster. See its output."}
    findings = result.get("findings")
    if findings is not None:
        status = min((finding["severity"] for finding in findings), key=STATUSES.index, default="ok")
    else:
        status = "unreachable" if result.get("reachable") is False or result.get("unreachable") else "failed"
    return {
        "name": name,
        "status": status,
        "audited_at": now,
        "failure": None if findings is not None else str(result.get("msg")),
        **{fact: result.get(fact) for fact in _FACTS},
        "findings": findings or [],
        "not_checked": result.get("not_checked") or [],
    }


def entries_in(text: str, source: str) -> list[Entry]:
    try:
        report = json.loads(text)
    except ValueError as error:
        raise InputError(f"{source} is not JSON: {error}.") from None
    if not isinstance(report, dict) or report.get("format") != FORMAT:
        raise InputError(f"{source} is not a report.json of the role audit.")
    if report.get("version") != VERSION:
        raise InputError(
            f"{source} is a report of version {report.get('version')}, and this release reads version {VERSION}. "
            "Merge with the release that wrote it."
        )
    if not isinstance(report.get("clusters"), list) or not all(map(_is_entry, report["clusters"])):
        raise InputError(f"{source} is damaged: its `clusters` are not as the role audit writes them.")
    return list(report["clusters"])


def _is_entry(entry: Any) -> bool:
    return (
        isinstance(entry, dict)
        and entry.keys() >= entry_of("", None, "").keys()
        and entry["status"] in STATUSES
        and all(isinstance(entry[key], str) for key in ("name", "audited_at"))
        and isinstance(entry["findings"], list)
        and all(isinstance(found, dict) and found.keys() >= _FINDING for found in entry["findings"])
        and all(found["severity"] in STATUSES for found in entry["findings"])
    )


def severities_of(entry: Entry) -> Counter[str]:
    return Counter(finding["severity"] for finding in entry["findings"])


def _worst_first(entry: Entry) -> tuple[Any, ...]:
    counts = severities_of(entry)
    return STATUSES.index(entry["status"]), [-counts[status] for status in STATUSES], entry["name"]


def assemble(entries: Iterable[Entry], now: str) -> Report:
    """Of two audits of one cluster, the later counts."""
    newest = {entry["name"]: entry for entry in sorted(entries, key=lambda entry: entry["audited_at"])}
    clusters = sorted(newest.values(), key=_worst_first)
    counts = Counter(entry["status"] for entry in clusters)
    return {
        "format": FORMAT,
        "version": VERSION,
        "generated_at": now,
        "summary": {"clusters": len(clusters), **{status: counts[status] for status in STATUSES}},
        "clusters": clusters,
    }
