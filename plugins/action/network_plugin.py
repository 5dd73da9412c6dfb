from __future__ import annotations

from ..modules.network_plugin import MODULE
from ..plugin_utils._manifest_action import ManifestAction


class ActionModule(ManifestAction):
    module = MODULE
