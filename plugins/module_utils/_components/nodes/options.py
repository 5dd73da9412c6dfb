"""The variables of the role node_rollout, without its prefix."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from ..._declaration import option
from ..._errors import InputError
from ..._formats.versions import Version, parse_kubernetes_version
from ..._options import CommonOptions, version_option
from ..._records import record, secret_record

DrainPolicy = Literal["auto", "always", "never"]
HandEdits = Literal["keep", "remove"]
ProxyMode = Literal["iptables", "ipvs", "nftables"]


@secret_record
class PlacedFile:
    dest: str = option("str", required=True)
    # The action plugin has read `src`, and gives each content in base64.
    content: str = option("str", required=True)
    mode: int | None = option("int")
    is_vaulted: bool = option("bool", default=False)


@record
class DrainSettings:
    force: bool = option("bool", default=False)
    delete_emptydir_data: bool = option("bool", default=False)


@secret_record
class RolloutOptions(CommonOptions):
    files: list[PlacedFile] = option("list", of=PlacedFile, default=[])
    patches: str | None = option("str")
    hand_edits: HandEdits = option("str", choices=HandEdits, default="keep")
    renew_within_days: int | None = option("int")
    version: Any = version_option()
    install_tasks: str | None = option("str")
    proxy_mode: ProxyMode | None = option("str", choices=ProxyMode)
    drain: DrainPolicy = option("str", choices=DrainPolicy, default="auto")
    drain_options: DrainSettings = option("dict", of=DrainSettings, apply_defaults=True)
    workers_at_once: int = option("int", default=1)

    unlogged: ClassVar = ("files",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.workers_at_once < 1:
            raise InputError("`node_rollout_workers_at_once` must be 1 or more.")
        if (self.renew_within_days or 0) < 0:
            raise InputError("`node_rollout_renew_within_days` must be 0 or more.")
        if self.patches and not self.patches.startswith("/"):
            raise InputError("`node_rollout_patches` must be the absolute path of a folder on the node.")
        if self.hand_edits == "remove" and self.patches is None:
            raise InputError(
                "`node_rollout_hand_edits: remove` would remove the work of kubeadm patches too. Name their folder in "
                '`node_rollout_patches`, or set that to "" if there are none.'
            )

    @property
    def target(self) -> Version | None:
        if self.version in (None, ""):
            return None
        return parse_kubernetes_version(self.version, "`node_rollout_version`")
