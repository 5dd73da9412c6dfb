"""Waits for rollouts and for new kinds."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial

from .._errors import ApiError, ClusterError, Forbidden, RolloutFailed, RolloutTimedOut, Unreachable
from .._formats.merge import dig
from .._formats.values import some
from .._kube.client import Client, path_of
from .._kube.cluster import Cluster
from .._kube.objects import BUILT_IN, Object, Ref, ref_of
from .journal import Journal
from .plan import Plan
from .rollout import Pod, is_held_up, missed_deadline, pods_of, remaining
from .steps import Watch

ESTABLISH_TIMEOUT = 60
# A registry's hiccup and one slow start pass. A pod that is still failing after this does not recover by itself.
CANNOT_START_GRACE = 20
CRASH_LIMIT = 3
# How long a pod without a readiness probe must stay up. kube-proxy ends within a second on a bad configuration.
STEADY_FOR = 5
# A rollback takes the failed pod's log with it. Only these logs are quoted: any other may hold a secret.
_QUOTED_LOGS = ("coredns", "kube-proxy")
_PROGRESS_EVERY = 15


def _ticks(timeout: float, longest_pause: float) -> Iterator[None]:
    deadline, pause = time.monotonic() + timeout, longest_pause / 10
    yield
    while time.monotonic() < deadline:
        time.sleep(min(pause, max(0.0, deadline - time.monotonic())))
        pause = min(longest_pause, pause * 1.5)
        yield


def await_kinds(client: Client, kinds: Iterable[tuple[str, str]]) -> None:
    """The server needs well under a second, and nothing else can go on meanwhile. So this asks often."""
    missing = sorted(kinds)
    for _ in _ticks(ESTABLISH_TIMEOUT, 0.1):
        client.forget_discovery()
        missing = [pair for pair in missing if client.resource(*pair) is None]
        if not missing:
            return
    raise ClusterError(
        f"The server does not serve {some(kind for _, kind in missing)} after {ESTABLISH_TIMEOUT} s. "
        "The conditions of its CustomResourceDefinition say why."
    )


class Waiter:
    def __init__(
        self, cluster: Cluster, plan: Plan, journal: Journal, timeout: float, progress: Callable[[str], None]
    ) -> None:
        self._cluster = cluster
        self._plan = plan
        self._journal = journal
        self._timeout = timeout
        self._progress = progress
        # The state of each workload that was waited for, so that a barrier and the last wait cost one wait.
        self._awaited: dict[Ref, Object | None] = {}
        self._first_seen: dict[Hashable, float] = {}
        self._down: set[str] = set()
        # Why old pods stay on healthy nodes. What the new ones make needless must then not be deleted.
        self.obstacles: list[str] = []

    def unfinished(self, targets: Iterable[Ref]) -> list[Ref]:
        """Those that have a rollout to wait for."""
        latest = self._journal.latest
        workloads = {target: latest[target] if target in latest else self._cluster.get(target) for target in targets}
        new = [obj for target, obj in workloads.items() if obj and self._awaited.get(target) is not obj]
        self._awaited.update(workloads)
        unfinished = [ref_of(obj) for obj in new if not self._is_done(obj)]
        return unfinished if unfinished and self._has_running_nodes(unfinished) else []

    def wait(self, targets: Iterable[Ref]) -> None:
        unfinished = self.unfinished(targets)
        if not unfinished:
            return
        states: dict[Ref, str | None] = dict.fromkeys(unfinished, "not looked at yet")
        reported = time.monotonic()
        for _ in _ticks(self._timeout, 2.0):
            states = {target: state for target in states if (state := _unless_interrupted(partial(self._look, target)))}
            if not states:
                return
            if time.monotonic() - reported >= _PROGRESS_EVERY:
                reported = time.monotonic()
                self._progress(f"Waiting for {_listed(states)}")
        raise RolloutTimedOut(f"Not rolled out after {self._timeout:g} s: {_listed(states)}.")

    def watch(self, watch: Watch) -> None:
        reported = time.monotonic()
        state = None
        for _ in _ticks(self._timeout, 2.0):
            state = _unless_interrupted(lambda: watch.state(self._cluster))
            if state is None:
                return
            if time.monotonic() - reported >= _PROGRESS_EVERY:
                reported = time.monotonic()
                self._progress(f"Waiting: {state}")
        raise RolloutTimedOut(f"Not done after {self._timeout:g} s: {state}.")

    def _is_done(self, workload: Object) -> bool:
        if remaining(workload):
            return False
        if dig(workload, "spec", "updateStrategy", "type") == "OnDelete":
            self._plan.notes.append(f"{ref_of(workload)} is updated only as its pods are deleted.")
        elif dig(workload, "status", "desiredNumberScheduled") == 0:
            self._plan.notes.append(f"{ref_of(workload)} has zero pods scheduled.")
        return True

    def _has_running_nodes(self, unfinished: list[Ref]) -> bool:
        try:
            nodes = self._cluster.nodes()
        except Forbidden as error:
            self._plan.warnings.append(f"Nodes that are down: not checked. {error}")
            return True
        self._down = {node.name for node in nodes if node.is_down}
        if len(self._down) < len(nodes):
            return True
        for name in sorted(self._down):
            self._plan.pend(name, "wait", f"The node is down, so {some(unfinished)} has not rolled out there.")
        self._plan.notes.append("No node is running, so there are zero pods to wait for.")
        return False

    def _look(self, target: Ref) -> str | None:
        workload = self._cluster.client.get(target)
        if workload is None:
            raise ClusterError(f"{target} was deleted while we waited for it. Run again to restore it.")
        is_seen = dig(workload, "status", "observedGeneration") == workload["metadata"]["generation"]
        return self._judge(target, workload, self._pods(workload)) if is_seen else remaining(workload)

    def _pods(self, workload: Object) -> list[Pod]:
        try:
            return pods_of(self._cluster, workload)
        except Forbidden as error:
            warning = f"Pods that fail: not checked. {error}"
            if warning not in self._plan.warnings:
                self._plan.warnings.append(warning)
            return []

    def _judge(self, target: Ref, workload: Object, pods: list[Pod]) -> str | None:
        stranded = [pod for pod in pods if pod.node in self._down]
        running = [pod for pod in pods if pod.node not in self._down]
        stuck = [pod for pod in running if not pod.is_ready]
        for pod in stuck:
            if pod.is_new and self._has_failed(pod):
                raise RolloutFailed(f"The rollout of {target} cannot succeed: {pod}.{self._last_log_line(target, pod)}")
        unsteady = [pod for pod in running if pod.is_new and not self._is_steady(pod)]
        wanted = dig(workload, "status", "desiredNumberScheduled") or dig(workload, "spec", "replicas") or 0
        old = [pod for pod in running if not pod.is_new]
        can_go_on = bool(old) and not is_held_up(workload, len({pod.node for pod in stranded}))
        only_stranded_remain = stranded and not stuck and not can_go_on and len(pods) >= wanted
        if remaining(workload) and not only_stranded_remain:
            state = f"{remaining(workload)}" + (f" ({some(stuck, 3)})" if stuck else "")
            self._enforce_deadline(target, workload, state)
            return f"{state}, and it has passed its progress deadline" if missed_deadline(workload) else state
        if unsteady:
            return f"{some((pod.name for pod in unsteady), 3)} must stay up for {STEADY_FOR} s"
        if not self._is_done(workload):
            self._report_unfinished(target, stranded, old)
        return None

    def _enforce_deadline(self, target: Ref, workload: Object, state: str) -> None:
        """A deadline that had passed before starts anew: this run may have removed the cause, as a network does."""
        missed = missed_deadline(workload)
        if missed is None:
            return
        seconds = workload["spec"]["progressDeadlineSeconds"]
        is_older = missed == missed_deadline(self._awaited.get(target) or {})
        if not is_older or self._seconds_since_first("deadline", target) >= seconds:
            message = f"{target} has passed its progress deadline of {seconds} s (ProgressDeadlineExceeded): {state}."
            raise RolloutTimedOut(message, "progressDeadlineSeconds")

    def _report_unfinished(self, target: Ref, stranded: list[Pod], held_up: list[Pod]) -> None:
        down = sorted({str(pod.node) for pod in stranded})
        for node in down:
            self._plan.pend(node, "wait", f"The node is down, so {target} has not rolled out there.")
        obstacle = (
            f"The rollout of {target} stands still: nodes that are down ({some(down)}) use up its maxUnavailable. "
            "It goes on by itself once they are back or their Nodes are deleted."
        )
        for pod in held_up:
            self._plan.pend(str(pod.node), "wait", obstacle)
        if held_up:
            self.obstacles.append(obstacle)
            self._plan.warnings.append(obstacle)

    def _seconds_since_first(self, *sighting: Hashable) -> float:
        return time.monotonic() - self._first_seen.setdefault(sighting, time.monotonic())

    def _has_failed(self, pod: Pod) -> bool:
        if pod.cannot_start:
            return self._seconds_since_first("cannot start", pod.name) >= CANNOT_START_GRACE
        return pod.crashed is not None and pod.restarts >= CRASH_LIMIT

    def _is_steady(self, pod: Pod) -> bool:
        if not pod.is_ready:
            return False
        return pod.is_probed or self._seconds_since_first("ready", pod.name, pod.restarts) >= STEADY_FOR

    def _last_log_line(self, target: Ref, pod: Pod) -> str:
        if pod.crashed not in _QUOTED_LOGS:
            return ""
        path = f"{path_of(BUILT_IN['v1', 'Pod'], target.namespace, pod.name)}/log"
        query = {"container": pod.crashed, "tailLines": 1, "limitBytes": 500}
        try:
            reply = self._cluster.client.read_once(path, query)
        except Unreachable:
            return ""
        line = reply.data.decode(errors="replace").strip()
        return f" Its log ends with: {line.rstrip('.')}." if reply.status == 200 and line else ""


def _listed(states: dict[Ref, str | None]) -> str:
    return "; ".join(f"{target}: {state}" for target, state in states.items())


def _unless_interrupted(look: Callable[[], str | None]) -> str | None:
    """Changing the network can make the API server itself drop out for a moment."""
    try:
        return look()
    except (Unreachable, ApiError) as error:
        if isinstance(error, ApiError) and error.status < 500 and error.status != 429:
            raise
        return str(error).rstrip(".")
