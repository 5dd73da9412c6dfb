"""What a component returns: steps in order, and what its checks found."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Union

from .._checks import CHECKS, Problem
from .._errors import Forbidden
from .._formats.merge import clone, same
from .._kube.cluster import Cluster
from .._kube.objects import Object, Ref, ref_of


@dataclass
class Write:
    """One request. `verb` is create, update (a targeted edit), apply (server-side) or delete."""

    verb: str
    ref: Ref
    before: Object | None
    after: Object | None
    # Neighbours with the same batch do not depend on each other, and are sent side by side.
    batch: object = None
    # For apply: managedFields to store first, so that we own, and so can drop, fields that others wrote.
    takeover: list[dict[str, Any]] | None = None
    # What the server's dry run says the object will be.
    predicted: Object | None = None
    # For a delete that takes other objects along: looks again, just before it is sent, whether there are any.
    is_endangering: Callable[[], object] = lambda: False
    # For apply: whether the server can be told to fail if someone else creates the object first.
    can_insist_on_absence: bool = True


@dataclass
class Action:
    """A change outside the Kubernetes API. `before` and `after` are its diff. `run` is skipped in check mode."""

    action: str
    kind: str
    name: str
    run: Callable[[], None]
    before: str = ""
    after: str = ""


@dataclass
class AwaitRollout:
    workloads: tuple[Ref, ...]


@dataclass
class AwaitKinds:
    """Until the server serves these (apiVersion, kind) pairs, which means that their CRDs are established."""

    kinds: frozenset[tuple[str, str]]


Step = Union[Write, Action, AwaitRollout, AwaitKinds]


@dataclass(frozen=True)
class Event:
    about: Ref
    reason: str
    message: str


@dataclass
class Plan:
    """A plan must follow from the cluster's state alone: after a conflict or a crash, a new one finishes the job."""

    steps: list[Step] = field(default_factory=list)
    problems: list[tuple[str, Problem]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    pending: list[dict[str, str]] = field(default_factory=list)
    # Recorded only if the object that they are about did change.
    events: list[Event] = field(default_factory=list)
    # Sentences for `msg`, after the engine's count of changes.
    notes: list[str] = field(default_factory=list)
    # The module's own return values.
    result: dict[str, Any] = field(default_factory=dict)
    # The ids of the ApplySets whose members this plan may change.
    applysets: set[str] = field(default_factory=set)

    @property
    def writes(self) -> list[Write]:
        return [step for step in self.steps if isinstance(step, Write)]

    def create(self, obj: Object) -> Object:
        self.steps.append(Write("create", ref_of(obj), None, obj))
        return obj

    def edit(self, live: Object, change: Callable[[Object], object]) -> Object:
        """Lets `change` alter a copy, and plans a write if it did. Edits of one object build on each other."""
        target = ref_of(live)
        before = next((write.after for write in reversed(self.writes) if write.ref == target), None) or live
        after: Object = clone(before)
        change(after)
        if not same(before, after):
            self.steps.append(Write("update", target, before, after))
        return after

    def put(self, live: Object | None, wanted: Object) -> None:
        """Creates `wanted`, or makes `live` equal to it. Then `wanted` must be an altered copy of `live`."""
        if live is None:
            self.create(wanted)
        elif not same(live, wanted):
            self.steps.append(Write("update", ref_of(live), live, wanted))

    def delete(
        self, live: Object | None, batch: object = None, is_endangering: Callable[[], object] = lambda: False
    ) -> None:
        if live and not live["metadata"].get("deletionTimestamp"):
            self.steps.append(Write("delete", ref_of(live), live, None, batch, is_endangering=is_endangering))

    def wait_for(self, *workloads: Ref) -> None:
        """Later steps run once these have rolled out. Call it on a converged run too: it then costs no request."""
        self.steps.append(AwaitRollout(workloads))

    def check(self, check: str, problems: Iterable[Problem]) -> None:
        """Give a generator, so that a read that it is denied is reported as "not checked"."""
        if check not in CHECKS:
            raise KeyError(check)
        with self.looking_at(check):
            for problem in problems:
                self.problems.append((check, problem))

    def refuse(self, check: str, message: str, remedy: str) -> None:
        """Planning goes on, because the user may have chosen to ignore this check."""
        self.check(check, [Problem(message, remedy)])

    @contextmanager
    def looking_at(self, what: str) -> Iterator[None]:
        """Turns a denied read into the warning that `what` was not checked."""
        try:
            yield
        except Forbidden as error:
            self.warnings.append(f"{what}: not checked. {error}")

    def pend(self, node: str, reason: str) -> None:
        self.pending.append({"node": node, "reason": reason})

    def pend_all(self, cluster: Cluster, reason: str) -> None:
        with self.looking_at("pending"):
            for node in cluster.nodes():
                self.pend(node.name, reason)

    def place_of(self, kind: type) -> int:
        """Where the first step of this kind stands, or the end."""
        return next((place for place, step in enumerate(self.steps) if isinstance(step, kind)), len(self.steps))
