# Copyright (c) the postboot.k8s authors
# GNU General Public License v3.0 or later (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _audit_report
short_description: Make the report of the role audit (private)
version_added: 1.0.0
author: postboot.k8s authors (@postboot)
description: Only for the role audit. It may change in any release.
options:
  _input:
    description: By cluster, the result of M(postboot.k8s.cluster_info), or null for a host that never ran it.
    type: dict
    required: true
  reports:
    description: By where it came from, the JSON text of each report to merge in.
    type: dict
"""

EXAMPLES = r"""
report: "{{ {'shop': result} | postboot.k8s._audit_report }}"
"""

RETURN = r"""
_value:
  description: What report.json holds.
  type: dict
"""

import json
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._errors import InputError
from ..plugin_utils._audit.report import Report, assemble, entries_in, entry_of


def audit_report(results: Mapping[str, Any], reports: Mapping[str, str] | None = None) -> Report:
    now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    entries = [entry_of(name, result, now) for name, result in json.loads(json.dumps(results)).items()]
    try:
        entries += [entry for source, text in (reports or {}).items() for entry in entries_in(text, source)]
    except InputError as error:
        raise AnsibleFilterError(str(error)) from None
    return assemble(entries, now)


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_audit_report": audit_report}
