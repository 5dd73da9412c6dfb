# Copyright (c) the postboot.k8s authors
# GNU General Public License v3.0 or later (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _summary
short_description: Private to the roles
version_added: 1.0.0
author: postboot.k8s authors (@postboot)
description:
  - Sums up the registered results of a role's tasks, as C(lines) to show and C(stats) for set_stats.
  - C(planned) is what they would have written in check mode, for the next task.
options:
  _input:
    description: The results by title. Those of skipped tasks are left out.
    type: dict
    required: true
"""

EXAMPLES = r"""
summary: "{{ {'kube_proxy': result} | postboot.k8s._summary }}"
"""

RETURN = r"""
_value:
  description: The summary.
  type: dict
"""

from collections.abc import Mapping
from typing import Any

from ..module_utils._formats.values import some


def summary(registered: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    ran = [
        (title, result)
        for title, outcome in registered.items()
        for result in outcome.get("results", [outcome])
        if "changes" in result
    ]
    pending = sorted({entry["node"] for _, result in ran for entry in result["pending"]})
    lines = [f"{title}: {result['msg']}" for title, result in ran] or ["No part is set, so nothing was looked at."]
    for title, result in ran:
        nodes_by_reason: dict[str, list[str]] = {}
        for entry in result["pending"]:
            nodes_by_reason.setdefault(entry["reason"], []).append(entry["node"])
        lines += [f"{title}, pending on {some(nodes)}: {reason}" for reason, nodes in nodes_by_reason.items()]
    stats = {
        "reachable": all(result.get("reachable", True) for _, result in ran),
        "changed": list(dict.fromkeys(title for title, result in ran if result["changed"])),
        "changes": sum(len(result["changes"]) for _, result in ran),
        "pending": pending,
    }
    return {"lines": lines, "stats": stats, "planned": ran[-1][1].get("_planned", []) if ran else []}


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_summary": summary}
