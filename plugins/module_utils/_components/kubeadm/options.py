"""The options of kubeadm_config."""

from __future__ import annotations

from typing import Any, Literal

from ..._declaration import option
from ..._options import CommonOptions, version_option
from ..._records import secret_record

PathType = Literal["DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"]
Strategy = Literal["merge", "replace"]


@secret_record
class Volume:
    name: str = option("str", required=True)
    host_path: str = option("str", required=True, aliases=["hostPath"])
    mount_path: str = option("str", required=True, aliases=["mountPath"])
    read_only: bool | None = option("bool", aliases=["readOnly"])
    path_type: PathType | None = option("str", aliases=["pathType"], choices=PathType)


@secret_record
class Process:
    extra_args: dict[str, Any] | None = option("dict")
    extra_envs: Any = option("raw")


@secret_record
class Component(Process):
    extra_volumes: list[Volume] | None = option("list", of=Volume)


@secret_record
class ApiServer(Component):
    cert_sans: list[str] | None = option("list", elements="str")


@secret_record
class ImageChoice:
    image_repository: str | None = option("str")
    image_tag: Any = version_option()


@secret_record
class Etcd(Process, ImageChoice):
    pass


@secret_record
class KubeadmOptions(CommonOptions):
    kubernetes_version: Any = version_option()
    image_repository: str | None = option("str")
    feature_gates: dict[str, Any] | None = option("dict")
    api_server: ApiServer | None = option("dict", of=ApiServer)
    controller_manager: Component | None = option("dict", of=Component)
    scheduler: Component | None = option("dict", of=Component)
    etcd: Etcd | None = option("dict", of=Etcd)
    dns: ImageChoice | None = option("dict", of=ImageChoice)
    config: dict[str, Any] | None = option("dict")
    strategy: Strategy = option("str", choices=Strategy, default="merge")
    remove_api_endpoints: list[str] | None = option("list", elements="str")
