"""The options of cluster_info."""

from __future__ import annotations

from typing import Any, Literal

from ..._declaration import option
from ..._etcd.options import EtcdOptions
from ..._options import version_option
from ..._records import secret_record

Topic = Literal["control_plane", "addons", "certificates", "findings", "kubelets", "node_certificates"]
# The other topics need more than the permission to read.
_READ_ONLY: list[Topic] = ["control_plane", "addons", "certificates", "findings"]


@secret_record
class InfoOptions(EtcdOptions):
    gather: list[Topic] = option("list", elements="str", choices=Topic, default=_READ_ONLY)
    target_version: Any = version_option()
    ignore_findings: list[str] = option("list", elements="str", default=[])
    certificate_warning_days: int = option("int", default=30)
    max_checked_nodes: int = option("int", default=100)
