"""The options of the role export's module."""

from __future__ import annotations

from ..._declaration import option
from ..._options import CommonOptions
from ..._records import secret_record


@secret_record
class ExportOptions(CommonOptions):
    mirror: str | None = option("str")
