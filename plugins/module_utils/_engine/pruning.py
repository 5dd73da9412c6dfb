"""Plans deletions, and guards those that would take other objects along."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial

from .._checks import Problem
from .._errors import ApiError
from .._formats.merge import section
from .._formats.values import some
from .._kube.cluster import Cluster
from .._kube.objects import Object, Ref, annotations_of, labels_of, ref, ref_of
from .._kube.parallel import in_parallel
from .kinds import defined_by, namespaced_resources
from .ordering import stage_of
from .ownership import PART_OF
from .plan import Plan

_PERMANENT_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")
_BUILT_IN_OWNERS = ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet", "CronJob", "Job", "Service")
_IN_EVERY_NAMESPACE = (("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"))


def is_crd(obj: Object) -> bool:
    return bool(obj["kind"] == "CustomResourceDefinition")


def prune(cluster: Cluster, plan: Plan, stale: Iterable[Object], staying: Collection[Ref] = ()) -> None:
    doomed = {ref_of(obj): obj for obj in stale if "deletionTimestamp" not in obj["metadata"]}
    for target in sorted(doomed, key=lambda target: (-stage_of(target), str(target))):
        obj, batch = doomed[target], ("prune", stage_of(target))
        if target.kind == "Namespace":
            _prune_namespace(plan, obj, batch, partial(_reason_to_keep, cluster, target.name, doomed, staying))
        elif is_crd(obj):
            _prune_crd(cluster, plan, cluster.get(target) or obj, batch, doomed)
        else:
            plan.delete(obj, batch)


def _prune_namespace(plan: Plan, namespace: Object, batch: object, reason_to_keep: Callable[[], str | None]) -> None:
    try:
        reason = reason_to_keep()
    except ApiError as error:
        # An aggregated API that is down answers 503 for as long as its pods are. Other faults fail the task.
        if error.status not in (403, 503):
            raise
        reason = f"what it holds was not checked. {error}"
    if reason:
        plan.warnings.append(f"{ref_of(namespace)} is kept, and no longer managed: {reason}")
        plan.edit(namespace, lambda kept: section(kept, "metadata", "labels").pop(PART_OF, None))
    else:
        plan.delete(namespace, batch, reason_to_keep)


def _prune_crd(cluster: Cluster, plan: Plan, crd: Object, batch: object, doomed: Collection[Ref]) -> None:
    """Unlike other checks, this one does not let a denied read pass with a warning: data is at stake."""
    remedy = f"Delete them first. To keep the CRD, set `prune: false`, or remove its label {PART_OF}."
    try:
        problems = list(_instances(cluster, crd, doomed, remedy))
    except ApiError as error:
        problems = [Problem(f"Whether {ref_of(crd)} has objects was not checked.", str(error))]
    plan.check("crd_in_use", problems)
    # With problems, the delete goes ahead only where the user has chosen to ignore them.
    plan.delete(crd, batch, lambda: not problems and any(_instances(cluster, crd, doomed, remedy)))


def _instances(cluster: Cluster, crd: Object, doomed: Collection[Ref], remedy: str) -> Iterator[Problem]:
    resource = next(iter(defined_by([crd]).values()), None)
    if resource is None:
        yield Problem(f"{ref_of(crd)} serves no version, so its objects cannot be counted.", remedy)
        return
    others = [found for found in map(ref_of, cluster.client.list(resource, metadata_only=True)) if found not in doomed]
    if others:
        yield Problem(f"Deleting {ref_of(crd)} would delete {some(others, 3)}.", remedy)


def _reason_to_keep(cluster: Cluster, name: str, doomed: Collection[Ref], staying: Collection[Ref]) -> str | None:
    if name in _PERMANENT_NAMESPACES or any(target.namespace == name for target in staying):
        return "it is still in use."
    client = cluster.client
    resources = [resource for resource in namespaced_resources(client) if resource.kind != "Event"]
    held = in_parallel(lambda resource: list(client.list(resource, name, metadata_only=True)), resources)
    objects = {obj["metadata"]["uid"]: obj for listed in held for obj in listed}
    others = [ref_of(obj) for obj in objects.values() if not _goes_anyway(obj, objects, doomed)]
    return f"it holds {some(others, 3)}." if others else None


def _goes_anyway(obj: Object, neighbours: dict[str, Object], doomed: Collection[Ref]) -> bool:
    target = ref_of(obj)
    if target in doomed or (target.kind, target.name) in _IN_EVERY_NAMESPACE or "deletionTimestamp" in obj["metadata"]:
        return True
    if target.kind == "Endpoints":
        return PART_OF in labels_of(obj) or ref("Service", target.name, target.namespace) in doomed
    account = annotations_of(obj).get("kubernetes.io/service-account.name")
    if target.kind == "Secret" and account:
        return account == "default" or ref("ServiceAccount", account, target.namespace) in doomed
    # Where the owner is in the Namespace, it is judged itself. An owner of a built-in kind that is gone was ours.
    owners = obj["metadata"].get("ownerReferences") or []
    return bool(owners) and all(owner["uid"] in neighbours or owner["kind"] in _BUILT_IN_OWNERS for owner in owners)
