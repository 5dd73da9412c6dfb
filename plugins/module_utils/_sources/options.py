"""The options that say where manifests come from, and how they are applied."""

from __future__ import annotations

from typing import Any, Literal

from .._declaration import option
from .._options import CommonOptions
from .._records import record, secret_record

ForeignFields = Literal["keep", "remove"]


@record
class IgnoredFields:
    target: dict[str, Any] = option("dict", required=True)
    paths: list[str] = option("list", elements="str", required=True)


@secret_record
class GitSource:
    repo: str = option("str", required=True)
    ref: str = option("str", default="HEAD")
    path: str = option("str", default=".")


@secret_record
class DownloadOptions(CommonOptions):
    src: Any = option("raw")
    remote_src: bool = option("bool", default=False)
    checksum: list[str] | None = option("list", elements="str")
    mirror: str | None = option("str")
    cache_dir: str | None = option("path")
    image_registry: str | None = option("str")
    prune: bool = option("bool", default=True)
    prune_data: bool = option("bool", default=False)
    patches: list[Any] | None = option("list", elements="raw")
    ignore_fields: list[IgnoredFields] | None = option("list", of=IgnoredFields)
    foreign_fields: ForeignFields = option("str", choices=ForeignFields, default="keep")
    # From the action plugin: the files of each `src` that is a path on the controller.
    _files: dict[str, Any] | None = option("dict")

    unlogged = ("definition", "helm_values", "patches")


@secret_record
class ManifestOptions(DownloadOptions):
    git: GitSource | None = option("dict", of=GitSource)
    definition: Any = option("raw")
