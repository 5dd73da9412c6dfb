"""What the table of a role is made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._declaration import Arguments
from .._module import Module
from .._records import record
from .._results import Result

# A role's variables, without their prefix.
Variables = Mapping[str, Any]


@record
class Call:
    """One task of a step. The step `addons` has one for each add-on."""

    arguments: Arguments
    index: int = 0
    # The module's own results, once it is planned.
    result: Result | None = None


# By step.
Calls = Mapping[str, Sequence[Call]]


@record
class Step:
    # Its name in the role's parts.yml.
    name: str
    # In the summary.
    title: str
    module_name: str
    module: Module[Any]
    # The part of the role that it belongs to, which is also its tag.
    part: str | None = None
    # The options of its tasks, from the role's variables.
    declared: Callable[[Variables], Sequence[Any]] = lambda variables: ()
    # Its tasks, from the earlier steps as they were planned.
    derived: Callable[[Calls], Iterable[Call]] = lambda earlier: ()
    # Advice that follows a refusal of it.
    way_out: str = ""


@record
class Role:
    name: str
    steps: Sequence[Step]
    # Where its options come from, for an error.
    source_of: Callable[[Step], str]
    # What is wrong with the validated options of its declared steps, taken together.
    disagreements: Callable[[Mapping[str, Sequence[Any]]], Iterable[str]] = lambda options: ()
