"""The state of one workload's rollout, by the rules of `kubectl rollout status`, and why its pods are stuck."""

from __future__ import annotations

import math
from collections.abc import Iterable

from .._formats.merge import dig
from .._kube.cluster import Cluster
from .._kube.objects import Object, annotations_of, condition_of, labels_of
from .._records import record

WORKLOAD_KINDS = ("DaemonSet", "Deployment", "StatefulSet")
_CANNOT_START = ("ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError")
_HASH = "controller-revision-hash"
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
        return f"{updated} of {to_update} pods are updated" + (", and it is paused" if spec.get("paused") else "")
    if old > 0:
        return f"{old} old pods have yet to end"
    return f"{available} of {wanted} pods are available" if available < wanted else None


def missed_deadline(workload: Object) -> Object | None:
    """The condition by which a Deployment's controller says that the rollout has stood still for too long."""
    condition = condition_of(workload, "Progressing")
    return condition if condition.get("reason") == "ProgressDeadlineExceeded" else None


def is_held_up(workload: Object, pods_on_down_nodes: int) -> bool:
    """A DaemonSet's controller touches no healthy node while these use up its maxUnavailable."""
    rule = dig(workload, "spec", "updateStrategy", "rollingUpdate") or {}
    if workload["kind"] != "DaemonSet" or rule.get("maxSurge", 0) not in (0, "0%"):
        return False
    budget = rule.get("maxUnavailable", 1)
    if isinstance(budget, str):
        budget = math.ceil(int(budget.rstrip("%")) * workload["status"]["desiredNumberScheduled"] / 100)
    return bool(pods_on_down_nodes >= budget)


@record
class Pod:
    name: str
    node: str | None
    is_new: bool
    is_ready: bool
    # Why it is not ready.
    reason: str
    cannot_start: bool
    restarts: int
    # The container that has ended with an error, and is not running again yet.
    crashed: str | None
    # Without a readiness probe, a container counts as ready from its start until it crashes.
    is_probed: bool

    def __str__(self) -> str:
        return f"pod {self.name}{f' on {self.node}' if self.node else ''}: {self.reason}"


def pods_of(cluster: Cluster, workload: Object) -> list[Pod]:
    namespace, selector = workload["metadata"]["namespace"], dig(workload, "spec", "selector", "matchLabels")
    owners = [workload]
    if workload["kind"] == "Deployment":
        owners = _owned(cluster.list("ReplicaSet", namespace, labels=selector, metadata_only=True), owners)
    listed = _owned(cluster.list("Pod", namespace, labels=selector), owners)
    # An evicted pod stays around, and its workload is complete without it.
    pods = [obj for obj in listed if dig(obj, "status", "phase") not in ("Failed", "Succeeded")]
    label, newest = _newest_revision(workload, owners, pods)
    return [pod_of(obj, newest is not None and labels_of(obj).get(label) == newest) for obj in pods]


def _owned(objects: Iterable[Object], owners: list[Object]) -> list[Object]:
    uids = {owner["metadata"]["uid"] for owner in owners}
    return [obj for obj in objects if any(link["uid"] in uids for link in obj["metadata"].get("ownerReferences") or [])]


def _newest_revision(workload: Object, owners: list[Object], pods: list[Object]) -> tuple[str, str | None]:
    """The label and the value that mark the pods of the current template."""
    if workload["kind"] == "Deployment":
        revision = annotations_of(workload).get(_REVISION)
        newest = next((obj for obj in owners if annotations_of(obj).get(_REVISION) == revision), None)
        return "pod-template-hash", labels_of(newest).get("pod-template-hash")
    if workload["kind"] == "StatefulSet":
        return _HASH, dig(workload, "status", "updateRevision")
    # After a rollback, the pods that were never replaced have an older generation, but the current hash.
    generation = annotations_of(workload).get("deprecated.daemonset.template.generation")
    newest = next((obj for obj in pods if labels_of(obj).get("pod-template-generation") == generation), None)
    return _HASH, labels_of(newest).get(_HASH)


def pod_of(obj: Object, is_new: bool) -> Pod:
    status, is_ending = obj.get("status") or {}, "deletionTimestamp" in obj["metadata"]
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    unready = [container for container in containers if not container.get("ready")]
    worst: Object = max(unready, key=lambda one: (_cannot_start(one), _has_crashed(one)), default={})
    reason = _trouble_of(worst) or condition_of(obj, "PodScheduled").get("message")
    return Pod(
        name=obj["metadata"]["name"],
        node=dig(obj, "spec", "nodeName") or _intended_node(obj),
        is_new=is_new and not is_ending,
        is_ready=condition_of(obj, "Ready").get("status") == "True" and not is_ending,
        reason="terminating" if is_ending else reason or ("not ready" if containers else status.get("phase", "")),
        cannot_start=_cannot_start(worst),
        restarts=sum(container.get("restartCount", 0) for container in ([worst] if worst else containers)),
        crashed=worst["name"] if _has_crashed(worst) else None,
        is_probed=all("readinessProbe" in container for container in obj["spec"]["containers"]),
    )


def _intended_node(pod: Object) -> str | None:
    """A DaemonSet names the node in an affinity, which is all there is until the pod is scheduled."""
    required = dig(pod, "spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    fields = [field for term in dig(required, "nodeSelectorTerms") or [] for field in term.get("matchFields") or []]
    return next((field["values"][0] for field in fields if field["operator"] == "In"), None)


def _cannot_start(container: Object) -> bool:
    return dig(container, "state", "waiting", "reason") in _CANNOT_START


def _has_crashed(container: Object) -> bool:
    """A container that runs has not, however often it was restarted in the past."""
    is_backing_off = dig(container, "state", "waiting", "reason") in ("CrashLoopBackOff", "RunContainerError")
    return is_backing_off or bool(dig(container, "state", "terminated", "exitCode"))


def _trouble_of(container: Object) -> str | None:
    waiting = dig(container, "state", "waiting") or {}
    exited = dig(container, "state", "terminated") or dig(container, "lastState", "terminated")
    if not (waiting or exited):
        return None
    # The message of a crash loop only repeats the names.
    message = None if waiting.get("reason") == "CrashLoopBackOff" else waiting.get("message")
    parts = [f"container {container['name']}", waiting.get("reason"), message]
    if exited:
        parts += [f"last exit code {exited.get('exitCode')}", exited.get("message")]
        parts += ["out of memory"] if exited.get("reason") == "OOMKilled" else []
    return ": ".join(str(part).strip() for part in parts if part)
