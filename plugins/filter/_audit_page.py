# Copyright (c) the postboot.k8s authors
# GNU General Public License v3.0 or later (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _audit_page
short_description: Show a report of the role audit as one page (private)
version_added: 1.0.0
author: postboot.k8s authors (@postboot)
description: Only for the role audit. It may change in any release.
options:
  _input:
    description: The text of report.json.
    type: str
    required: true
"""

EXAMPLES = r"""
page: "{{ report | to_json | postboot.k8s._audit_page }}"
"""

RETURN = r"""
_value:
  description: What report.html holds.
  type: str
"""

import json
from typing import Any

from ..plugin_utils._audit.page import render


def audit_page(report: str) -> str:
    return render(json.loads(report))


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_audit_page": audit_page}
