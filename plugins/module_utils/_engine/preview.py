"""Puts every write to the server as a dry run, so that validation and admission speak before anything is written."""

from __future__ import annotations

import re
from dataclasses import replace

from .._errors import ApiError, ClusterError
from .._formats.merge import dig, same
from .._kube.cluster import Cluster
from .._kube.objects import Object, Ref
from .._kube.parallel import in_parallel
from .diff import content
from .fields import without_dropped
from .journal import Change
from .plan import Plan, Write
from .writer import Stale, is_stale, send


def preview(cluster: Cluster, plan: Plan) -> None:
    """Fills in each write's `predicted`, and drops the writes that would change nothing."""
    first: dict[Ref, Write] = {}
    for write in plan.writes:
        first.setdefault(write.ref, write)
    coming = [*(write.after for write in plan.writes), *cluster.session.planned.values()]
    names = {obj["metadata"]["name"] for obj in coming if obj}
    kinds = {(dig(obj, "spec", "group"), dig(obj, "spec", "names", "kind")) for obj in coming}
    namespaces = {write.ref.name for write in first.values() if write.ref.kind == "Namespace" and not write.before}

    def predict(write: Write) -> None:
        write.predicted = write.after
        earliest = first[write.ref]
        # A dry run sees neither the plan's earlier steps nor, in check mode, the role's earlier tasks.
        is_unseen = earliest is not write and not earliest.verb == write.verb == "update"
        is_unseen = is_unseen or cluster.is_planned(write.ref) or write.ref.namespace in namespaces
        if not is_unseen and cluster.resource(write.ref.api_version, write.ref.kind):
            try:
                write.predicted = _dry_run(cluster, replace(write, before=earliest.before))
            except ApiError as error:
                is_redefined = (write.ref.group, write.ref.kind) in kinds and error.status in (400, 422, 500)
                if not is_redefined:
                    _excuse(cluster, plan, write, error, names)

    in_parallel(predict, plan.writes)
    plan.steps = [step for step in plan.steps if not (isinstance(step, Write) and _is_idle(step, first))]


def _dry_run(cluster: Cluster, write: Write) -> Object | None:
    client, what = cluster.client, f"{write.verb} {write.ref}"
    answer = client.body(send(client, write, write.before, dry_run=True), what)
    if write.takeover:
        trimmed = without_dropped(answer, write.takeover)
        # A second dry run puts the defaults back.
        reply = send(client, Write("update", write.ref, write.before, trimmed), write.before, dry_run=True)
        return reply.json() if reply.status == 200 else trimmed
    return answer if write.after else None


def _excuse(cluster: Cluster, plan: Plan, write: Write, error: ApiError, coming: set[str]) -> None:
    """Returns only where the dry run failed for want of something that will be there by then."""
    missing = re.search(r'(\S+) "([^"]+)" not found|no PriorityClass with name (\S+)', str(error))
    if (write.before and is_stale(error)) or error.status == 409:
        raise Stale(write.ref) from None
    if missing and (missing[2] or missing[3]) in coming:
        return
    if missing and missing[1] == "namespaces":
        problem = f"The namespace {missing[2]} does not exist. Create it first, or add it to the manifests."
        if not cluster.session.check_mode:
            raise ClusterError(f"Cannot create {write.ref}. {problem}") from None
        plan.warnings.append(problem)
        return
    if "immutable" in str(error) or "cannot change roleRef" in str(error):
        raise ClusterError(f"{error} We never re-create an object unasked: delete it, and run again.") from None
    raise error


def _is_idle(write: Write, first: dict[Ref, Write]) -> bool:
    if first[write.ref] is not write or write.takeover or not write.before or not write.predicted:
        return False
    return same(content(write.before), content(write.predicted))


def predicted_change(write: Write) -> Change:
    return Change(write.ref, write.before, write.predicted, write.after)
