"""When a rollout is done, and what is wrong with a pod. tests/nodes holds these rules to real controllers."""

import pytest
from ansible_collections.postboot.k8s.plugins.module_utils._engine.rollout import is_held_up, pod_of, remaining

RUNNING = {"running": {}}
NOT_SEEN = "its controller has not seen the change yet"


def workload(kind, spec, **status):
    return {"kind": kind, "metadata": {"generation": 2}, "spec": spec, "status": {"observedGeneration": 2, **status}}


def daemon_set(wanted, updated, available, **spec):
    counts = {"desiredNumberScheduled": wanted, "updatedNumberScheduled": updated, "numberAvailable": available}
    return workload("DaemonSet", spec, **counts)


def deployment(total, updated, available, **spec):
    return workload("Deployment", spec, replicas=total, updatedReplicas=updated, availableReplicas=available)


def stateful_set(updated, ready, **strategy):
    spec = {"replicas": 3, "updateStrategy": strategy}
    return workload("StatefulSet", spec, replicas=3, updatedReplicas=updated, readyReplicas=ready)


def waiting(reason, message=None):
    return {"waiting": {"reason": reason, "message": message}}


def ended(code, **more):
    return {"terminated": {"exitCode": code, **more}}


def container(state, name="main", ready=False, restarts=0, last=None):
    return {"name": name, "state": state, "ready": ready, "restartCount": restarts, "lastState": last or {}}


def pod(*containers, metadata=None, spec=None, **status):
    is_ready = bool(containers) and all(one["ready"] for one in containers)
    conditions = [{"type": "Ready", "status": str(is_ready)}]
    obj = {
        "metadata": {"name": "agent-x", **(metadata or {})},
        "spec": {"nodeName": "node-1", "containers": [{"name": "main"}], **(spec or {})},
        "status": {"phase": "Pending", "conditions": conditions, "containerStatuses": list(containers), **status},
    }
    return pod_of(obj, is_new=True)


@pytest.mark.parametrize(
    ("obj", "lacks"),
    [
        (daemon_set(3, 3, 3), None),
        (daemon_set(0, 0, 0), None),
        (daemon_set(3, 1, 3), "1 of 3 pods are updated"),
        (daemon_set(3, 3, 2), "2 of 3 pods are available"),
        (daemon_set(3, 0, 3, updateStrategy={"type": "OnDelete"}), None),
        (workload("DaemonSet", {}, desiredNumberScheduled=3), "0 of 3 pods are updated"),
        (deployment(2, 2, 2, replicas=2), None),
        (deployment(0, 0, 0, replicas=0), None),
        (deployment(0, 0, 0), "0 of 1 pods are updated"),
        (deployment(3, 1, 2, replicas=2), "1 of 2 pods are updated"),
        (deployment(2, 0, 2, replicas=2, paused=True), "0 of 2 pods are updated, and it is paused"),
        # The old pods are the available ones.
        (deployment(4, 2, 2, replicas=2), "2 old pods have yet to end"),
        (deployment(2, 2, 1, replicas=2), "1 of 2 pods are available"),
        (stateful_set(3, 3), None),
        (stateful_set(2, 3), "2 of 3 pods are updated"),
        (stateful_set(3, 2), "2 of 3 pods are available"),
        (stateful_set(1, 3, rollingUpdate={"partition": 2}), None),
        (stateful_set(0, 3, rollingUpdate={"partition": 2}), "0 of 1 pods are updated"),
        (stateful_set(1, 2, rollingUpdate={"partition": 2}), "2 of 3 pods are available"),
        (stateful_set(0, 3, type="OnDelete"), None),
    ],
)
def test_what_a_rollout_still_lacks(obj, lacks):
    assert remaining(obj) == lacks


@pytest.mark.parametrize("done", [daemon_set(3, 3, 3), deployment(1, 1, 1), stateful_set(3, 3)])
def test_the_counts_of_an_earlier_generation_prove_nothing(done):
    assert remaining({**done, "metadata": {"generation": 3}}) == NOT_SEEN
    assert remaining({**done, "status": None}) == NOT_SEEN


