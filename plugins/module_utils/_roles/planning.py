"""Plans every step of a role, with all checks and dry runs, each as if the earlier ones had been carried out."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from .. import _results
from .._declaration import Arguments, option
from .._engine.approval import fingerprints
from .._engine.plan import Plan
from .._engine.rollback import restarted
from .._engine.steps import Preview
from .._errors import InputError, PostbootError
from .._formats.versions import parse_kubernetes_version, parse_version
from .._kube.forecast import Forecast
from .._module import Interface
from .._options import CommonOptions
from .._records import secret_record
from .._redaction import Redactor
from .._results import Result
from .._runner import Mode, Report, Runner, validate
from .post_bootstrap import POST_BOOTSTRAP
from .table import Call, Role, Step

ROLES = ("post_bootstrap", "upgrade")


def role_named(name: str) -> Role:
    if name == POST_BOOTSTRAP.name:
        return POST_BOOTSTRAP
    # It is the rarer one by far, so the other's runs do not load it.
    from .upgrade import UPGRADE

    return UPGRADE


@secret_record
class RolePlanOptions(CommonOptions):
    role: str = option("str", choices=ROLES, required=True)
    # By step, the whole options of each task that the role's variables declare.
    calls: dict[str, list[Arguments]] = option("dict", default={})
    # By step, the connection and the module's defaults, for the tasks that are derived.
    defaults: dict[str, Arguments] = option("dict", default={})
    # The steps that tags leave out. Their options are checked all the same.
    skipped: list[str] = option("list", elements="str", default=[])
    is_saved: bool = option("bool", default=False)
    # The task has `no_log`.
    hides_diffs: bool = option("bool", default=False)
    # For the shipped module: our module_utils, as a zip file in base64.
    _code: str | None = option("str")

    unlogged = ("calls", "defaults")


MODULE = Interface(RolePlanOptions)


class _HideEverything(Redactor):
    def scrub(self, text: str) -> str:
        return ""


def plan_role(module: Interface[RolePlanOptions], arguments: Arguments, mode: Mode) -> Result:
    """`parts` has an entry for each task that was planned. The result fails if one of them did."""
    result = {**_results.blank(), "parts": []}
    try:
        options = validate(module, arguments)
        role = role_named(options.role)
        _check_variables(role, options)
        with Runner(mode) as runner:
            result["parts"] = list(_planned_parts(role, options, runner))
    except Exception as error:  # A fault of ours is a failed task too, and no crash.
        message = Redactor().scrub(_results.explained(error))
        return {**result, "failed": True, "msg": f"{message} Nothing was written."}
    return {**result, **_verdict(result["parts"])}


def _check_variables(role: Role, options: RolePlanOptions) -> None:
    """Before any request."""
    validated: dict[str, list[Any]] = {}
    errors = []
    for step in role.steps:
        for arguments in options.calls.get(step.name, ()):
            try:
                validated.setdefault(step.name, []).append(validate(step.module, arguments))
                _check_versions(arguments)
            except PostbootError as error:
                errors.append(f"{role.source_of(step)}: {error}")
    errors = errors or list(role.disagreements(validated))
    if errors:
        raise InputError(" ".join(dict.fromkeys(errors)))


def _check_versions(arguments: Arguments) -> None:
    for name, parse in (("version", parse_version), ("kubernetes_version", parse_kubernetes_version)):
        if name in arguments and arguments.get("state") != "absent":
            parse(arguments[name], f"`{name}`")


def _planned_parts(role: Role, options: RolePlanOptions, runner: Runner) -> Iterator[dict[str, Any]]:
    earlier: dict[str, list[Call]] = {}
    saving = _HideEverything() if options.hides_diffs else runner.redactor
    for step in role.steps:
        if step.name in options.skipped:
            continue
        declared = [Call(arguments, index) for index, arguments in enumerate(options.calls.get(step.name, ()))]
        for call in [*declared, *step.derived(earlier)]:
            arguments = {**options.defaults.get(step.name, {}), **call.arguments, "_approved": options._approved}
            report = runner.run(step.module, arguments, only_plans=True)
            plan = report.outcome.plans[-1] if report.outcome.plans else Plan()
            # A refused step still has a plan, against which the later ones can be checked.
            earlier.setdefault(step.name, []).append(replace(call, result=plan.result))
            yield _part(step, call, report, plan, saving if options.is_saved else None)
            if report.options is None:
                continue
            if report.session is None:
                # The later steps would fail to connect in the same way.
                return
            _foresee(report.session.forecast, plan, report.options.wait)


def _foresee(forecast: Forecast, plan: Plan, waits: bool) -> None:
    forecast.objects.update({write.ref: write.expected for write in plan.writes})
    rolled_out = [write for write in plan.writes if write.ref in plan.awaited]
    if waits:
        forecast.awaited.update(write.ref for write in rolled_out)
    if any(write.verb == "apply" for write in rolled_out):
        forecast.starts_controllers = True


def _part(step: Step, call: Call, report: Report, plan: Plan, saving: Redactor | None) -> dict[str, Any]:
    result = {key: value for key, value in report.result.items() if key in _results.COMMON_KEYS}
    if result.get("failed") and step.way_out and report.session:
        result["msg"] += f" {step.way_out}"
    is_addon = step.module_name == "addon"
    part = {
        "step": step.name,
        "index": call.index,
        "title": step.title,
        "label": f"{step.title} ({call.arguments['name']})" if is_addon else step.title,
        "result": result,
        "is_due": result["changed"] or report.outcome.must_wait,
        # For the tasks of the steps that follow from this one.
        "options": plan.result.get("steps", {}),
    }
    if saving:
        journal = report.outcome.journal
        part["saved"] = {
            "changes": [{**preview.entry(), "diff": _unified(preview, saving)} for preview in journal.previews()],
            "restarts": [str(target) for target in restarted(journal)],
            "steps": [asdict(entry) for entry in fingerprints(plan, saving)] if journal.changed else [],
        }
    return part


def _unified(preview: Preview, redactor: Redactor) -> str:
    before, after = _scrubbed(preview.before, preview.after, redactor)
    lines = difflib.unified_diff(before.splitlines(keepends=True), after.splitlines(keepends=True))
    return "".join(list(lines)[2:])


def _verdict(parts: list[dict[str, Any]]) -> Result:
    results = [part["result"] for part in parts]
    verdict: Result = {"reachable": all(result.get("reachable", True) for result in results)}
    if results:
        verdict["cluster"] = results[0]["cluster"]
    failed = [part for part in parts if part["result"].get("failed")]
    if not failed:
        due = [part["label"] for part in parts if part["is_due"]]
        return {**verdict, "msg": f"To do: {', '.join(due)}." if due else "Nothing to do."}
    checks = [part["result"]["check"] for part in failed if "check" in part["result"]]
    if checks:
        verdict["check"] = checks[0]
    reasons = [f"{part['label']}: {part['result']['msg']}" for part in failed]
    return {**verdict, "failed": True, "msg": "\n".join([*reasons, "Nothing was written."])}


def _scrubbed(before: str, after: str, redactor: Redactor) -> tuple[str, str]:
    """A change of nothing but a hidden value must still show."""
    old = redactor.scrub(before)
    new = redactor.scrub(after)
    if old == new and before != after:
        new += "# A hidden value changes.\n"
    return old, new
