from __future__ import annotations

from ..modules.aws_node_cni import MODULE
from ..plugin_utils._manifest_action import ManifestAction


class ActionModule(ManifestAction):
    module = MODULE
