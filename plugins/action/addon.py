from __future__ import annotations

from ..modules.addon import MODULE
from ..plugin_utils._manifest_action import ManifestAction


class ActionModule(ManifestAction):
    module = MODULE
