"""Binds a run to a plan that someone has read.

Each step of a saved plan has a fingerprint. A run is approved if each of its steps has a counterpart there. Fields
count one by one, so a run may finish an interrupted one, and someone's edit of another field is no reason to refuse.
"""

from __future__ import annotations

import hashlib
import json
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from .._checks import Problem
from .._formats.merge import same
from .._formats.values import some
from .._kube.objects import Object
from .._records import record
from .._redaction import Redactor
from .diff import is_vaulted, reviewable
from .plan import Plan
from .steps import Operation, Write

# A secret is hashed as a password is, so that a saved plan is no quick way to test guesses.
_SLOW_HASH_ROUNDS = 200_000
# Enough for a variable of a container. A CRD's schema would give thousands of longer paths.
_DEEPEST_FIELD = 7
_SHOWN_STEPS = 3


@record
class Fingerprint:
    phase: str
    verb: str
    # As in Deployment.apps/kube-system/coredns.
    target: str
    # A digest of all that is sent. None for an update, which sends only its fields.
    content: str | None
    # The fields that change, for an update each with a digest of its value. None where no dry run could tell.
    fields: dict[str, str] | None
    salt: str | None = None


def fingerprints(plan: Plan, redactor: Redactor) -> list[Fingerprint]:
    found = []
    for phase, step in _changing_steps(plan):
        salt = secrets.token_hex(16) if _holds_secret(step, redactor) else None
        found.append(_fingerprint(phase, step, salt))
    return found


def unapproved(plan: Plan, approved: Sequence[Fingerprint]) -> Iterator[Problem]:
    by_target: dict[str, list[Fingerprint]] = {}
    for entry in approved:
        by_target.setdefault(entry.target, []).append(entry)
    found = (_deviation(phase, step, by_target.get(_target(step), [])) for phase, step in _changing_steps(plan))
    deviations = list(dict.fromkeys(filter(None, found)))
    if deviations:
        lack = "does not cover this run" if approved else "has no change for this host on this server"
        yield Problem(
            f"The approved plan {lack}. The run would {some(deviations, _SHOWN_STEPS)}.",
            "Make a new plan, and have it approved.",
        )


def _changing_steps(plan: Plan) -> Iterator[tuple[str, Write | Operation]]:
    for phase, steps in plan.phases.items():
        yield from ((phase.value, step) for step in steps if isinstance(step, (Write, Operation)))


def _deviation(phase: str, step: Write | Operation, candidates: list[Fingerprint]) -> str | None:
    name = str(step.ref) if isinstance(step, Write) else _target(step)
    candidates = [entry for entry in candidates if entry.verb == _verb(step)]
    if not candidates:
        return f"{'update' if _verb(step) == 'apply' else _verb(step)} {name}"
    missing: set[str] | None = None
    for entry in candidates:
        actual = _fingerprint(phase, step, entry.salt)
        if actual.content != entry.content:
            continue
        if entry.fields is None or actual.fields is None:
            return None
        others = {path for path, value in actual.fields.items() if entry.fields.get(path) != value}
        missing = others if missing is None else missing & others
    if missing is None:
        return f"give {name} other content"
    return f"change {some(sorted(missing), _SHOWN_STEPS)} of {name} in another way" if missing else None


def _target(step: Write | Operation) -> str:
    if isinstance(step, Operation):
        return str(step.preview())
    kind = f"{step.ref.kind}.{step.ref.group}".rstrip(".")
    return "/".join(filter(None, (kind, step.ref.namespace, step.ref.name)))


def _verb(step: Write | Operation) -> str:
    if isinstance(step, Operation):
        return step.preview().action
    return "create" if step.before is None else step.verb


def _fingerprint(phase: str, step: Write | Operation, salt: str | None) -> Fingerprint:
    content: str | None = None
    fields: dict[str, str] | None = {}
    if isinstance(step, Operation):
        content = _digest(_described(step), salt)
    elif step.verb == "update" and step.before and step.after:
        changed = _changed_fields(_sent(step, step.before), _sent(step, step.after))
        fields = {path: _digest(value, salt) for path, value in changed}
    elif step.after:
        content = _digest(_sent(step, step.after), salt)
        fields = _applied_fields(step)
    return Fingerprint(phase, _verb(step), _target(step), content, fields, salt)


def _described(operation: Operation) -> dict[str, Any]:
    described = asdict(operation.preview())
    if operation.hidden_content is not None:
        described["hidden"] = operation.hidden_content
    return described


def _sent(write: Write, obj: Object) -> Object:
    sent = reviewable(obj)
    return {**sent, "data": sorted(sent.get("data") or {})} if write.has_generated_data else sent


def _applied_fields(write: Write) -> dict[str, str] | None:
    """The same manifest changes more than was approved if someone has edited the object since."""
    if write.before is None:
        return {}
    if write.predicted is None:
        return None
    return {path: "" for path, _ in _changed_fields(reviewable(write.before), reviewable(write.predicted))}


def _changed_fields(before: Any, after: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    if same(before, after):
        return
    old = _children(before)
    new = _children(after)
    if old is None or new is None or len(path) == _DEEPEST_FIELD:
        yield ".".join(path), after
        return
    for key in {**old, **new}:
        yield from _changed_fields(old.get(key), new.get(key), (*path, key))


def _children(value: Any) -> dict[str, Any] | None:
    """The entries of a dictionary, or of a list whose items have names."""
    if value is None or isinstance(value, dict):
        return value or {}
    if isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value):
        by_name = {str(item["name"]): item for item in value}
        return by_name if len(by_name) == len(value) else None
    return None


def _holds_secret(step: Write | Operation, redactor: Redactor) -> bool:
    if isinstance(step, Write) and (step.ref.kind == "Secret" or is_vaulted(step.after)):
        return True
    if isinstance(step, Operation) and step.hidden_content is not None:
        return True
    text = json.dumps(step.after if isinstance(step, Write) else asdict(step.preview()))
    return redactor.scrub(text) != text


def _digest(value: Any, salt: str | None) -> str:
    text = json.dumps(value, sort_keys=True).encode()
    if salt is None:
        return hashlib.sha256(text).hexdigest()[:32]
    return hashlib.pbkdf2_hmac("sha256", text, salt.encode(), _SLOW_HASH_ROUNDS).hex()[:32]
