"""Plans the server-side apply of a named set of objects, with adoption and pruning, and its removal."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import field, replace

from .._checks import Check
from .._errors import ClusterError, InputError
from .._formats.merge import dig, same
from .._formats.patches.pointers import MISSING, format_pointer, get_at
from .._formats.values import some
from .._kube.cluster import Cluster
from .._kube.objects import Object, Ref, Resource, annotations_of, group_of, ref_of
from .._records import record
from . import fields
from .applyset import ApplySet, scope_of
from .ceded import AUTOSCALER_KINDS, Pointer, scales
from .kinds import defined_by, find_resource
from .marks import APPLIED_DIGEST, APPLYING
from .members import Member, with_marks
from .ordering import DEFINITIONS, phase_of, stage_of
from .plan import Plan
from .pruning import Pruner
from .revisions import with_revisions
from .rollout import WORKLOAD_KINDS
from .steps import AwaitKinds, Phase, Write
from .tenure import Tenure
from .webhooks import WEBHOOK_KINDS, intercepts_config_maps, offer_bypass

# In the record: the digest of each Job that was created, and that deletes itself when it is done.
_JOBS = "jobs"


@record
class Policy:
    """What a task's options say of a set."""

    prune: bool = True
    prune_data: bool = False
    removes_foreign_fields: bool = False
    # The manifests are a vendor's whole release, and the task has recognised what is installed as one of them.
    is_release: bool = False
    ignored: Callable[[Object], Sequence[Pointer]] = lambda obj: ()
    # The tool that applies an object now, if someone has handed it over.
    successor: Callable[[Object], str | None] = lambda obj: None


@record
class Hooks:
    """What a component knows of its own objects."""

    # It keeps its live `data`.
    is_create_only: Callable[[Ref], bool] = lambda target: False
    # It has other `data` in each plan.
    is_generated: Callable[[Ref], bool] = lambda target: False
    is_awaited: Callable[[Object], bool] = lambda workload: True
    # Fields that must go even if someone else set them.
    removed_fields: Mapping[Ref, Sequence[fields.Path]] = field(default_factory=dict)
    # Live objects from before the set existed, which are pruned like its stale members.
    leftovers: Sequence[Object] = ()


def apply_set(
    cluster: Cluster,
    plan: Plan,
    name: str,
    objects: Sequence[Object],
    policy: Policy,
    hooks: Hooks,
    remember: Mapping[str, str],
) -> None:
    """Adds to `plan`: the record, the objects in order, the wait for their rollouts, and then the pruning.

    The objects must be `placed`. `remember` is kept in the record for later runs.
    """
    applyset = ApplySet(cluster, name)
    plan.applysets.add(applyset.id)
    plan.result["drift"] = []
    if not objects:
        remedy = "To remove it, use `state: absent`."
        plan.refuse(Check.EMPTY_MANIFEST, f"The manifests of {name} hold no object.", remedy)
        return
    desired = _by_ref(objects)
    live = applyset.members(desired)
    for target, obj in live.items():
        if target.kind != "CustomResourceDefinition":
            cluster.remember(obj)
    cluster.prefetch(target for target in desired if target not in live)
    members = _members(cluster, applyset, with_revisions(cluster, desired), live, policy, hooks)
    _report_drift(plan, members, policy)
    _warn_of_idle_pointers(plan, members)
    jobs = _created_jobs(applyset, desired)
    due = [member for member in members if not member.is_settled() and not _has_run(member, jobs)]
    writes = [replace(member.write(), has_generated_data=hooks.is_generated(member.ref)) for member in due]
    jobs.update({str(member.ref): _digest_of(member) for member in due if _deletes_itself(member.manifest)})

    scope = applyset.scope | scope_of(desired)
    is_applying = APPLYING in annotations_of(applyset.parent) or any(write.before is None for write in writes)
    applyset.record(plan, Phase.PREPARE, scope, remember, is_applying)
    # A new webhook has no pods yet. So it comes after the record's last write, if it would be asked about that.
    last = [write for write in writes if intercepts_config_maps(write.after)]
    _add_in_stages(
        cluster,
        plan,
        [write for write in writes if write not in last],
        defined_by([*cluster.forecast.objects.values(), *objects]),
    )
    workloads = [target for target in desired if target.group == "apps" and target.kind in WORKLOAD_KINDS]
    awaited = [target for target in workloads if hooks.is_awaited(desired[target])]
    plan.wait_for(*awaited)
    if policy.prune and awaited == workloads:
        expendable = (Tenure.MADE, Tenure.ADOPTED) if policy.prune_data else ()
        pruner = _pruner(cluster, plan, applyset, policy, expendable, desired)
        stale = {**{ref_of(obj): obj for obj in hooks.leftovers}, **live}
        pruner.prune((obj for target, obj in stale.items() if target not in desired), after=awaited)
        scope = scope_of([*desired, *pruner.kept])
    phase = Phase.CLEAN_UP if plan.phases[Phase.CLEAN_UP] else Phase.ROLL_OUT
    applyset.record(plan, phase, scope, {_JOBS: json.dumps(jobs, sort_keys=True) if jobs else ""})
    plan.add(Phase.ROLL_OUT, *last)
    for member in members if plan.writes else ():
        if member.ref.kind in WEBHOOK_KINDS and member.live and member.tenure is not Tenure.SHARED:
            offer_bypass(plan, member.live, member.write())


