import itertools

import pytest
from ansible_collections.postboot.k8s.plugins.module_utils._components.info.conditions import (
    Condition,
    pod_condition,
    worst,
)
from ansible_collections.postboot.k8s.plugins.module_utils._kube.nodes import node_of

READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
WAITING = {"waiting": {"reason": "CrashLoopBackOff"}}


def node(ready="True", taints=()):
    status = {"conditions": [{"type": "Ready", "status": ready}]}
    return node_of({"metadata": {"name": "cp-1"}, "spec": {"taints": list(taints)}, "status": status})


def running(state, last_exit=None):
    last = {} if last_exit is None else {"terminated": {"exitCode": last_exit}}
    return {"phase": "Running", "containerStatuses": [{"state": state, "lastState": last}]}


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (READY, "True"),
        (None, "False PodMissing"),
        ({"phase": "Unknown"}, "Unknown PodInspectionFailed"),
        ({"phase": "Pending"}, "False PodProvisioning"),
        ({"phase": "Succeeded"}, "False PodFailed"),
        ({"phase": "Failed"}, "False PodFailed"),
        (running(WAITING, 1), "False PodFailed"),
        (running(WAITING, 0), "False PodProvisioning"),
        (running({"terminated": {"exitCode": 0}}), "False PodFailed"),
        (running({"running": {}}, 1), "False PodProvisioning"),
    ],
)
def test_a_pods_status(status, expected):
    found = pod_condition(node(), "etcd", status and {"status": status})
    assert f"{found.status} {found.reason}".strip() == expected


def test_the_last_word_of_a_silent_kubelet_proves_nothing():
    taint = {"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}
    nodes = node("Unknown"), node(taints=[taint]), node("False")
    assert [pod_condition(each, "etcd", {"status": READY}).status for each in nodes] == ["Unknown", "Unknown", "True"]


def test_the_worst_condition_decides_in_any_order():
    ranked = ["False", "Unknown", "True"]
    for statuses in itertools.product(ranked, repeat=3):
        assert worst("Etcd", [("cp", Condition(status)) for status in statuses]).status == min(
            statuses, key=ranked.index
        )
    assert worst("Etcd", []).status == "Unknown"
