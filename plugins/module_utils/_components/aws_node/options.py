"""The options of aws_node_cni."""

from __future__ import annotations

from typing import Any, ClassVar

from ..._declaration import option
from ..._options import Presence, version_option
from ..._records import secret_record
from ..._sources.options import DownloadOptions


@secret_record
class EniConfig:
    name: str = option("str", required=True, aliases=["availability_zone"])
    subnet: str = option("str", required=True)
    security_groups: list[str] | None = option("list", elements="str")


@secret_record
class AwsNodeOptions(DownloadOptions):
    state: Presence = option("str", choices=Presence, default="present")
    eni_configs: list[EniConfig] | None = option("list", of=EniConfig)
    security_groups: list[str] | None = option("list", elements="str")
    cluster_name: str = option("str", default="default")
    eni_config_label: str | None = option("str")
    prefix_delegation: bool | None = option("bool")
    env: dict[str, Any] | None = option("dict")
    version: Any = version_option()

    constraints: ClassVar = {"required_by": {"security_groups": ["eni_configs"]}}
