"""Runs a component: look, check, dry-run, write, wait, and after a conflict all of that again."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TypeVar

from .._checks import Check
from .._errors import ClusterError, PostbootError, RolloutFailed, RolloutTimedOut, Stale
from .._kube.cluster import Cluster, Session
from .._kube.parallel import in_parallel
from .._options import Behaviour
from .._records import record
from .approval import Fingerprint, unapproved
from .events import record_event
from .journal import Change, Journal
from .judgement import enforce
from .occupancy import occupants
from .operating import operate, read_operated
from .ownership import ownership_conflicts
from .plan import Plan
from .preview import preview
from .rollback import restarted, roll_back
from .steps import AwaitKinds, Barrier, Operation, Step, Watch, Write
from .waiting import Waiter, await_kinds
from .writer import Writer

MAX_PLANS = 40
Item = TypeVar("Item")


@record
class Settings:
    behaviour: Behaviour
    # Stop after the dry run, as check mode does, and as a role does while it plans.
    only_plans: bool
    # None where no approval is asked for.
    approved: Sequence[Fingerprint] | None = None


@dataclass
class Outcome:
    """Filled in as the task goes, so that a failure can still give a true account."""

    journal: Journal = field(default_factory=Journal)
    # The last plan, and the earlier ones that got as far as a write.
    plans: list[Plan] = field(default_factory=list)
    rolled_back: bool = False
    # With `only_plans`: nothing is to be written, but an earlier run has left a rollout to wait for.
    must_wait: bool = False

    def gathered(self, part: Callable[[Plan], Sequence[Item]]) -> list[Item]:
        return list(dict.fromkeys(item for plan in self.plans for item in part(plan)))


def execute(session: Session, make_plan: Callable[[Cluster], Plan], settings: Settings, outcome: Outcome) -> None:
    for attempt in range(1, MAX_PLANS + 1):
        cluster = Cluster(session)
        written = len(outcome.journal.writes)
        plan = make_plan(cluster)
        outcome.plans.append(plan)
        try:
            _Run(session, cluster, plan, settings, outcome).run()
        except Stale:
            if attempt == MAX_PLANS:
                raise
            if len(outcome.journal.writes) == written:
                outcome.plans.pop()
            time.sleep(random.uniform(0, min(1.0, 0.05 * attempt)))
        else:
            return


@dataclass
class _Run:
    session: Session
    cluster: Cluster
    plan: Plan
    settings: Settings
    outcome: Outcome

    def run(self) -> None:
        self._check()
        if self.settings.only_plans:
            self._predict()
            return
        try:
            self._carry_out()
        except RolloutFailed as failure:
            raise self._after_rollback(failure) from None
        self._record_events()

    def _check(self) -> None:
        plan = self.plan
        for write in plan.writes:
            self.session.redactor.hide_secret_data(write.before)
            self.session.redactor.hide_secret_data(write.after)
        plan.check(Check.FOREIGN_OWNER, ownership_conflicts(_without_effects(plan)))
        enforce(plan.verdicts, self.settings.behaviour)
        preview(self.cluster, plan)
        if self.settings.approved is not None:
            plan.check(Check.PLAN_CHANGED, unapproved(plan, self.settings.approved))
        enforce(plan.verdicts, self.settings.behaviour)

    def _predict(self) -> None:
        journal = self.outcome.journal
        for step in self.plan.steps:
            if isinstance(step, Write):
                journal.record(Change(step.ref, step.before, step.expected, step.after))
            elif isinstance(step, Operation):
                journal.operations.append(step)
        if self.settings.behaviour.wait and not journal.changed and not self.session.check_mode:
            lacking = (step.state(self.cluster) for step in self.plan.steps if isinstance(step, Watch))
            self.outcome.must_wait = bool(self._waiter().unfinished(self.plan.awaited)) or any(lacking)

    def _carry_out(self) -> None:
        writer = Writer(self.cluster.client, self.outcome.journal)
        waiter = self._waiter()
        for _, batch in groupby(filter(_is_ours, self.plan.steps), _batch_of):
            step, *neighbours = batch
            if isinstance(step, Write):
                if waiter.obstacles:
                    raise ClusterError(f"{' '.join(waiter.obstacles)} Its old pods may still need {step.ref}.")
                self._write(writer, [step, *(write for write in neighbours if isinstance(write, Write))])
            elif isinstance(step, Operation):
                operate(self.cluster.client, self.outcome.journal, step, self._effects_of(step))
            elif isinstance(step, AwaitKinds):
                await_kinds(self.cluster.client, step.kinds)
            elif isinstance(step, Watch):
                if step.is_barrier or self.settings.behaviour.wait:
                    waiter.watch(step)
            elif isinstance(step, Barrier) or self.settings.behaviour.wait:
                waiter.wait(step.workloads)

    def _effects_of(self, operation: Operation) -> list[Write]:
        return [write for write in self.plan.writes if write.made_by is operation]

    def _write(self, writer: Writer, writes: list[Write]) -> None:
        def write_if_safe(write: Write) -> None:
            if write.may_hold is not None and occupants(self.cluster, write.before or {}, write.may_hold):
                raise Stale(write.ref)
            writer.write(write)

        journal = self.outcome.journal
        start = len(journal.writes)
        places = {write.ref: place for place, write in enumerate(writes)}
        try:
            in_parallel(write_if_safe, writes)
        finally:
            # Report in the plan's order, as check mode does, whichever answer came first.
            journal.writes[start:] = sorted(journal.writes[start:], key=lambda change: places[change.ref])

    def _waiter(self) -> Waiter:
        timeout = self.settings.behaviour.wait_timeout
        return Waiter(self.cluster, self.plan, self.outcome.journal, timeout, self.session.progress)

    def _after_rollback(self, failure: RolloutFailed) -> RolloutFailed:
        read_operated(self.cluster.client, self.outcome.journal)
        workloads = restarted(self.outcome.journal)
        has_way_back = workloads or any(isinstance(step, Watch) and step.has_way_back for step in self.plan.steps)
        if not self.settings.behaviour.rollback or not has_way_back or not self.outcome.journal.changed:
            return RolloutFailed(f"{failure} It is left in place. Fix the cause, and run again.")
        try:
            roll_back(self.cluster.client, self.outcome.journal)
        except PostbootError as error:
            return RolloutFailed(f"{failure} Rolling back failed: {error}")
        self.outcome.rolled_back = True
        try:
            self._waiter().wait(workloads)
        except PostbootError as error:
            cause = error.state if isinstance(error, RolloutTimedOut) else str(error)
            if any(target.kind == "StatefulSet" for target in workloads):
                cause += " A StatefulSet does not replace a pod that is not ready: delete that pod."
            return RolloutFailed(f"{failure} It was rolled back, but the old pods are not back. {cause}")
        return RolloutFailed(f"{failure} What this task changed was rolled back. Fix the cause, and run again.")

    def _record_events(self) -> None:
        changed = {change.ref: change.after or change.before for change in self.outcome.journal.net()}
        for event in self.outcome.gathered(lambda plan: plan.events):
            about = changed.get(event.about)
            if about:
                try:
                    record_event(self.cluster.client, event, about)
                except PostbootError as error:
                    self.plan.warnings.append(str(error))


def _is_ours(step: Step) -> bool:
    return not (isinstance(step, Write) and step.made_by)


def _without_effects(plan: Plan) -> Plan:
    """An operation works through the owner of the objects that it changes."""
    return replace(plan, phases={phase: list(filter(_is_ours, steps)) for phase, steps in plan.phases.items()})


def _batch_of(step: Step) -> object:
    return step.batch if isinstance(step, Write) and step.batch is not None else object()
