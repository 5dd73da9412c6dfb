"""One fact that cannot be read must not cost the others, and must never pass for "absent" or "fine"."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from ..._errors import ApiError, ClusterError, InputError

Fact = TypeVar("Fact")


@dataclass
class Gaps:
    """What was not checked, by the reason."""

    subjects: dict[str, list[str]] = field(default_factory=dict)
    # The reasons that are errors, such as a denied read, and no choice of the task's.
    errors: list[str] = field(default_factory=list)

    def note(self, what: str, reason: str) -> None:
        listed = self.subjects.setdefault(reason, [])
        if what not in listed:
            listed.append(what)

    def note_error(self, what: str, error: Exception) -> None:
        self.note(what, str(error))
        if str(error) not in self.errors:
            self.errors.append(str(error))

    def reason_of(self, what: str) -> str | None:
        return next((reason for reason, subjects in self.subjects.items() if what in subjects), None)

    @contextmanager
    def looking_at(self, what: str) -> Iterator[None]:
        """A lost connection and bad credentials still fail the task."""
        try:
            yield
        except (ApiError, ClusterError, InputError) as error:
            self.note_error(what, error)

    def attempt(self, what: str, observe: Callable[[], Fact]) -> Fact | None:
        with self.looking_at(what):
            return observe()
        return None

    def describe(self) -> list[dict[str, object]]:
        return [{"what": subjects, "reason": reason} for reason, subjects in self.subjects.items()]
