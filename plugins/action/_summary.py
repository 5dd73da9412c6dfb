from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._runner import Result
from ..plugin_utils._action import plain
from ..plugin_utils._steps import summary


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        variables, role = task_vars or {}, self._task.args["role"]
        super().run(tmp, variables)
        lines, stats = plain(summary(variables, role))
        data = {f"postboot_{role}": {variables["inventory_hostname"]: stats}}
        return {"changed": False, "lines": lines, "ansible_stats": {"data": data, "per_host": False, "aggregate": True}}
