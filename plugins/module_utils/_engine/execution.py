"""Runs a component: look, check, dry-run, write, wait, and after a conflict all of that again."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from .._checks import is_ignored
from .._errors import ClusterError, PostbootError, Refusal, RolloutFailed, Unreachable
from .._kube.cluster import Cluster, Session
from .._kube.objects import Ref
from .._kube.parallel import in_parallel
from .events import record_event
from .journal import Journal
from .ownership import trespasses
from .plan import Action, AwaitKinds, AwaitRollout, Plan, Step, Write
from .preview import predicted_change, preview
from .rollback import restarted, roll_back
from .waiting import Waiter, await_kinds
from .writer import Stale, Writer

MAX_PLANS = 40


@dataclass(frozen=True)
class Settings:
    wait: bool
    wait_timeout: float
    rollback: bool
    ignore_checks: Collection[str]


@dataclass
class Outcome:
    """Filled in as the task goes, so that a failure can still give a true account."""

    journal: Journal = field(default_factory=Journal)
    # The last plan, and the earlier ones that got as far as a write.
    plans: list[Plan] = field(default_factory=list)
    rolled_back: bool = False

    def gathered(self, part: str) -> list[Any]:
        unique = {repr(item): item for plan in self.plans for item in getattr(plan, part)}
        return list(unique.values())


def execute(session: Session, make_plan: Callable[[Cluster], Plan], settings: Settings, outcome: Outcome) -> None:
    for attempt in range(1, MAX_PLANS + 1):
        cluster, written = Cluster(session), len(outcome.journal.writes)
        plan = make_plan(cluster)
        outcome.plans.append(plan)
        try:
            _Run(cluster, plan, settings, outcome).run()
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
    cluster: Cluster
    plan: Plan
    settings: Settings
    outcome: Outcome

    def run(self) -> None:
        for write in self.plan.writes:
            self.cluster.session.redactor.hide_secret_data(write.before)
            self.cluster.session.redactor.hide_secret_data(write.after)
        self.plan.check("foreign_owner", trespasses(self.plan))
        self._enforce_checks()
        preview(self.cluster, self.plan)
        if self.cluster.session.check_mode:
            self._predict()
            return
        try:
            self._carry_out()
        except RolloutFailed as failure:
            raise self._after_rollback(failure) from None
        self._record_events()

    def _enforce_checks(self) -> None:
        refused: dict[str, list[str]] = {}
        for check, problem in self.plan.problems:
            if is_ignored(check, self.settings.ignore_checks):
                self.plan.warnings.append(f"{check} (ignored): {problem.message}")
            else:
                refused.setdefault(check, []).append(f"{problem.message} {problem.remedy}")
        if refused:
            reasons = " ".join(text for texts in refused.values() for text in texts)
            raise Refusal(
                next(iter(refused)), f"{reasons} To go on anyway, set `ignore_checks: [{', '.join(refused)}]`."
            )

    def _predict(self) -> None:
        for step in self.plan.steps:
            if isinstance(step, Write):
                self.outcome.journal.record(predicted_change(step))
            elif isinstance(step, Action):
                self.outcome.journal.actions.append(step)

    def _carry_out(self) -> None:
        journal = self.outcome.journal
        writer = Writer(self.cluster.client, journal)
        waiter = self._waiter()
        for _, batch in groupby(self.plan.steps, _batch_of):
            step, *neighbours = batch
            if isinstance(step, Write):
                if waiter.obstacles:
                    raise ClusterError(f"{' '.join(waiter.obstacles)} Its old pods may still need {step.ref}.")
                self._write(writer, [step, *(write for write in neighbours if isinstance(write, Write))])
            elif isinstance(step, Action):
                self._act(step)
            elif isinstance(step, AwaitKinds):
                await_kinds(self.cluster.client, step.kinds)
            elif isinstance(step, AwaitRollout) and self.settings.wait:
                waiter.wait(step.workloads)

    def _act(self, action: Action) -> None:
        try:
            action.run()
        except Unreachable:
            self.outcome.journal.uncertain.append(Ref("", action.kind, None, action.name))
            raise
        self.outcome.journal.actions.append(action)

    def _write(self, writer: Writer, writes: list[Write]) -> None:
        journal = self.outcome.journal
        start, places = len(journal.writes), {write.ref: place for place, write in enumerate(writes)}
        try:
            in_parallel(writer.write, writes)
        finally:
            # Report in the plan's order, as check mode does, whichever answer came first.
            journal.writes[start:] = sorted(journal.writes[start:], key=lambda change: places[change.ref])

    def _waiter(self) -> Waiter:
        return Waiter(self.cluster, self.plan, self.outcome.journal, self.settings.wait_timeout)

    def _after_rollback(self, failure: RolloutFailed) -> RolloutFailed:
        workloads = restarted(self.outcome.journal)
        if not self.settings.rollback or not workloads:
            return RolloutFailed(f"{failure} It is left in place. Fix the cause, and run again.")
        try:
            roll_back(self.cluster.client, self.outcome.journal)
            self.outcome.rolled_back = True
            self._waiter().wait(workloads)
        except PostbootError as error:
            state = (
                "It was rolled back, but the old pods are not back"
                if self.outcome.rolled_back
                else "Rolling back failed"
            )
            return RolloutFailed(f"{failure} {state}: {error}")
        return RolloutFailed(f"{failure} What this task changed was rolled back. Fix the cause, and run again.")

    def _record_events(self) -> None:
        changed = {change.ref: change.after or change.before for change in self.outcome.journal.net()}
        for event in self.outcome.gathered("events"):
            about = changed.get(event.about)
            if about:
                try:
                    record_event(self.cluster.client, event, about)
                except PostbootError as error:
                    self.plan.warnings.append(str(error))


def _batch_of(step: Step) -> object:
    return step.batch if isinstance(step, Write) and step.batch is not None else object()