@pytest.mark.parametrize(
    ("state", "cannot_start", "crashed"),
    [
        (waiting("ImagePullBackOff"), True, None),
        (waiting("InvalidImageName"), True, None),
        (waiting("ErrImageNeverPull"), True, None),
        (waiting("CreateContainerConfigError"), True, None),
        (waiting("ContainerCreating"), False, None),
        (waiting("CrashLoopBackOff"), False, "main"),
        (waiting("RunContainerError"), False, "main"),
        (ended(1), False, "main"),
        (ended(0), False, None),
        (RUNNING, False, None),
    ],
)
def test_which_states_are_failures(state, cannot_start, crashed):
    found = pod(container(state, restarts=5, last=ended(1)))
    assert (found.cannot_start, found.crashed) == (cannot_start, crashed)


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        (container(waiting("ImagePullBackOff", "no such host")), "container main: ImagePullBackOff: no such host"),
        (
            container(waiting("CrashLoopBackOff", "back-off 10s"), last=ended(2, message="bad flag\n")),
            "container main: CrashLoopBackOff: last exit code 2: bad flag",
        ),
        (container(ended(137, reason="OOMKilled")), "container main: last exit code 137: out of memory"),
        (container(RUNNING), "not ready"),
    ],
)
def test_a_pod_is_named_with_its_node_and_reason(status, reason):
    assert str(pod(status)) == f"pod agent-x on node-1: {reason}"


def test_a_crashing_init_container_outranks_the_container_that_waits_for_it():
    steps = [container(ended(0), "first", ready=True), container(waiting("CrashLoopBackOff"), "second", restarts=3)]
    found = pod(container(waiting("PodInitializing")), initContainerStatuses=steps)
    assert (found.crashed, found.restarts, found.reason) == ("second", 3, "container second: CrashLoopBackOff")


def test_a_missing_image_outranks_the_crash_that_it_may_cause():
    found = pod(container(ended(1)), container(waiting("ImagePullBackOff"), "sidecar"))
    assert (found.cannot_start, found.reason) == (True, "container sidecar: ImagePullBackOff")


def test_the_restarts_of_a_ready_container_do_not_count_against_another():
    assert pod(container(RUNNING, "sidecar", ready=True, restarts=9), container(ended(1), restarts=1)).restarts == 1


def test_a_ready_pod_counts_all_its_restarts():
    found = pod(container(RUNNING, "sidecar", ready=True, restarts=2), container(RUNNING, ready=True, restarts=1))
    assert (found.is_ready, found.is_new, found.restarts) == (True, True, 3)


def test_a_terminating_pod_is_neither_ready_nor_new():
    found = pod(container(RUNNING, ready=True), metadata={"deletionTimestamp": "2025-01-01T00:00:00Z"})
    assert (found.is_ready, found.is_new, found.reason) == (False, False, "terminating")


def test_an_unscheduled_pod_gives_the_words_of_the_scheduler():
    conditions = [{"type": "PodScheduled", "status": "False", "message": "Insufficient cpu"}]
    assert str(pod(spec={"nodeName": None}, conditions=conditions)) == "pod agent-x: Insufficient cpu"


def test_an_unscheduled_pod_of_a_daemon_set_has_its_node():
    terms = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node-2"]}]}]
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    assert str(pod(spec={"nodeName": None, "affinity": affinity})) == "pod agent-x on node-2: Pending"


def test_a_pod_is_probed_only_if_each_container_is():
    probed = {"name": "main", "readinessProbe": {}}
    assert pod(spec={"containers": [probed]}).is_probed
    assert not pod(spec={"containers": [probed, {"name": "sidecar"}]}).is_probed


@pytest.mark.parametrize(
    ("rule", "first_that_holds"),
    [({}, 1), ({"maxUnavailable": 2}, 2), ({"maxUnavailable": "10%"}, 3), ({"maxUnavailable": 0, "maxSurge": 1}, None)],
)
def test_how_many_down_nodes_hold_a_daemon_set_up(rule, first_that_holds):
    agents = daemon_set(25, 0, 25, updateStrategy={"rollingUpdate": rule})
    assert next((down for down in range(25) if is_held_up(agents, down)), None) == first_that_holds
