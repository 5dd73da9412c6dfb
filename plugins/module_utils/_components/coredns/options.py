"""The options of coredns."""

from __future__ import annotations

from typing import Any, ClassVar

from ..._declaration import option
from ..._options import CommonOptions, Presence, version_option
from ..._records import secret_record


@secret_record
class CoreDnsOptions(CommonOptions):
    state: Presence | None = option("str", choices=Presence)
    version: Any = version_option()
    image_repository: str | None = option("str")
    image: str | None = option("str")
    replicas: int | None = option("int")
    resources: dict[str, Any] | None = option("dict")
    corefile: str | None = option("str")
    stub_domains: dict[str, Any] | None = option("dict")
    cluster_ip: str | None = option("str")
    patches: list[dict[str, Any]] | None = option("list", elements="dict")

    unlogged = ("patches",)
    constraints: ClassVar = {"mutually_exclusive": [("image", "version"), ("image", "image_repository")]}
