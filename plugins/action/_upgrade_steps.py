from __future__ import annotations

from ..modules._upgrade_steps import MODULE
from ..plugin_utils._action import ClusterAction


class ActionModule(ClusterAction):
    module = MODULE
