"""What the real programs know, by minor. The tables in data/ are read only when a task needs them."""

from __future__ import annotations

from functools import cache, cached_property
from typing import NamedTuple

from .._formats.values import did_you_mean
from .._records import record
from .data import patches


class Row(NamedTuple):
    type: str
    is_deprecated: bool
    first: int
    last: int


@record
class Table:
    """The names of one kind, as one minor has them."""

    rows: dict[str, list[Row]]
    # The minors that the rows cover.
    minors: tuple[int, ...]
    minor: int
    major: int = 1
    # Whether the rows of this minor come from running it.
    was_run: bool = False

    @cached_property
    def _nearest(self) -> tuple[int, ...]:
        """The minor itself, or else its neighbours."""
        older = [minor for minor in self.minors if minor <= self.minor]
        newer = [minor for minor in self.minors if minor >= self.minor]
        return (*older[-1:], *newer[:1])

    def row(self, name: str) -> Row | None:
        """From the newer neighbour, where both have the name."""
        rows = reversed(self.rows.get(name, []))
        return next((row for row in rows if any(row.first <= minor <= row.last for minor in self._nearest)), None)

    def types(self, name: str) -> list[str]:
        """A minor that we did not run may have any type that the name ever had."""
        row = self.row(name)
        if self.was_run:
            return [row.type] if row else []
        return [other.type for other in reversed(self.rows.get(name, []))]

    def names(self) -> list[str]:
        return [name for name in self.rows if self.row(name)]

    def release(self, minor: int | None = None) -> str:
        return f"{self.major}.{self.minor if minor is None else minor}"

    def history(self, name: str) -> str:
        """For a name that this minor lacks: a sentence about the minors that have it, or ""."""
        rows = self.rows.get(name, [])
        earlier = [row.last for row in rows if row.last < self.minor]
        if earlier:
            return f" It was removed {self._between(max(earlier), self._after(max(earlier)))}."
        if rows and rows[0].first > self.minors[0]:
            before = max(minor for minor in self.minors if minor < rows[0].first)
            return f" It was added {self._between(before, rows[0].first)}."
        return ""

    def doubt(self, name: str) -> str:
        """For a minor that we did not run: why a name that its older neighbour has may be gone, or ""."""
        row = self.row(name)
        if row is None or self.minor <= row.last:
            return ""
        if row.last < self.minors[-1]:
            return self.history(name)
        if row.is_deprecated:
            return f" It is deprecated in {self.release(row.last)}, the newest release that we know."
        return ""

    def suggestion(self, name: str) -> str:
        return "" if name in self.rows else did_you_mean(name, self.names())

    def _after(self, minor: int) -> int:
        return min(later for later in self.minors if later > minor)

    def _between(self, before: int, after: int) -> str:
        if after == before + 1:
            return f"in {self.release(after)}"
        return f"between {self.release(before + 1)} and {self.release(after)}"


@cache
def _rows(text: str) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    for line in text.strip().splitlines():
        name, kind, first, last = line.split()
        kind, _, mark = kind.partition(",")
        rows.setdefault(name, []).append(Row(kind, mark == "deprecated", int(first), int(last)))
    return rows


def _table(text: str, minors: tuple[int, ...], minor: int) -> Table:
    return Table(_rows(text), minors, minor, was_run=minor in minors)


def flag_table(name: str, minor: int) -> Table:
    """A Kubernetes program's flags, or the `admission-plugins`, `api-versions`, `cipher-suites` or `controllers`."""
    from .data import flags

    return _table(flags.ROWS[name], flags.MINORS[name], minor)


def etcd_table(minor: int, patch: int | None) -> Table:
    """etcd adds flags in patch releases, so a later one than we ran counts as not run."""
    from . import etcd_releases
    from .data import flags

    rows = etcd_releases.extended(_rows(flags.ROWS["etcd"]))
    was_run = patch is not None and patch <= patches.ETCD.get(minor, -1)
    return Table(rows, (*flags.MINORS["etcd"], *etcd_releases.MINORS_READ), minor, 3, was_run)


def gate_table(minor: int) -> Table:
    """A gate's type is `on` or `off` by default, `true` or `false` where it is locked, or `stable`."""
    from .data import gates

    return _table(gates.ROWS["gates"], gates.MINORS["gates"], minor)


def field_table(name: str, minor: int) -> Table:
    """By path, where `*` is any key or entry. An API version of kubeadm that we never saw is read like the newest."""
    from .data import fields

    if name in fields.ROWS:
        return _table(fields.ROWS[name], fields.MINORS[name], minor)
    if name == "kubeadm-v1beta1":
        return field_table("kubeadm-v1beta2", minor)
    newest = max(known for known in fields.ROWS if known.startswith("kubeadm-"))
    return Table(_rows(fields.ROWS[newest]), fields.MINORS[newest], minor)
