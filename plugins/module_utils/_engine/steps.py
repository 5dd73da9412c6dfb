"""The steps of a plan. They are data: two that do the same are equal."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import field, replace
from enum import Enum
from typing import Any, Literal, Union

from .._kube.cluster import Cluster
from .._kube.objects import Object, Ref
from .._records import record

# `update` is a merge patch of the fields that change, and `apply` a server-side apply.
Verb = Literal["create", "update", "apply", "delete"]
ChangeAction = Literal["create", "update", "delete"]


class Phase(Enum):
    """In the order in which they run. Within a phase, steps run in the order in which they were added."""

    # A set's own webhook that is down, and would refuse the rest.
    UNBLOCK = "unblock"
    # The pruning record, permissions, and what keeps the old pods alive.
    PREPARE = "prepare"
    # Namespaces and CRDs.
    DEFINE = "define"
    # What pods read.
    CONFIGURE = "configure"
    ROLL_OUT = "roll_out"
    # What must wait for the new pods.
    FOLLOW_UP = "follow_up"
    CLEAN_UP = "clean_up"
    VERIFY = "verify"


@record
class Write:
    """One request."""

    verb: Verb
    ref: Ref
    before: Object | None
    after: Object | None
    # Neighbours with the same batch do not depend on each other, and are sent side by side.
    batch: str | None = None
    # New managedFields. An apply stores them first, so that we own, and so can drop, fields that others wrote.
    takeover: list[dict[str, Any]] | None = None
    # For apply: whether the server can be told to fail if someone else creates the object first.
    can_insist_on_absence: bool = True
    # For the delete of a Namespace or a CRD, the precondition: just before it is sent, it holds no more than these.
    may_hold: frozenset[Ref] | None = None
    # For update: what to store instead, if the dry run says that `after` is not a valid object.
    if_invalid: Object | None = None
    # Each plan makes new values for this Secret, such as a certificate, so an approval cannot name them.
    has_generated_data: bool = False
    # The object as the server's dry run gave it. None where there was none.
    predicted: Object | None = field(default=None, compare=False)
    # The operation that makes this change. We dry-run it, show it and have it approved, but never send it.
    made_by: Operation | None = field(default=None, compare=False)

    @property
    def expected(self) -> Object | None:
        return self.predicted or self.after


@record
class Preview:
    """One change, for a reader. `before` and `after` are its diff."""

    action: ChangeAction
    kind: str
    name: str
    before: str = ""
    after: str = ""
    namespace: str | None = None

    @property
    def has_diff(self) -> bool:
        return self.before != self.after

    def entry(self) -> dict[str, str | None]:
        """Of the result `changes`."""
        return {"action": self.action, "kind": self.kind, "namespace": self.namespace, "name": self.name}

    def __str__(self) -> str:
        if self.kind == "File":
            return self.name
        return "/".join(filter(None, (self.kind, self.namespace, self.name)))


class Operation(ABC):
    """A step outside the Kubernetes API. Each subclass is a frozen dataclass."""

    @abstractmethod
    def preview(self) -> Preview: ...

    @abstractmethod
    def run(self) -> None:
        """Raises Unreachable only where the outcome is unknown."""

    @abstractmethod
    def undo(self) -> None:
        """Raises ClusterError, with the way back by hand, where that cannot be done."""

    @property
    def workloads(self) -> tuple[Ref, ...]:
        """Those that it may restart, besides its effects. They are read before and after it runs."""
        return ()

    @property
    def hidden_content(self) -> object:
        """JSON data that the preview masks or leaves out. An approval binds it too, by a salted hash."""
        return None

    @property
    def only_repairs(self) -> bool:
        """Whether it is needless where the dry runs of its effects change nothing."""
        return False

    def with_effects(self, writes: Iterable[Write]) -> list[Step]:
        """The steps for a plan: this operation, and the writes that it is expected to cause."""
        return [self, *(replace(write, made_by=self) for write in writes)]


@record
class Barrier:
    """The later steps would hurt the old pods of these workloads. So this is waited for even with `wait: false`."""

    workloads: tuple[Ref, ...]


@record
class AwaitRollout:
    """The last wait, on which no step depends."""

    workloads: tuple[Ref, ...]


@record
class AwaitKinds:
    """Until the server serves these (apiVersion, kind) pairs, which means that their CRDs are established."""

    kinds: frozenset[tuple[str, str]]


class Watch(ABC):
    """A wait for something other than a rollout. Each subclass is a frozen dataclass."""

    # Whether later steps depend on it, so that it is waited for even with `wait: false`.
    is_barrier: bool = False
    # Whether there is a working state to go back to if it fails, although the task restarts no workload itself.
    has_way_back: bool = False

    @abstractmethod
    def state(self, cluster: Cluster) -> str | None:
        """What is still lacking, read anew through `cluster.client`, or None. It may raise RolloutFailed."""


@record
class Bypass:
    """The way past a webhook of the plan's own set, which is taken only if a dry run finds that it is down."""

    webhooks: frozenset[str]
    # It deletes their configuration, or lets requests pass while they fail.
    opening: Write
    closing: Write | None


Step = Union[Write, Operation, Barrier, AwaitRollout, AwaitKinds, Watch]
