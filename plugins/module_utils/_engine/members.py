"""Plans the server-side apply of one object of a set."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from .._errors import ClusterError, InputError
from .._formats.merge import dig, digest
from .._formats.releases import Capability
from .._kube.cluster import Cluster
from .._kube.objects import Object, annotations_of, labels_of, ref_of
from . import fields, marks
from .ceded import Pointer, ceding, drops_conversion_webhook, filled_by_controllers, with_last_replicas
from .drift import Addition, additions, editors
from .field_trees import Tree
from .items import replaced_items
from .ordering import stage_of
from .sharing import as_share
from .spelling import spelled_out
from .steps import Write
from .tenure import Tenure, keys_of, spared_at_adoption, tenure_for

# Release 1.0 wrote none of these.
_NEWER_MARKS = (marks.TENURE, marks.MEMBER, marks.KEYS, marks.DISPLACED, marks.VAULTED)


@dataclass
class Member:
    cluster: Cluster
    # With our marks.
    manifest: Object
    # A CRD may be only its metadata.
    live: Object | None
    # The set's record.
    record: Object | None
    is_release: bool
    ignored: Sequence[Pointer]
    # Fields that must go even if someone else set them.
    removed: list[fields.Path] = field(default_factory=list)
    # Its autoscaler is in the set, and may not exist yet.
    is_scaled: bool = False

    def __post_init__(self) -> None:
        self.ref = ref_of(self.manifest)
        if self.live and "deletionTimestamp" in self.live["metadata"]:
            raise ClusterError(
                f"{self.ref} is being deleted. Run again when it is gone; its finalizers say what holds it."
            )
        is_plain = annotations_of(self.live).get(marks.TENURE) != Tenure.SHARED.value and not self.ignored
        if self.live and not is_plain:
            self.live = self.cluster.get(self.ref)
        self._body = self.manifest
        self._left_out: list[fields.Path] = []
        if self.live:
            ceded = [*self.ignored, *filled_by_controllers(self.cluster, self.manifest, self.live)]
            if ceded:
                self._body, self._left_out = ceding(self.manifest, self.live, ceded)
            self._body = with_last_replicas(self.cluster, self._body, self.live, self.is_scaled)
        self.tenure = tenure_for(self._body, self.live, self.record, self.is_release)

    def drift(self) -> list[Addition]:
        """At adoption it is not clear yet which of kubectl's fields will stay."""
        is_member = marks.APPLIED_DIGEST in annotations_of(self.live)
        if self.live is None or self.tenure is Tenure.SHARED or not is_member or not editors(self.live):
            return []
        takeover = self._takeover(self.live)
        live = (
            {**self.live, "metadata": {**self.live["metadata"], "managedFields": takeover}} if takeover else self.live
        )
        return additions(self.manifest, live, self.ignored)

    def is_settled(self) -> bool:
        if self.live is None or (self.removed and fields.takeover(self.live, self.removed, adopts=False)):
            return False
        # An object of release 1.0 gets the newer marks with its next change.
        return fields.is_settled(self._marked(self.live, only=annotations_of(self.live)), self.live)

    def write(self) -> Write:
        live = self.live and self.cluster.get(self.ref)
        # An old server's own storage code for Services answers such a demand with a 500.
        is_service = (self.ref.group, self.ref.kind) == ("", "Service")
        can_insist = not is_service or Capability.GENERIC_SERVICE_STORAGE.is_in(self.cluster.version)
        takeover = self._takeover(live) if live else None
        batch = f"apply {stage_of(self.ref)}"
        return Write("apply", self.ref, live, self._marked(live), batch, takeover, can_insist_on_absence=can_insist)

    def _takeover(self, live: Object) -> list[Object] | None:
        is_same_source = (
            annotations_of(live).get(marks.APPLIED_DIGEST) == annotations_of(self._body)[marks.APPLIED_DIGEST]
        )
        # In a restored copy, the same manifest shows exactly which fields are ours.
        adopts = self.tenure is not Tenure.SHARED and not is_same_source
        spared = [*self._left_out, *spared_at_adoption(self._body, live)] if self._inherits(live) else []
        removed = list(self.removed)
        clashing = self._clashing_defaults(live)
        if self.tenure is not Tenure.SHARED:
            removed += replaced_items(self._body, live)
            if drops_conversion_webhook(self._body, live):
                removed.append(("spec", "conversion", "webhook"))
                clashing = {"f:spec": {"f:conversion": {".": {}, "f:webhook": {".": {}}}}}
        return fields.takeover(live, removed, spared, adopts, clashing)

    def _clashing_defaults(self, live: Object) -> Tree:
        """The server keeps the settings that it gave a rolling update, and then refuses them beside `Recreate`."""
        recreates = self.ref.group == "apps" and dig(self._body, "spec", "strategy", "type") == "Recreate"
        if not recreates or not dig(live, "spec", "strategy", "rollingUpdate"):
            return {}
        return {"f:spec": {"f:strategy": {"f:rollingUpdate": {".": {}, "f:maxSurge": {}, "f:maxUnavailable": {}}}}}

    def _inherits(self, live: Object) -> bool:
        return marks.APPLIED_DIGEST not in annotations_of(live) or not any(map(fields.is_ours, fields.entries_of(live)))

    def _marked(self, live: Object | None, only: dict[str, str] | None = None) -> Object:
        body = self._body
        newer = {marks.TENURE: self.tenure.value, marks.MEMBER: marks.place_of(body)}
        if live and self.tenure is Tenure.SHARED:
            body, newer[marks.DISPLACED] = as_share(body, live)
        elif keys := keys_of(self.manifest):
            # It is no reason for a write by itself.
            newer[marks.KEYS] = (only or {}).get(marks.KEYS) or json.dumps(keys, separators=(",", ":"))
        annotations = {**annotations_of(body), **newer}
        if only is not None:
            annotations = {key: value for key, value in annotations.items() if key in only or key not in _NEWER_MARKS}
        return {**body, "metadata": {**body["metadata"], "annotations": annotations}}


def with_marks(obj: Object, applyset: str) -> Object:
    member = {key: value for key, value in spelled_out(obj).items() if key != "status"}
    if obj["kind"] == "Secret" and obj["apiVersion"] == "v1":
        member = _with_encoded_data(member)
    if obj.get("aggregationRule"):
        # Its controller writes the rules.
        member.pop("rules", None)
    # A manifest may be an export of our own object.
    unsaid = (marks.APPLIED_DIGEST, *_NEWER_MARKS)
    annotations = {key: value for key, value in annotations_of(obj).items() if key not in unsaid}
    member["metadata"] = {
        **obj["metadata"],
        "labels": {**labels_of(obj), marks.PART_OF: applyset},
        "annotations": annotations,
    }
    annotations[marks.APPLIED_DIGEST] = digest(member)
    if marks.VAULTED in annotations_of(obj):
        annotations[marks.VAULTED] = "true"
    return member


def _with_encoded_data(secret: Object) -> Object:
    """The server does not track who owns `stringData`, and its own complaint would quote the value."""
    data = secret.get("data") or {}
    plain = secret.pop("stringData", None) or {}
    if not all(isinstance(part, dict) and all(isinstance(v, str) for v in part.values()) for part in (data, plain)):
        raise InputError(f"{ref_of(secret)} has a value that is not text. Quote its numbers and booleans.")
    data = {**data, **{key: base64.b64encode(value.encode()).decode() for key, value in plain.items()}}
    return {**secret, "data": data} if data else secret
