"""The record of what a task changed. `changed`, `changes`, the diff and a rollback all come from it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from .._formats.merge import same
from .._formats.values import counted
from .._kube.objects import Object, Ref
from . import diff
from .plan import Action


@dataclass
class Change:
    ref: Ref
    before: Object | None
    after: Object | None
    # What we sent. A new object is shown as that, without the server's defaults.
    sent: Object | None = None

    @property
    def action(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "update"

    @property
    def is_void(self) -> bool:
        if self.before is None or self.after is None:
            return self.before is self.after
        is_same_object = self.before["metadata"].get("uid") == self.after["metadata"].get("uid")
        return is_same_object and same(diff.content(self.before), diff.content(self.after))


@dataclass
class Journal:
    writes: list[Change] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    # Writes that got no clear answer.
    uncertain: list[Ref] = field(default_factory=list)
    latest: dict[Ref, Object | None] = field(default_factory=dict)

    def record(self, change: Change) -> None:
        self.writes.append(change)
        self.latest[change.ref] = change.after

    @property
    def changed(self) -> bool:
        return bool(self.writes or self.actions or self.uncertain)

    def net(self) -> list[Change]:
        """One change for each object, from its first state to its last."""
        by_ref: dict[Ref, Change] = {}
        for write in self.writes:
            first = by_ref.get(write.ref, write)
            by_ref[write.ref] = Change(write.ref, first.before, write.after, write.sent)
        written = Counter(write.ref for write in self.writes)
        return [change for change in by_ref.values() if written[change.ref] == 1 or not change.is_void]

    def changes(self) -> list[dict[str, str | None]]:
        rows = [(action.action, action.kind, None, action.name) for action in self.actions]
        return [
            dict(zip(("action", "kind", "namespace", "name"), row))
            for row in (*rows, *((c.action, c.ref.kind, c.ref.namespace, c.ref.name) for c in self.net()))
        ]

    def diffs(self) -> list[dict[str, str]]:
        rows = [(f"{action.kind}/{action.name}", action.before, action.after) for action in self.actions]
        for change in self.net():
            after = change.sent if change.action == "create" else change.after
            rows.append((str(change.ref), *diff.texts(change.before, after)))
        return [
            {"before_header": title, "after_header": title, "before": before, "after": after}
            for title, before, after in rows
        ]

    def summary(self, check_mode: bool) -> str:
        counts = Counter(change["action"] for change in self.changes())
        parts = [
            f"{action if check_mode else action + 'd'} {counted(counts[action], 'object')}"
            for action in ("create", "update", "delete")
            if counts[action]
        ]
        sentence = ("would " if check_mode else "") + ", ".join(parts)
        return f"{sentence.capitalize()}." if parts else ""
