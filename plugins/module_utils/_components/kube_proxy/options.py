"""The options of kube_proxy_state."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from ..._declaration import option
from ..._options import CommonOptions, Presence, version_option
from ..._records import secret_record

Mode = Literal["iptables", "ipvs", "nftables", ""]


@secret_record
class KubeProxyOptions(CommonOptions):
    state: Presence | None = option("str", choices=Presence)
    version: Any = version_option()
    image_repository: str | None = option("str")
    image: str | None = option("str")
    mode: Mode | None = option("str", choices=Mode)
    config: dict[str, Any] | None = option("dict")
    api_server: str | None = option("str")
    patches: list[dict[str, Any]] | None = option("list", elements="dict")

    unlogged = ("patches",)
    constraints: ClassVar = {"mutually_exclusive": [("image", "version"), ("image", "image_repository")]}
