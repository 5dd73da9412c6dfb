"""What the parts of a node's plan share."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..._checks import Check
from ..._engine.plan import Plan
from ..._formats import goyaml
from ..._formats.values import some
from ..._formats.versions import Version
from ..._installed.kubeadm import GROUP, Document
from ..._records import record, secret_record
from .host import Host
from .merging import Fields, Merged, Path, merge
from .options import RolloutOptions
from .record import Record

API_VERSION = f"{GROUP}/v1beta4"
_REMOVE = "`node_rollout_hand_edits: remove`"


@record
class Renderings:
    """What the node's kubeadm makes of no configuration, and of the stored one."""

    defaults: Fields
    wanted: Fields
    # For an upgrade whose kubeadm is not installed yet: `wanted` at the version that runs.
    present: Fields | None = None


@secret_record
class Subject:
    host: Host
    options: RolloutOptions
    record: Record
    plan: Plan

    def configuration(self, cluster: Document, *more: Document, is_patched: bool = True) -> str:
        """Without a name and an address, kubeadm would guess them."""
        api_version = cluster.get("apiVersion", API_VERSION)
        # A worker has no API server, but kubeadm wants an address for one.
        address, port = self.host.endpoint if self.host.is_control_plane else ("192.0.2.1", 6443)
        own: Document = {
            "apiVersion": api_version,
            "kind": "InitConfiguration",
            "nodeRegistration": {"name": self.host.name, "criSocket": self.host.runtime_socket or ""},
            "localAPIEndpoint": {"advertiseAddress": address, "bindPort": port},
        }
        if is_patched and self.record.patches:
            own["patches"] = {"directory": self.record.patches}
        documents = [own, {**cluster, "apiVersion": api_version, "kind": "ClusterConfiguration"}, *more]
        return "---\n".join(map(goyaml.dump, documents))

    def lacks_kubeadm_of(self, target: Version | None) -> bool:
        return target is not None and self.host.kubeadm != target

    def merged(
        self, program: str, live: Fields, made: Renderings, is_upgrade: bool, spell: Callable[[Path], str] = ".".join
    ) -> Merged:
        keeps = self.options.hand_edits == "keep"
        recorded = self.record.fields(program, is_upgrade and made.present is None)
        first = last = merge(live, made.present or made.wanted, made.defaults, recorded, keeps)
        if made.present:
            last = merge(live, made.wanted, made.defaults, first.unedited, keeps)
        self.record.note_fields(program, made.wanted, first.unedited)

        def listed(paths: Sequence[Path]) -> str:
            return f"{some(dict.fromkeys(map(spell, paths)), 12)} of {program}"

        if first.conflicts or last.conflicts:
            self.plan.refuse(
                Check.HAND_EDIT,
                f"{listed(first.conflicts + last.conflicts)} was edited on the node, and that edit would be lost.",
                "Store the node's value, or put it into a kubeadm patch.",
            )
        if first.doubts:
            self.plan.caution(
                Check.HAND_EDIT,
                f"The stored value replaces {listed(first.doubts)}, which a hand edit or a kubeadm patch may have set.",
                "Read the diff. Name the folder of this node's patches in `node_rollout_patches`.",
            )
        if last.kept:
            self.plan.advise(
                Check.HAND_EDIT,
                f"The node keeps its own {listed(last.kept)}, which is not stored.",
                f"Store it, or name its patch's folder in `node_rollout_patches`. To drop it, set {_REMOVE}.",
            )
        return last