def remove_set(
    cluster: Cluster, plan: Plan, name: str, policy: Policy, leftovers: Iterable[Object], keep: Callable[[Object], bool]
) -> None:
    """Ends the members, and `leftovers` that were never recorded. The record goes last, so a rerun can finish."""
    applyset = ApplySet(cluster, name)
    plan.applysets.add(applyset.id)
    expendable = [Tenure.MADE] if policy.prune else []
    if policy.prune_data:
        expendable = [Tenure.MADE, Tenure.ADOPTED]
    objects = [obj for obj in (*leftovers, *applyset.members().values()) if not keep(obj)]
    _pruner(cluster, plan, applyset, policy, expendable, None).prune(objects)
    plan.delete(applyset.parent)


def _pruner(
    cluster: Cluster,
    plan: Plan,
    applyset: ApplySet,
    policy: Policy,
    expendable: Collection[Tenure],
    staying: Collection[Ref] | None,
) -> Pruner:
    return Pruner(
        cluster,
        plan,
        applyset.parent,
        is_release=policy.is_release,
        expendable_data=expendable,
        removes_foreign_keys=policy.removes_foreign_fields,
        staying=staying,
        successor=policy.successor,
    )


def _members(
    cluster: Cluster,
    applyset: ApplySet,
    desired: Mapping[Ref, Object],
    listed: Mapping[Ref, Object],
    policy: Policy,
    hooks: Hooks,
) -> list[Member]:
    members = []
    autoscalers = [obj for obj in desired.values() if obj["kind"] in AUTOSCALER_KINDS]
    for target in sorted(desired, key=stage_of):
        obj = desired[target]
        live = listed.get(target) or cluster.get(target)
        if live and hooks.is_create_only(target):
            obj = {**obj, "data": live.get("data") or {}}
        removed = list(hooks.removed_fields.get(target, ()))
        manifest = with_marks(obj, applyset.id)
        ignored = policy.ignored(obj)
        is_scaled = any(scales(autoscaler, target) for autoscaler in autoscalers)
        members.append(Member(cluster, manifest, live, applyset.parent, policy.is_release, ignored, removed, is_scaled))
    return members


def _report_drift(plan: Plan, members: Iterable[Member], policy: Policy) -> None:
    edited = []
    for member in members:
        added = member.drift()
        plan.result["drift"] += [addition.entry() for addition in added]
        if added and policy.removes_foreign_fields:
            member.removed += [fields.as_path(addition.path) for addition in added]
        elif added:
            edited.append(member.ref)
    if edited:
        plan.notes.append(f"Others have added fields to {some(edited, 3)}, which stay. `drift` lists them.")


