"""The health of each control-plane node's components, and of all of them together. Pure logic."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ..._formats.merge import dig
from ..._formats.values import some
from ..._kube.nodes import Node
from ..._kube.objects import Object, condition_of
from ..._records import record
from ..etcd.membership import Membership

POD_CONDITIONS = {
    "kube-apiserver": "APIServerPodHealthy",
    "kube-controller-manager": "ControllerManagerPodHealthy",
    "kube-scheduler": "SchedulerPodHealthy",
    "etcd": "EtcdPodHealthy",
}
ETCD_MEMBER = "EtcdMemberHealthy"
COMPONENTS, ETCD_CLUSTER = "ControlPlaneComponentsHealthy", "EtcdClusterHealthy"
NOTHING_TO_JUDGE, MEMBER_UNHEALTHY = "NoControlPlaneNodes", "EtcdMemberUnhealthy"


@record
class Condition:
    # "True", "False" or "Unknown"
    status: str
    reason: str = ""
    message: str = ""


HEALTHY = Condition("True")


def pod_condition(node: Node, component: str, pod: Object | None) -> Condition:
    """A silent kubelet leaves the last status that it wrote, which then proves nothing."""
    is_cut_off = any(
        (taint.get("key"), taint.get("effect")) == ("node.kubernetes.io/unreachable", "NoExecute")
        for taint in node.taints
    )
    if is_cut_off or node.ready == "Unknown":
        return Condition("Unknown", "PodInspectionFailed", "The node's kubelet does not report.")
    if pod is None:
        return Condition("False", "PodMissing", f"The node has no pod of {component}.")
    phase = dig(pod, "status", "phase")
    if phase == "Pending":
        return Condition("False", "PodProvisioning", f"The pod of {component} has not started.")
    if phase in ("Succeeded", "Failed"):
        return Condition("False", "PodFailed", f"The pod of {component} has ended.")
    if phase != "Running":
        return Condition("Unknown", "PodInspectionFailed", f"The state of the pod of {component} is unknown.")
    return HEALTHY if condition_of(pod, "Ready").get("status") == "True" else _not_ready(component, pod)


def _not_ready(component: str, pod: Object) -> Condition:
    containers = dig(pod, "status", "containerStatuses") or []
    states = [container.get("state") or {} for container in containers]
    waiting = [dig(state, "waiting", "reason") or "waiting" for state in states if "waiting" in state]
    exits = [code for container in containers if (code := dig(container, "lastState", "terminated", "exitCode"))]
    if waiting and exits:
        return Condition("False", "PodFailed", f"{component} exited with code {exits[0]} ({waiting[0]}).")
    if waiting:
        return Condition("False", "PodProvisioning", f"{component} has not started ({waiting[0]}).")
    if any("terminated" in state for state in states):
        return Condition("False", "PodFailed", f"{component} has exited.")
    return Condition("False", "PodProvisioning", f"{component} runs, and has not passed its probes.")


def member_condition(node: str, membership: Membership) -> Condition:
    member = next((member for member in membership.members if member.name == node), None)
    if member is None:
        return Condition("False", "EtcdMemberMissing", "etcd has no member of this name.")
    if member.report is None and not member.alarms:
        return Condition("Unknown", "MemberInspectionFailed", member.complaint)
    if not member.is_healthy:
        return Condition("False", MEMBER_UNHEALTHY, member.complaint)
    return Condition("False", "EtcdMemberLearning", "It has no vote yet.") if member.is_learner else HEALTHY


def etcd_condition(membership: Membership) -> Condition:
    """A member that stays silent while the others answer counts against the cluster: it is no voter to rely on."""
    if membership.is_healthy:
        return HEALTHY
    complaints = [f"{member.label}: {member.complaint}" for member in membership.members if not member.is_healthy]
    quorum = [] if membership.has_quorum else ["etcd has no quorum."]
    return Condition("False", "EtcdClusterUnhealthy", " ".join([*quorum, *complaints, *membership.strangers]))


def worst(subject: str, parts: Iterable[tuple[str, Condition]]) -> Condition:
    """False outranks Unknown, which outranks True. With nothing to judge it is Unknown."""
    listed = list(parts)
    for status, reason in (("False", "Unhealthy"), ("Unknown", "Unknown")):
        said = dict.fromkeys(
            f"{name}: {part.message}" if name else part.message for name, part in listed if part.status == status
        )
        if said:
            message = some((sentence.rstrip(".") for sentence in said), 8)
            return Condition(status, subject + reason, f"{message}.")
    return HEALTHY if listed else Condition("Unknown", NOTHING_TO_JUDGE, "No Node has a control-plane role.")


def of_types(by_node: Mapping[str, Mapping[str, Condition]], *types: str) -> list[tuple[str, Condition]]:
    return [(node, found[kind]) for node, found in by_node.items() for kind in types if kind in found]
