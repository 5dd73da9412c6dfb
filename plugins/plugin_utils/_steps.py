"""What the tasks of one role hand on to each other. Jinja could do it, at a tenth of a converged run's time.

A role lists its steps in order, with their titles, in `__ROLE_steps`. Each registers its result as `__ROLE_STEP`.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from ..module_utils._formats.values import some
from ..module_utils._runner import Result

# Of a step that does not run, because the cluster is unreachable or an earlier item of its loop has failed.
HALTED = {"changed": False, "skipped": True, "_halted": True}


def _results(variables: Mapping[str, Any], role: str, before: str | None = None) -> list[tuple[str, Result]]:
    titles = variables[f"__{role}_steps"]
    return [
        (titles[step], result)
        for step in takewhile(lambda step: step != before, titles)
        for registered in [variables.get(f"__{role}_{step}", {})]
        for result in registered.get("results", [registered])
        if "changes" in result
    ]


def planned_before(variables: Mapping[str, Any], role: str, step: str, is_loop: bool) -> list[Any] | None:
    """What the earlier steps would have written in check mode, or None if this step must not run.

    Later steps are not looked at: their results are those of the last time that the play used this role.
    """
    earlier = [result for _, result in _results(variables, role, step)]
    last_item = variables.get(f"__{role}_{step}", {})
    if is_loop and last_item and "results" not in last_item:
        earlier.append(last_item)
    if any(result.get("failed") or result.get("_halted") or not result.get("reachable", True) for result in earlier):
        return None
    return list(earlier[-1].get("_planned", [])) if earlier else []


def summary(variables: Mapping[str, Any], role: str) -> tuple[list[str], dict[str, Any]]:
    """Lines to show, and the same for a machine."""
    ran = _results(variables, role)
    lines = [f"{title}: {result['msg']}" for title, result in ran] or ["No part is set, so nothing was looked at."]
    for title, result in ran:
        nodes_by_reason: dict[str, list[str]] = {}
        for entry in result["pending"]:
            nodes_by_reason.setdefault(entry["reason"], []).append(entry["node"])
        lines += [f"{title}, pending on {some(nodes)}: {reason}" for reason, nodes in nodes_by_reason.items()]
    return lines, {
        "reachable": all(result.get("reachable", True) for _, result in ran),
        "changed": list(dict.fromkeys(title for title, result in ran if result["changed"])),
        "changes": sum(len(result["changes"]) for _, result in ran),
        "pending": sorted({entry["node"] for _, result in ran for entry in result["pending"]}),
    }
