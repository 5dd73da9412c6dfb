"""A plan is data, and a role's tasks are those of its table."""

import json
import threading

import pytest
import yaml
from ansible_collections.postboot.k8s.plugins.module_utils._checks import Check, Problem, Strength, Verdict
from ansible_collections.postboot.k8s.plugins.module_utils._engine.judgement import refuses, warnings_of
from ansible_collections.postboot.k8s.plugins.module_utils._engine.plan import Plan
from ansible_collections.postboot.k8s.plugins.module_utils._engine.steps import Phase
from ansible_collections.postboot.k8s.plugins.module_utils._errors import InputError
from ansible_collections.postboot.k8s.plugins.module_utils._kube.parallel import in_parallel
from ansible_collections.postboot.k8s.plugins.module_utils._kube.wire import PARALLEL_REQUESTS
from ansible_collections.postboot.k8s.plugins.module_utils._options import Behaviour
from ansible_collections.postboot.k8s.plugins.module_utils._roles.planning import ROLES, role_named
from ansible_collections.postboot.k8s.plugins.plugin_utils._runs.saved_plan import FORMAT, approved_steps

from support.checkout import ROOT
from support.manifests import config_map


@pytest.mark.parametrize("role", map(role_named, ROLES), ids=ROLES)
def test_the_tasks_of_a_role_are_those_of_its_table(role):
    found = []
    for task in yaml.safe_load((ROOT / "roles" / role.name / "tasks/parts.yml").read_text()):
        for key in (key for key in task if key.startswith("postboot.k8s.")):
            step = task[key]["_part"]["step"]
            assert f"'{step}'" in task.get("when", task.get("loop"))
            found.append((step, key.removeprefix("postboot.k8s."), task.get("tags")))
    assert found == [
        (step.name, step.module_name, step.part and [f"{role.name}_{step.part}", step.part])
        for step in role.steps
        if step.module_name
    ]


def test_steps_run_by_their_phase_and_equal_plans_are_equal():
    def plan_of(*order):
        plan = Plan()
        for name, phase in order:
            plan.create(config_map(name), phase)
        return plan

    late, early = ("late", Phase.CLEAN_UP), ("early", Phase.PREPARE)
    assert [write.ref.name for write in plan_of(late, early).writes] == ["early", "late"]
    assert plan_of(late, early) == plan_of(early, late) != plan_of(early)


@pytest.mark.parametrize(
    ("strength", "behaviour", "outcome"),
    [
        (Strength.REFUSAL, {}, "refused"),
        (Strength.REFUSAL, {"ignore_checks": ["all"]}, "downgrade (ignored): Old."),
        (Strength.CAUTION, {}, "downgrade: Old. Go on."),
        (Strength.CAUTION, {"strict": True}, "refused"),
        (Strength.CAUTION, {"strict": True, "ignore_checks": ["downgrade"]}, "downgrade (ignored): Old."),
        (Strength.ADVICE, {"strict": True}, "downgrade: Old. Go on."),
        (Strength.ADVICE, {"ignore_checks": ["downgrade"]}, ""),
    ],
)
def test_the_three_strengths(strength, behaviour, outcome):
    verdict = Verdict(Check.DOWNGRADE, strength, Problem("Old.", "Go on."))
    said = "refused" * refuses(verdict, Behaviour(**behaviour)) + "".join(
        warnings_of([verdict], Behaviour(**behaviour))
    )
    assert said == outcome


def test_no_request_starts_after_one_has_failed():
    started = []
    all_busy = threading.Barrier(PARALLEL_REQUESTS, timeout=30)

    def fail(number):
        started.append(number)
        if number < PARALLEL_REQUESTS:
            all_busy.wait()
        raise InputError("no")

    with pytest.raises(InputError):
        in_parallel(fail, range(100))
    assert len(started) == PARALLEL_REQUESTS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        ("<!DOCTYPE html>", "is not JSON"),
        ('{"format": "postboot.k8s/audit", "version": 1}', "is not a plan.json"),
        (json.dumps({"format": FORMAT, "version": 2}), "version 2"),
        (json.dumps({"format": FORMAT, "version": "1"}), "version '1', and"),
        (json.dumps({"format": FORMAT, "version": 1, "clusters": [{"status": "changes", "steps": [{}]}]}), "damaged"),
    ],
)
def test_what_is_not_a_plan_approves_nothing(tmp_path, content, cause):
    if content:
        (tmp_path / "plan.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        approved_steps("plan.json", "shop", "It", [str(tmp_path)])
