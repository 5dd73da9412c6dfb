"""The options that choose who manages an add-on, and that find the cluster in AWS."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any, Literal

from ..._declaration import option
from ..._errors import InputError
from ..._formats.merge import dig
from ..._options import CommonOptions
from ..._records import secret_record
from ..aws_node.options import AwsNodeOptions
from ..coredns.options import CoreDnsOptions
from ..kube_proxy.options import KubeProxyOptions

Manager = Literal["postboot", "eks"]


@secret_record
class EksCluster:
    cluster: str = option("str", required=True)
    region: str | None = option("str")
    profile: str | None = option("str")
    endpoint_url: str | None = option("str")


@secret_record
class OwnerOptions(CommonOptions):
    managed_by: Manager = option("str", choices=Manager, default="postboot")
    eks: EksCluster | None = option("dict", of=EksCluster)
    configuration_values: dict[str, Any] | None = option("dict")
    # For the role upgrade, which plans ahead: the Kubernetes release whose builds count, such as 1.35.
    _kubernetes: str | None = option("str")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.managed_by == "eks" and not (self.eks and self.eks.cluster.strip()):
            raise InputError("`managed_by: eks` needs the cluster's name in AWS. Give `eks: {cluster: NAME}`.")
        for name in ("eks", "configuration_values"):
            if self.managed_by != "eks" and getattr(self, name):
                raise InputError(f"`{name}` is used only with `managed_by: eks`. Add that, or leave `{name}` out.")

    def check_expressible(self, expressible: Collection[str], covered: Mapping[str, str]) -> None:
        """A list of what works, so that an option that a module gains later is never dropped in silence.

        `covered` names the option for each key of the add-on's configuration that has one. Only options are checked.
        """
        if self.managed_by != "eks" or getattr(self, "state", None) == "absent":
            return
        allowed = {"state", "version", *expressible, *(entry.name for entry in fields(OwnerOptions))}
        for entry in fields(self):
            is_given = getattr(self, entry.name) != entry.metadata["spec"].get("default")
            if is_given and entry.name not in allowed and not entry.name.startswith("_"):
                raise InputError(
                    f"With `managed_by: eks`, the option `{entry.name}` cannot be used. Leave it out. "
                    "`configuration_values` takes the add-on's own settings."
                )
        for path, name in covered.items():
            *parents, key = path.split(".")
            holder = dig(self.configuration_values, *parents)
            if isinstance(holder, dict) and key in holder:
                raise InputError(f"Set `configuration_values.{path}` with the option `{name}`, which checks it.")


@secret_record
class OwnedAwsNodeOptions(OwnerOptions, AwsNodeOptions):
    def __post_init__(self) -> None:
        super().__post_init__()
        eni_options = ("eni_configs", "security_groups", "cluster_name", "eni_config_label")
        # A mirror and a cache only say how to download, and may be the defaults of a whole play.
        expressible = (*eni_options, "prefix_delegation", "env", "mirror", "cache_dir")
        self.check_expressible(expressible, {"env": "env", "init.env": "env"})


@secret_record
class OwnedKubeProxyOptions(OwnerOptions, KubeProxyOptions):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_expressible(("mode", "config"), {"mode": "mode", "ipvs": "config"})


@secret_record
class OwnedCoreDnsOptions(OwnerOptions, CoreDnsOptions):
    def __post_init__(self) -> None:
        super().__post_init__()
        expressible = ("replicas", "resources", "corefile", "stub_domains")
        # A null `corefile` is the only way back to the one of EKS.
        is_set = (
            dig(self.configuration_values, "corefile") is not None or self.corefile is not None or self.stub_domains
        )
        corefile = {"corefile": "corefile"} if is_set else {}
        self.check_expressible(expressible, {"replicaCount": "replicas", "resources": "resources", **corefile})
