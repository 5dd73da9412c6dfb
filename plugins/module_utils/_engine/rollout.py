"""The state of one workload's rollout, by the rules of `kubectl rollout status`, and why its pods are stuck."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from .._formats.merge import dig
from .._kube.cluster import Cluster
from .._kube.objects import Object, annotations_of, condition_of, labels_of

WORKLOAD_KINDS = ("DaemonSet", "Deployment", "StatefulSet")
_CANNOT_START = ("ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError")
_REVISION = "deployment.kubernetes.io/revision"


def remaining(workload: Object) -> str | None:
    """What the rollout still lacks, or None when it is done."""
    spec, status = workload["spec"], workload.get("status") or {}
    if dig(spec, "updateStrategy", "type") == "OnDelete":
        return None
    if status.get("observedGeneration", 0) < workload["metadata"].get("generation", 0):
        return "its controller has not seen the change yet"
    if workload["kind"] == "DaemonSet":
        wanted = to_update = status.get("desiredNumberScheduled", 0)
        updated, available, old = status.get("updatedNumberScheduled", 0), status.get("numberAvailable", 0), 0
    else:
        wanted, updated = spec.get("replicas", 1), status.get("updatedReplicas", 0)
        to_update = wanted - (dig(spec, "updateStrategy", "rollingUpdate", "partition") or 0)
        is_deployment = workload["kind"] == "Deployment"
        available = status.get("availableReplicas" if is_deployment else "readyReplicas", 0)
        old = status.get("replicas", 0) - updated if is_deployment else 0
    if updated < to_update:
        return f"{updated} of {to_update} pods are updated"
    if old > 0:
        return f"{old} old pods have yet to end"
    return f"{available} of {wanted} pods are available" if available < wanted else None


@dataclass(frozen=True)
class Pod:
    name: str
    node: str | None
    is_new: bool
    is_ready: bool
    # Why it is not ready.
    reason: str
    cannot_start: bool
    crashes: int

    def __str__(self) -> str:
        return f"pod {self.name}{f' on {self.node}' if self.node else ''}: {self.reason}"


def pods_of(cluster: Cluster, workload: Object) -> list[Pod]:
    namespace, selector = workload["metadata"]["namespace"], dig(workload, "spec", "selector", "matchLabels")
    owners = {workload["metadata"]["uid"]}
    if workload["kind"] == "Deployment":
        sets = [
            obj
            for obj in cluster.list("ReplicaSet", namespace, labels=selector, metadata_only=True)
            if _is_owned(obj, owners)
        ]
        owners = {obj["metadata"]["uid"] for obj in sets}
        newest = (obj for obj in sets if annotations_of(obj).get(_REVISION) == annotations_of(workload).get(_REVISION))
        label, value = "pod-template-hash", labels_of(next(newest, None)).get("pod-template-hash")
    elif workload["kind"] == "DaemonSet":
        label, value = (
            "pod-template-generation",
            annotations_of(workload).get("deprecated.daemonset.template.generation"),
        )
    else:
        label, value = "controller-revision-hash", dig(workload, "status", "updateRevision")
    return [
        _pod(obj, value is not None and labels_of(obj).get(label) == value)
        for obj in cluster.list("Pod", namespace, labels=selector)
        if _is_owned(obj, owners)
    ]


def _is_owned(obj: Object, owners: Collection[str]) -> bool:
    return any(owner["uid"] in owners for owner in obj["metadata"].get("ownerReferences") or [])


def _pod(obj: Object, is_new: bool) -> Pod:
    status = obj.get("status") or {}
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    unready = [container for container in containers if not container.get("ready")]
    waiting = dig(unready[0], "state", "waiting") or {} if unready else {}
    exited = (dig(unready[0], "state", "terminated") or dig(unready[0], "lastState", "terminated")) if unready else None
    if "deletionTimestamp" in obj["metadata"]:
        reason = "terminating"
    elif waiting or exited:
        parts = [f"container {unready[0]['name']}", waiting.get("reason"), waiting.get("message")]
        parts += [f"last exit code {exited.get('exitCode')}", exited.get("message")] if exited else []
        reason = ": ".join(str(part).strip() for part in parts if part)
    else:
        reason = condition_of(obj, "PodScheduled").get("message") or (
            "not ready" if unready else status.get("phase", "")
        )
    return Pod(
        name=obj["metadata"]["name"],
        node=dig(obj, "spec", "nodeName"),
        is_new=is_new,
        is_ready=condition_of(obj, "Ready").get("status") == "True" and "deletionTimestamp" not in obj["metadata"],
        reason=reason,
        cannot_start=waiting.get("reason") in _CANNOT_START,
        crashes=unready[0].get("restartCount", 0) if exited else 0,
    )
