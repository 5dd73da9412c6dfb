"""The options of kubelet_config."""

from __future__ import annotations

from typing import Any

from ..._declaration import option
from ..._options import CommonOptions, version_option
from ..._records import secret_record


@secret_record
class KubeletOptions(CommonOptions):
    kubernetes_version: Any = version_option()
    config: dict[str, Any] | None = option("dict")
    max_checked_nodes: int = option("int", default=20)
