"""The options of network_plugin."""

from __future__ import annotations

from typing import Any, Literal

from ..._declaration import option
from ..._options import Presence, version_option
from ..._records import secret_record
from ..._sources.options import ManifestOptions

PluginName = Literal["calico", "cilium", "flannel", "custom", "none"]
Manager = Literal["postboot", "helm", "operator"]


@secret_record
class NetworkOptions(ManifestOptions):
    name: PluginName = option("str", choices=PluginName, required=True)
    state: Presence = option("str", choices=Presence, default="present")
    managed_by: Manager = option("str", choices=Manager, default="postboot")
    release_name: str | None = option("str")
    release_namespace: str | None = option("str")
    version: Any = version_option()
    pod_cidr: list[str] | None = option("list", elements="str")
    interface: str | None = option("str")
    mtu: int | None = option("int")
    encapsulation: str | None = option("str")
    kube_proxy_replacement: bool | None = option("bool")
    api_server: str | None = option("str")
    helm_values: dict[str, Any] | None = option("dict")
