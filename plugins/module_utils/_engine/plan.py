"""What a component returns: named phases of steps, and what its checks found."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from .._checks import Check, Problem, Strength, Verdict
from .._errors import Forbidden
from .._formats.merge import clone, same
from .._kube.cluster import Cluster
from .._kube.objects import Object, Ref, ref_of
from .._records import record
from .steps import AwaitRollout, Barrier, Bypass, Phase, Step, Write

# What a node needs before a stored change is in effect there.
NodeAction = Literal["control_plane", "certificates", "kubelet", "proxy_rules", "replace", "wait"]


@record
class Pending:
    node: str
    reason: str
    action: NodeAction


@record
class Event:
    about: Ref
    reason: str
    message: str


@dataclass
class Plan:
    """A plan must follow from the cluster's state alone: after a conflict or a crash, a new one finishes the job."""

    phases: dict[Phase, list[Step]] = field(default_factory=lambda: {phase: [] for phase in Phase})
    verdicts: list[Verdict] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    pending: list[Pending] = field(default_factory=list)
    # Recorded only if the object that they are about did change.
    events: list[Event] = field(default_factory=list)
    # Sentences for `msg`, after the engine's count of changes.
    notes: list[str] = field(default_factory=list)
    # The module's own return values.
    result: dict[str, Any] = field(default_factory=dict)
    # The ids of the ApplySets whose members this plan may change.
    applysets: set[str] = field(default_factory=set)
    bypasses: list[Bypass] = field(default_factory=list)

    @property
    def steps(self) -> list[Step]:
        return [step for steps in self.phases.values() for step in steps]

    @property
    def writes(self) -> list[Write]:
        return [step for step in self.steps if isinstance(step, Write)]

    @property
    def awaited(self) -> list[Ref]:
        return [target for step in self.steps if isinstance(step, AwaitRollout) for target in step.workloads]

    @property
    def has_refusal(self) -> bool:
        return any(verdict.strength is Strength.REFUSAL for verdict in self.verdicts)

    def add(self, phase: Phase, *steps: Step) -> None:
        self.phases[phase] += steps

    def create(self, obj: Object, phase: Phase = Phase.CONFIGURE) -> Object:
        self.add(phase, Write("create", ref_of(obj), None, obj))
        return obj

    def edit(self, live: Object, change: Callable[[Object], object], phase: Phase = Phase.CONFIGURE) -> Object:
        """Lets `change` alter a copy, and plans a write if it did. Edits of one object build on each other."""
        target = ref_of(live)
        before = next((write.after for write in reversed(self.writes) if write.ref == target), None) or live
        after: Object = clone(before)
        change(after)
        self.put(before, after, phase)
        return after

    def put(self, live: Object | None, wanted: Object, phase: Phase = Phase.CONFIGURE) -> None:
        """Creates `wanted`, or makes `live` equal to it. Then `wanted` must be an altered copy of `live`."""
        if live is None:
            self.create(wanted, phase)
        elif not same(live, wanted):
            self.add(phase, Write("update", ref_of(live), live, wanted))

    def delete(
        self,
        live: Object | None,
        phase: Phase = Phase.CLEAN_UP,
        batch: str | None = None,
        may_hold: frozenset[Ref] | None = None,
    ) -> None:
        if live and not live["metadata"].get("deletionTimestamp"):
            self.add(phase, Write("delete", ref_of(live), live, None, batch, may_hold=may_hold))

    def wait_for(self, *workloads: Ref) -> None:
        """The task ends once these have rolled out. Call it on a converged run too: it then costs no request."""
        self.add(Phase.VERIFY, AwaitRollout(workloads))

    def hold_until_rolled_out(self, phase: Phase, *workloads: Ref) -> None:
        self.add(phase, Barrier(workloads))

    def check(self, check: Check, problems: Iterable[Problem], strength: Strength = Strength.REFUSAL) -> None:
        """Give a generator, so that a read that it is denied is reported as "not checked"."""
        try:
            for problem in problems:
                self.verdicts.append(Verdict(check, strength, problem))
        except Forbidden as error:
            milder = Strength.ADVICE if strength is Strength.ADVICE else Strength.CAUTION
            self.verdicts.append(Verdict(check, milder, Problem(f"not checked. {error}", "")))

    def refuse(self, check: Check, message: str, remedy: str) -> None:
        """Planning goes on, because the user may have chosen to ignore this check."""
        self.check(check, [Problem(message, remedy)])

    def caution(self, check: Check, message: str, remedy: str) -> None:
        self.check(check, [Problem(message, remedy)], Strength.CAUTION)

    def advise(self, check: Check, message: str, remedy: str) -> None:
        self.check(check, [Problem(message, remedy)], Strength.ADVICE)

    @contextmanager
    def looking_at(self, what: str) -> Iterator[None]:
        """For what is no check. Turns a denied read into the warning that `what` was not checked."""
        try:
            yield
        except Forbidden as error:
            self.warnings.append(f"{what}: not checked. {error}")

    def pend(self, node: str, action: NodeAction, reason: str) -> None:
        self.pending.append(Pending(node, reason, action))

    def pend_all(self, cluster: Cluster, action: NodeAction, reason: str) -> None:
        with self.looking_at("pending"):
            for node in cluster.nodes():
                self.pend(node.name, action, reason)