def _warn_of_idle_pointers(plan: Plan, members: Sequence[Member]) -> None:
    """A misspelt path would leave the field that was meant to be overwritten."""
    given = {pointer for member in members for pointer in member.ignored}
    found = {
        pointer
        for member in members
        for pointer in member.ignored
        if any(get_at(obj, pointer) is not MISSING for obj in (member.manifest, member.live))
    }
    if idle := sorted(map(format_pointer, given - found)):
        plan.warnings.append(
            f"`ignore_fields` names {some(idle, 3)}, which its targets do not have. "
            "Check the spelling. An item of a list is named by its number, and there are no wildcards."
        )


def _deletes_itself(obj: Object) -> bool:
    return obj["kind"] == "Job" and dig(obj, "spec", "ttlSecondsAfterFinished") is not None


def _digest_of(member: Member) -> str:
    return annotations_of(member.manifest)[APPLIED_DIGEST]


def _created_jobs(applyset: ApplySet, desired: Collection[Ref]) -> dict[str, str]:
    wanted = set(map(str, desired))
    return {name: digest for name, digest in applyset.remembered_json(_JOBS, {}).items() if name in wanted}


def _has_run(member: Member, jobs: Mapping[str, str]) -> bool:
    return member.live is None and jobs.get(str(member.ref)) == _digest_of(member)


def placed(cluster: Cluster, plan: Plan, objects: Sequence[Object], namespace: str) -> list[Object]:
    """`namespace` is for the namespaced objects that name none."""
    defined = defined_by([*cluster.forecast.objects.values(), *objects])
    return [_placed(cluster, plan, obj, namespace, defined) for obj in objects]


def _placed(
    cluster: Cluster, plan: Plan, obj: Object, namespace: str, defined: Mapping[tuple[str, str], Resource]
) -> Object:
    """The object with a namespace exactly if its kind has them."""
    api_version, kind = obj["apiVersion"], obj["kind"]
    resource = defined.get((api_version, kind)) or cluster.resource(api_version, kind)
    if resource is None:
        served = find_resource(cluster.client, group_of(api_version), kind)
        problem = f"This server has no kind {kind} in {api_version}. "
        problem += (
            f"It serves it as {served.api_version}." if served else "Check the spelling, or install its CRD first."
        )
        if served or not cluster.may_gain_dependencies:
            raise ClusterError(f"Cannot apply {ref_of(obj)}. {problem}")
        plan.caution(Check.MISSING_DEPENDENCY, problem, "")
        return obj
    metadata = {key: value for key, value in obj["metadata"].items() if key != "namespace"}
    if resource.namespaced:
        metadata["namespace"] = obj["metadata"].get("namespace") or namespace
    return {**obj, "metadata": metadata}


def _by_ref(objects: Iterable[Object]) -> dict[Ref, Object]:
    found: dict[Ref, Object] = {}
    for obj in objects:
        if not same(found.setdefault(ref_of(obj), obj), obj):
            raise InputError(f"{ref_of(obj)} is in the manifests twice, with different content. Keep one.")
    return found


def _add_in_stages(
    cluster: Cluster, plan: Plan, writes: list[Write], defined: Mapping[tuple[str, str], Resource]
) -> None:
    definitions = [write for write in writes if stage_of(write.ref) == DEFINITIONS]
    # Kinds that are in use but not served yet are left from a run that was interrupted.
    used = {(write.ref.api_version, write.ref.kind) for write in writes} & defined.keys()
    awaited = {
        *defined_by(write.after for write in definitions),
        *(pair for pair in used if not cluster.resource(*pair)),
    }
    for write in writes:
        plan.add(phase_of(write.ref), write)
    if awaited:
        plan.add(Phase.DEFINE, AwaitKinds(frozenset(awaited)))
