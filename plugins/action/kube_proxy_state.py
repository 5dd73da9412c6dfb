from __future__ import annotations

from ..modules.kube_proxy_state import MODULE
from ..plugin_utils._action import ClusterAction


class ActionModule(ClusterAction):
    module = MODULE
