"""The options of etcd_member."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from ..._declaration import option
from ..._etcd.options import EtcdOptions
from ..._records import secret_record

MemberState = Literal["absent", "leader", "follower", "pruned"]
SELECTORS = ("name", "id", "peer_url")


@secret_record
class MemberOptions(EtcdOptions):
    state: MemberState = option("str", choices=MemberState, required=True)
    name: str | None = option("str")
    id: Any = option("raw")
    peer_url: str | None = option("str")
    keep: list[str] | None = option("list", elements="str")

    constraints: ClassVar = {"mutually_exclusive": [SELECTORS]}
