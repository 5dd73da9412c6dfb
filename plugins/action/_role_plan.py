from __future__ import annotations

import base64
import io
import os
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from ansible.module_utils.common.validation import check_type_list
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.playbook.task import Task

from ..module_utils._errors import InputError, PostbootError, Refusal
from ..module_utils._formats.values import as_boolean
from ..module_utils._results import Result, blank
from ..module_utils._roles.planning import MODULE, plan_role, role_named
from ..module_utils._roles.table import Role, Step
from ..module_utils._runner import Mode
from ..module_utils._sources.options import DownloadOptions
from ..plugin_utils._action import plain, spread
from ..plugin_utils._manifest_action import ManifestAction
from ..plugin_utils._runs import mistakes, saved_plan
from ..plugin_utils._runs.logbook import Logbook, Part
from ..plugin_utils._runs.opening import judge, situation_of
from ..plugin_utils._runs.variables import RoleSpec

_PLUGINS = Path(__file__).parents[1]
_OUR_PLAYBOOKS = _PLUGINS.parent / "playbooks"


class ActionModule(ManifestAction):
    module = MODULE
    _supports_async = False

    def run_here(self, args: dict[str, Any], mode: Mode) -> Result:
        return plan_role(MODULE, args, mode)

    def to_ship(self, args: dict[str, Any]) -> dict[str, Any]:
        return {**args, "_code": _zipped_module_utils()}

    def _as_task(self, given: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        """`given` holds the role's variables in `_role`. The rest are the defaults of the action group."""
        own = given.pop("_role")
        logbook = Logbook(own["name"], task_vars["inventory_hostname"])
        try:
            result = self._run_module(self._arguments(logbook, given, own, task_vars), task_vars)
        except PostbootError as error:
            result = {**blank(), "failed": True, "msg": f"{error} Nothing was written."}
            if isinstance(error, Refusal):
                result["check"] = error.checks[0]
        planned = result.pop("parts", [])
        options = {step: options for part in planned for step, options in part.pop("options").items()}
        logbook.parts = [Part(**part) for part in planned]
        if (result.get("failed") or result.get("unreachable")) and not planned:
            logbook.failure = result.get("msg")
        if logbook.plan_dir:
            saved_plan.submit(logbook, logbook.plan_dir)
        for part in logbook.parts:
            part.saved = None
        logbook.save()
        result.update(_for_later_tasks(logbook, is_refused=bool(result.get("failed"))), options=options, drift=None)
        if self._task.check_mode and boolean(own["variables"].get("fail_on_drift", False), strict=False):
            result["drift"] = _drift(logbook)
        return result

    def _arguments(
        self, logbook: Logbook, group_defaults: dict[str, Any], own: dict[str, Any], task_vars: dict[str, Any]
    ) -> dict[str, Any]:
        role = role_named(logbook.role)
        if "always" in task_vars["ansible_skip_tags"] and any(step.part for step in role.steps):
            raise InputError("No part has run, because `--skip-tags always` would leave them out. Run it without that.")
        spec = RoleSpec(role.name)
        variables = spec.with_defaults(own["variables"])
        self._read_plan_variables(logbook, variables)
        spec.check(variables)
        logbook.strict = as_boolean(own["strict"], "`postboot_strict`")

        def options(step: Step | None, part: Any = None) -> dict[str, Any]:
            layers = [self._module_defaults(step) if step else None, own["connection"], part]
            return spread({"strict": logbook.strict, **group_defaults, "_options": layers})

        calls = {step.name: [options(step, part) for part in step.declared(variables)] for step in role.steps}
        selected = [step for step in role.steps if self._is_selected(role, step, variables.get("only"), task_vars)]
        tasks = [call for step in selected for call in calls[step.name]] or [options(None)]
        situation = situation_of(self, role.name, task_vars, own["connection"], tasks)
        judge(logbook, self._slips(role, situation, variables, has_work=bool(selected)), options(None))
        if not selected:
            # A run for other tags must not replace the plan.
            logbook.plan_dir = None
        for step in selected:
            calls[step.name] = [self._prepared(role, step, call) for call in calls[step.name]]
        return {
            "role": role.name,
            "calls": calls,
            "defaults": {
                step.name: self._with_absolute_paths(options(step)) for step in selected if not calls[step.name]
            },
            "skipped": [step.name for step in role.steps if step not in selected],
            "is_saved": logbook.plan_dir is not None,
            "hides_diffs": bool(self._task.no_log),
            "_approved": logbook.approved,
        }

    def _read_plan_variables(self, logbook: Logbook, variables: dict[str, Any]) -> None:
        approved = variables["approved_plan"]
        folders = [os.getcwd(), self._loader.get_basedir()]
        if variables["plan_dir"]:
            # Ansible's `type: str` accepts anything, and would name a folder True.
            if isinstance(variables["plan_dir"], (bool, list, dict)):
                raise InputError(f"`{logbook.role}_plan_dir` must be the path of a folder.")
            folder = Path(str(variables["plan_dir"])).expanduser().resolve()
            is_path = isinstance(approved, str) and approved.strip() and not approved.lstrip().startswith("{")
            if is_path and saved_plan.find(approved, folders) == folder / saved_plan.FILE:
                # Or a refused run would approve the next one.
                logbook.warnings.append(f"No new plan is saved, because {folder} holds the approved one.")
            else:
                logbook.plan_dir = str(folder)
        if approved is not None:
            logbook.approved = saved_plan.approved_steps(
                approved, logbook.host, f"{logbook.role}_approved_plan", folders
            )

    def _slips(self, role: Role, situation: mistakes.Situation, variables: dict[str, Any], has_work: bool) -> list[Any]:
        mistakes.require_own_connection(situation)
        tags = [tag for step in role.steps for tag in _tags(role, step)]
        has_other_tasks = not _OUR_PLAYBOOKS.samefile(situation.variables["playbook_dir"])
        return [
            *(mistakes.unintended_cluster(situation) if has_work else ()),
            *mistakes.unknown_variables(situation, [f"{role.name}_{name}" for name in variables]),
            *(mistakes.stray_approval(situation) if has_work and variables["approved_plan"] is None else ()),
            *mistakes.unknown_tags(situation, tags, has_other_tasks),
        ]

    def _module_defaults(self, step: Step) -> dict[str, Any]:
        """Those for the step's own module, which its task will get and this task does not."""
        found: dict[str, Any] = {}
        for defaults in self._task.module_defaults or ():
            found.update(plain(self._templar.template(defaults.get(f"postboot.k8s.{step.module_name}") or {})))
        return found

    def _is_selected(self, role: Role, step: Step, only: Any, task_vars: dict[str, Any]) -> bool:
        """As Ansible will decide for the step's task, which also has the tags of the role and the play."""
        if step.part is None:
            return True
        if step.part not in check_type_list(only):
            return False
        probe = Task(block=self._task._parent, role=self._task._role)
        probe._loader = self._loader
        probe.tags = _tags(role, step)
        return bool(probe.evaluate_tags(task_vars["ansible_run_tags"], task_vars["ansible_skip_tags"], task_vars))

    def _prepared(self, role: Role, step: Step, call: dict[str, Any]) -> dict[str, Any]:
        try:
            call = self._with_absolute_paths(call)
            return self.prepare(call) if issubclass(step.module.options, DownloadOptions) else call
        except PostbootError as error:
            raise InputError(f"{role.source_of(step)}: {error}") from None


def _zipped_module_utils() -> str:
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        for path in (_PLUGINS / "module_utils").rglob("*.py"):
            archive.writestr(str(path.relative_to(_PLUGINS)), path.read_bytes())
    return base64.b64encode(content.getvalue()).decode()


def _tags(role: Role, step: Step) -> list[str]:
    return [f"{role.name}_{step.part}", step.part] if step.part else []


def _for_later_tasks(logbook: Logbook, is_refused: bool) -> Result:
    due: dict[str, list[int]] = {}
    warnings = list(logbook.warnings)
    for part in logbook.parts:
        if part.is_due and not is_refused:
            due.setdefault(part.step, []).append(part.index)
        else:
            # The others are left to the part's own task.
            warnings += part.result.get("warnings", [])
    return {"run": logbook.run, "due": due, "warnings": list(dict.fromkeys(warnings))}


def _drift(logbook: Logbook) -> str | None:
    changing = [part.label for part in logbook.parts if part.result["changed"]]
    return f"The cluster is not as declared. A run would change: {', '.join(changing)}." if changing else None
