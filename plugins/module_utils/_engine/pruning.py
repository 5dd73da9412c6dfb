"""Plans the end of objects that a set no longer holds. We delete only what is wholly ours, and never data."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from .._checks import Check, Problem, Strength
from .._errors import ApiError
from .._formats.values import some
from .._kube.cluster import Cluster
from .._kube.objects import Object, Ref, annotations_of, ref_of
from .._records import record
from .kinds import defined_by
from .marks import APPLIED_DIGEST, PART_OF
from .occupancy import occupants
from .ordering import WORKLOADS, is_built_in, stage_of
from .plan import Plan
from .retention import foreign_keys, retained
from .sharing import irreversible, release, withdrawal
from .steps import Phase, Watch, Write
from .tenure import Tenure, may_be_copy, tenure_of
from .webhooks import WEBHOOK_KINDS, offer_bypass

_PERMANENT_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")
# The control plane removes these, whatever a set takes away.
_KUBERNETES_FINALIZERS = (
    *("kubernetes.io/pvc-protection", "kubernetes.io/pv-protection", "customresourcecleanup.apiextensions.k8s.io"),
    *("batch.kubernetes.io/job-tracking", "foregroundDeletion", "orphan"),
)


def is_crd(obj: Object) -> bool:
    return bool(obj["kind"] == "CustomResourceDefinition")


def _finalizers(obj: Object | None) -> list[str]:
    listed = obj["metadata"].get("finalizers") or () if obj else ()
    return [name for name in listed if name not in _KUBERNETES_FINALIZERS]


@record
class AwaitFinalizers(Watch):
    targets: tuple[Ref, ...]
    is_barrier: bool

    def state(self, cluster: Cluster) -> str | None:
        left = ((target, cluster.client.get(target, metadata_only=True)) for target in self.targets)
        held = [f"{target} (by {', '.join(_finalizers(obj))})" for target, obj in left if _finalizers(obj)]
        return f"a finalizer holds up the deletion of {some(held, 3)}" if held else None


@dataclass
class Pruner:
    cluster: Cluster
    plan: Plan
    # The set's record.
    record: Object | None
    is_release: bool = False
    # The tenures of claims and volumes that may be deleted.
    expendable_data: Collection[Tenure] = ()
    # Whether a ConfigMap or Secret goes with the keys that others have put into it.
    removes_foreign_keys: bool = False
    # None where the whole set goes.
    staying: Collection[Ref] | None = None
    successor: Callable[[Object], str | None] = lambda obj: None
    # Stale, and still members.
    kept: list[Ref] = field(default_factory=list)

    def prune(self, objects: Iterable[Object], after: Collection[Ref] = ()) -> None:
        """Nothing goes before the workloads in `after` have rolled out."""
        stale = {ref_of(obj): (is_crd(obj) and self.cluster.get(ref_of(obj))) or obj for obj in objects}
        ending = {target: obj for target, obj in stale.items() if "deletionTimestamp" in obj["metadata"]}
        edits, doomed = self._sort_out({target: obj for target, obj in stale.items() if target not in ending})
        if after and (edits or doomed):
            self.plan.hold_until_rolled_out(Phase.CLEAN_UP, *after)
        self.plan.add(Phase.CLEAN_UP, *edits)
        self._delete({**doomed, **ending})

    def _tenure(self, obj: Object) -> Tenure:
        """What was never a member is here because the task has recognised it as a part of what it removes."""
        if APPLIED_DIGEST not in annotations_of(obj):
            return Tenure.ADOPTED
        return Tenure.SHARED if may_be_copy(obj) else tenure_of(obj, self.record, self.is_release)

    def _sort_out(self, stale: Mapping[Ref, Object]) -> tuple[list[Write], dict[Ref, Object]]:
        edits = [self._withdraw(obj) for obj in stale.values() if self._tenure(obj) is Tenure.SHARED]
        whole = {target: obj for target, obj in stale.items() if self._tenure(obj) is not Tenure.SHARED}
        kept = retained(self.cluster, whole, lambda obj: self._tenure(obj) in self.expendable_data, self.successor)
        doomed = {}
        for target, obj in whole.items():
            keys = [] if self.removes_foreign_keys else foreign_keys(obj)
            if target in kept and kept[target].stays_in_set and self.staying is not None:
                self.plan.check(Check.DATA_KEPT, [kept[target].problem], Strength.ADVICE)
                self.kept.append(target)
            elif target in kept:
                remedy = "If it should go, delete it with kubectl."
                self.plan.advise(Check.DATA_KEPT, kept[target].problem.message, remedy)
                edits += [release(obj)] if APPLIED_DIGEST in annotations_of(obj) else []
            elif keys:
                message = f"{target} stays with the keys that others have set ({some(keys)}), and leaves the set."
                self.plan.advise(Check.DATA_KEPT, message, "If it should go, delete it with kubectl.")
                edits.append(withdrawal(obj))
            else:
                doomed[target] = obj
        return edits, doomed

    def _withdraw(self, shared: Object) -> Write:
        target = ref_of(shared)
        self.plan.notes.append(f"{target} is not wholly ours, so only our fields go.")
        if staying := irreversible(shared):
            self.plan.warnings.append(
                f"{target} keeps our values at {some(staying, 3)}, because what was there before is not known. "
                "If they should go, change them with kubectl."
            )
        return withdrawal(shared)

    def _delete(self, doomed: Mapping[Ref, Object]) -> None:
        """Webhooks go first. Then what a controller must clean up after, while that controller still runs."""
        first = [target for target in doomed if stage_of(target) > WORKLOADS]
        finalized = [target for target, obj in doomed.items() if _finalizers(obj) and _goes_before_workloads(target)]
        resources = [target for target in doomed if not is_built_in(target.group) and target not in finalized]
        rest = [target for target in doomed if target not in {*first, *finalized, *resources}]
        self._delete_in_stages(first, doomed)
        self._delete_in_stages([*finalized, *resources], doomed)
        if finalized:
            self.plan.add(Phase.CLEAN_UP, AwaitFinalizers(tuple(finalized), is_barrier=bool(rest)))
        self._delete_in_stages(rest, doomed)

    def _delete_in_stages(self, targets: Iterable[Ref], doomed: Mapping[Ref, Object]) -> None:
        leaving = frozenset(doomed)
        for target in sorted(targets, key=lambda target: (-stage_of(target), str(target))):
            obj = doomed[target]
            batch = f"prune {stage_of(target)}"
            if "deletionTimestamp" in obj["metadata"]:
                continue
            if target.kind == "Namespace":
                self._delete_namespace(obj, batch, leaving)
            elif is_crd(obj):
                problem = self._instances(obj, leaving)
                self.plan.check(Check.CRD_IN_USE, filter(None, [problem]))
                # With a problem, the delete goes ahead only where the user has chosen to ignore it.
                self.plan.delete(obj, batch=batch, may_hold=None if problem else leaving)
            else:
                self.plan.delete(obj, batch=batch)
            if target.kind in WEBHOOK_KINDS:
                offer_bypass(self.plan, obj, None)

    def _delete_namespace(self, namespace: Object, batch: str, leaving: frozenset[Ref]) -> None:
        target = ref_of(namespace)
        reason = self._reason_to_keep(namespace, leaving)
        if reason is None:
            self.plan.delete(namespace, batch=batch, may_hold=leaving)
        elif any(kept.namespace == target.name for kept in self.kept):
            self.kept.append(target)
        else:
            self.plan.warnings.append(f"{target} is kept, and no longer managed: {reason}")
            self.plan.add(Phase.CLEAN_UP, release(namespace))

    def _reason_to_keep(self, namespace: Object, leaving: Collection[Ref]) -> str | None:
        name = namespace["metadata"]["name"]
        if name in _PERMANENT_NAMESPACES or any(
            target.namespace == name for target in [*(self.staying or ()), *self.kept]
        ):
            return "it is still in use."
        try:
            others = occupants(self.cluster, namespace, leaving)
        except ApiError as error:
            # An aggregated API that is down answers 503 for as long as its pods are. Other faults fail the task.
            if error.status not in (403, 503):
                raise
            return f"what it holds was not checked. {error}"
        return f"it holds {some(others, 3)}." if others else None

    def _instances(self, crd: Object, leaving: Collection[Ref]) -> Problem | None:
        """Unlike other checks, this one does not let a denied read pass with a warning: data is at stake."""
        remedy = f"Delete them first. To keep the CRD, set `prune: false`, or remove its label {PART_OF}."
        if not defined_by([crd]):
            return Problem(f"{ref_of(crd)} serves no version, so its objects cannot be counted.", remedy)
        try:
            others = occupants(self.cluster, crd, leaving)
        except ApiError as error:
            return Problem(f"Whether {ref_of(crd)} has objects was not checked.", str(error))
        return Problem(f"Deleting {ref_of(crd)} would delete {some(others, 3)}.", remedy) if others else None


def _goes_before_workloads(target: Ref) -> bool:
    """A claim waits for its pods, and a Namespace or a CRD for what it holds."""
    holders = ("Namespace", "CustomResourceDefinition", "PersistentVolumeClaim", "PersistentVolume")
    return target.kind not in holders and stage_of(target) <= WORKLOADS
