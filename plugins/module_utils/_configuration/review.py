"""One configuration under review, with the kinds of rule that all programs share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field
from decimal import Decimal
from typing import Any, Optional

from .._formats.merge import dig
from .._formats.values import did_you_mean
from .._formats.versions import Version
from .._records import record
from . import syntax
from .catalogue import gate_table
from .data import patches
from .fault import Fault, Path, fingerprint

# The lowest and the highest value that is allowed. For a duration, in seconds.
Bounds = tuple[Optional[float], Optional[float]]
NOT_NEGATIVE: Bounds = (0, None)
POSITIVE: Bounds = (1, None)
PORT: Bounds = (0, 65535)
# The smallest duration above zero.
INSTANT = 1e-9


def each(names: str, bounds: Bounds) -> dict[str, Bounds]:
    return dict.fromkeys(names.split(), bounds)


@record
class Review:
    """A setting is named by its keys, joined with dots. One that is not set has no fault of its own."""

    program: str
    version: Version
    # Only values of the right type. For a program that takes flags, those.
    settings: dict[str, Any]
    # Where the flags stand in the ClusterConfiguration.
    prefix: Path = ()
    gates: dict[str, bool] = field(default_factory=dict)

    @property
    def minor(self) -> int:
        return self.version.minor

    @property
    def who(self) -> str:
        return f"{self.program} {self.version.major}.{self.minor}"

    @property
    def is_newer_than_known(self) -> bool:
        return self.minor > max(patches.ETCD if self.program == "etcd" else patches.KUBERNETES)

    def path(self, name: str) -> Path:
        return (*self.prefix, name) if self.prefix else tuple(name.split("."))

    def get(self, name: str, default: Any = None) -> Any:
        value = dig(self.settings, *self.path(name)[len(self.prefix) :])
        return default if value is None else value

    def entries(self, name: str) -> list[Any]:
        """Of a list, or of a flag's text with commas."""
        value = self.get(name) or []
        return [entry.strip('"') for entry in value.split(",")] if isinstance(value, str) else value

    def seconds(self, name: str, default: float = 0) -> Decimal:
        """In a configuration file, a duration of zero stands for the default."""
        found = syntax.duration(self.get(name))
        if found is None or (found == 0 and not self.prefix):
            return Decimal(default)
        return found

    def is_off(self, gate: str) -> bool:
        """Only where we know it."""
        chosen = {**self.settings.get("featureGates", {}), **self.gates}
        if gate in chosen:
            return not chosen[gate]
        table = gate_table(self.minor)
        turns_on_many = chosen.get("AllAlpha") or chosen.get("AllBeta")
        return table.was_run and table.types(gate) in (["off"], ["false"]) and not turns_on_many

    def invalid(
        self, names: str, problem: str, remedy: str = "Correct the value.", certain: bool = True, about: object = None
    ) -> Fault:
        """`problem` goes on from the first of the names. `about` is the wrong entry, where the value has several."""
        paths = tuple(self.path(name) for name in names.split())
        values = [self.get(name) for name in names.split()] if about is None else about
        message = f"For {self.who}, `{'.'.join(paths[0])}` {problem}."
        return Fault("invalid_setting", paths, certain, message, remedy, fingerprint=fingerprint(values))

    def within(self, limits: dict[str, Bounds]) -> Iterator[Fault]:
        for name, (lowest, highest) in limits.items():
            value = self.get(name)
            unit = "s" if isinstance(value, str) else ""
            if unit:
                value = syntax.duration(value)
            if value is None or (unit and value == 0 and not self.prefix):
                continue
            if (lowest is not None and float(value) < lowest) or (highest is not None and float(value) > highest):
                yield self.invalid(name, _bounds_text(lowest, highest, unit))

    def one_of(self, name: str, choices: Sequence[str], values: Iterable[str] | None = None) -> Iterator[Fault]:
        """A later release may add a choice, though not one that differs only in its capitals."""
        if values is None:
            values = [self.get(name)] if self.get(name) else []
        for value in values:
            if value not in choices:
                certain = not self.is_newer_than_known or value.lower() in (choice.lower() for choice in choices)
                problem = f"takes only {', '.join(filter(None, choices))}"
                remedy = f"Use one of these, spelled exactly so.{did_you_mean(value, choices)}"
                yield self.invalid(name, problem, remedy, certain, value)

    def choices(self, allowed: dict[str, str]) -> Iterator[Fault]:
        for name, choices in allowed.items():
            yield from self.one_of(name, choices.split())

    def shaped(self, name: str, is_valid: Callable[[str], object], shape: str) -> Iterator[Fault]:
        """A text, or each entry of a list."""
        value = self.get(name) or []
        for entry in value if isinstance(value, list) else [value]:
            if not is_valid(entry):
                verb = "has an entry that is not" if isinstance(value, list) else "must be"
                yield self.invalid(name, f"{verb} {shape}", about=entry)

    def each_shaped(self, name: str, is_valid: Callable[[str], object], shape: str) -> Iterator[Fault]:
        """Each part of a flag's text with commas."""
        for entry in self.entries(name):
            if not is_valid(entry):
                yield self.invalid(name, f"has an entry that is not {shape}", about=entry)

    def needs_gate(self, name: str, gate: str) -> Iterator[Fault]:
        if self.is_off(gate):
            yield self.invalid(name, f"needs the feature gate {gate}", "Turn the gate on, or remove the setting.")

    def needs(self, name: str, other: str) -> Iterator[Fault]:
        if self.get(name) and not self.get(other):
            yield self.invalid(f"{name} {other}", f"needs `{other}`", "Set both, or neither.")

    def excludes(self, name: str, other: str) -> Iterator[Fault]:
        if self.get(name) and self.get(other):
            yield self.invalid(f"{name} {other}", f"cannot be set together with `{other}`", "Remove one of them.")


def _bounds_text(lowest: float | None, highest: float | None, unit: str) -> str:
    if highest is not None:
        return f"must be from {lowest}{unit} to {highest}{unit}"
    if lowest == INSTANT:
        return "must be greater than zero"
    return "must not be negative" if lowest == 0 else f"must be at least {lowest}{unit}"
