"""The options of node_drain."""

from __future__ import annotations

from typing import Literal

from ..._declaration import option
from ..._options import CommonOptions
from ..._records import secret_record

State = Literal["drained", "released"]


@secret_record
class DrainOptions(CommonOptions):
    name: str = option("str", required=True)
    state: State = option("str", choices=State, default="drained")
    force: bool = option("bool", default=False)
    delete_emptydir_data: bool = option("bool", default=False)
    holder: str = option("str", default="node_drain")
