"""The options of the role upgrade."""

from __future__ import annotations

from typing import Any, Literal

from ..._declaration import option
from ..._options import CommonOptions, version_option
from ..._records import secret_record
from ..eks.options import EksCluster

UpgradePhase = Literal["prepare", "finish"]
Skippable = Literal["kube_proxy", "coredns"]


@secret_record
class UpgradeOptions(CommonOptions):
    kubernetes_version: Any = version_option(required=True)
    phase: UpgradePhase = option("str", choices=UpgradePhase, required=True)
    skip: list[Skippable] = option("list", elements="str", choices=Skippable, default=[])
    image_repository: str | None = option("str")
    coredns_version: Any = version_option()
    kubeadm: dict[str, Any] | None = option("dict")
    eks: EksCluster | None = option("dict", of=EksCluster)
