"""Which objects a patch or an entry of `ignore_fields` is for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, fields
from difflib import SequenceMatcher
from typing import Any

from ..._errors import InputError
from ..._records import record
from ..merge import dig
from ..values import did_you_mean


@record
class Target:
    """A part that is None matches every object. Names are plain text, not patterns."""

    kind: str | None = None
    name: str | None = None
    namespace: str | None = None
    # A target that was copied from a kustomization often has these.
    group: str | None = None
    version: str | None = None

    @classmethod
    def of(cls, obj: dict[str, Any]) -> Target:
        return cls(obj.get("kind"), dig(obj, "metadata", "name"), dig(obj, "metadata", "namespace") or None)

    def matches(self, obj: dict[str, Any]) -> bool:
        group, _, version = obj["apiVersion"].rpartition("/")
        own = Target.of(obj)
        actual = {**asdict(own), "namespace": own.namespace or "default", "group": group, "version": version}
        return all(actual[part] == wanted for part, wanted in self.as_option().items())

    def select(self, objects: Sequence[dict[str, Any]], what: str) -> list[dict[str, Any]]:
        """The objects that match. There must be one."""
        selected = [obj for obj in objects if self.matches(obj)]
        if selected:
            return selected
        message = f"The target of {what}, {self}, matches no object."
        if objects:
            nearest = max(objects, key=self._likeness)
            message += f" The nearest is {Target.of(nearest)} ({nearest['apiVersion']})."
        raise InputError(message)

    def _likeness(self, obj: dict[str, Any]) -> float:
        own = Target.of(obj)
        weighted = ((self.name, own.name, 3), (self.kind, own.kind, 2), (self.namespace, own.namespace, 1))
        return sum(
            weight * SequenceMatcher(None, wanted.lower(), (actual or "").lower()).ratio()
            for wanted, actual, weight in weighted
            if wanted
        )

    def as_option(self) -> dict[str, str]:
        return {part: value for part, value in asdict(self).items() if value is not None}

    def __str__(self) -> str:
        text = f"{self.kind or '*'}/{self.name or '*'}"
        if self.namespace:
            text += f" in {self.namespace}"
        if self.group or self.version:
            text += f" ({'/'.join(filter(None, (self.group, self.version)))})"
        return text


def parse_target(typed: object, what: str) -> Target:
    if not isinstance(typed, dict):
        raise InputError(f"The target of {what} must be a dictionary with `kind`, `name` and maybe `namespace`.")
    known = [field.name for field in fields(Target)]
    parts = {}
    for part, value in typed.items():
        if part not in known:
            raise InputError(
                f"The target of {what} has `{part}`, but takes only {', '.join(known)}.{did_you_mean(str(part), known)}"
            )
        if not isinstance(value, (str, type(None))):
            raise InputError(f"The target of {what} needs text for `{part}`. Quote numbers and booleans.")
        if value and value.strip():
            parts[part] = value.strip()
        elif part in ("kind", "name") and value is not None:
            # Most likely a variable that is empty. It must not widen the target.
            raise InputError(f"The target of {what} has an empty `{part}`. Leave it out to match every {part}.")
    if "kind" not in parts and "name" not in parts:
        raise InputError(f"The target of {what} needs `kind` or `name`.")
    return Target(**parts)
