"""What a task asks to see in the cluster, and whether an edit by hand stands in its way.

An update either keeps every edit, or resets them all. So it resets them only where the task replaces each one.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence

from ..._checks import Problem
from ..._engine.field_trees import KeyPath, value_at
from ..._formats.images import parse_image
from ..._formats.merge import dig, same, section
from ..._formats.quantities import quantity
from ..._formats.values import some
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, Ref
from ..._records import record
from .api import Values
from .edits import container_field, editors, edits_in
from .versions import order

_POD_FIELDS = ("tolerations", "affinity", "nodeSelector")


@record
class Wish:
    title: str
    target: Ref
    field: KeyPath
    is_met: Callable[[Object | None], bool] = dataclasses.field(compare=False)
    # What the field holds now, as a change to the configuration, for a rollback.
    # None where it may hold more than the task replaces.
    running: Values | None = None

    def __str__(self) -> str:
        return f"{self.title} in {self.target}"


def image_wish(target: Ref, field: KeyPath, build: str, is_new_build: bool) -> Wish:
    """The tag of an image may number its builds in another way than the add-on does."""

    def is_met(workload: Object | None) -> bool:
        text = value_at(workload, field)
        if text is None:
            return True
        image = parse_image(text, f"The image of {target}")
        is_held = is_new_build and bool(editors(workload, field))
        return image.tag == build or (image.version in (None, order(build)[0]) and not is_held)

    return Wish("the image", target, field, is_met)


def pod_wishes(target: Ref, live: Object | None, given: Values) -> Iterator[Wish]:
    """For the keys of `configuration_values` whose field is the same in every add-on."""
    for key in _POD_FIELDS:
        if given.get(key) is not None:
            yield _unless_edited(target, live, (key,), ("f:spec", "f:template", "f:spec", f"f:{key}"), given[key])
    for side in ("limits", "requests"):
        for name in ("cpu", "memory"):
            amount = dig(given, "resources", side, name)
            if amount is not None:
                field = container_field(target.name, "f:resources", f"f:{side}", f"f:{name}")
                yield _unless_edited(target, live, ("resources", side, name), field, amount)


def _unless_edited(target: Ref, live: Object | None, path: tuple[str, ...], field: KeyPath, wanted: object) -> Wish:
    """EKS may add to the value, so it is compared only where someone else holds the field."""

    def is_met(workload: Object | None) -> bool:
        value = value_at(workload, field)
        if path[0] == "resources":
            return not editors(workload, field) or quantity(value) == quantity(str(wanted))
        return not editors(workload, field) or same(value, wanted)

    running: Values = {}
    section(running, *path[:-1])[path[-1]] = value_at(live, field)
    return Wish(".".join(path), target, field, is_met, running)


def unmet(cluster: Cluster, wishes: Iterable[Wish]) -> list[Wish]:
    return [wish for wish in wishes if not wish.is_met(cluster.get(wish.target))]


def blocked(cluster: Cluster, wishes: Iterable[Wish]) -> list[Wish]:
    return [wish for wish in unmet(cluster, wishes) if editors(cluster.get(wish.target), wish.field)]


def other_edits(cluster: Cluster, parts: Sequence[Ref], wishes: Sequence[Wish], with_added: bool) -> list[str]:
    """Those that the task does not replace."""
    cluster.prefetch(parts)
    found = [str(wish) for wish in blocked(cluster, wishes) if wish.running is None]
    known = [wish for wish in wishes if wish.running is not None or str(wish) in found]
    for target in parts:
        for edit in edits_in(cluster.get(target)):
            is_known = any(wish.target == target and edit.is_within(wish.field) for wish in known)
            if not is_known and (with_added or not edit.is_added):
                found.append(f"{edit} in {target}")
    return list(dict.fromkeys(found))


def lost_edits(cluster: Cluster, in_the_way: Sequence[Wish], lost: Sequence[str]) -> Iterator[Problem]:
    if lost:
        managers = sorted({name for wish in in_the_way for name in editors(cluster.get(wish.target), wish.field)})
        yield Problem(
            f"{some(managers)} set {some(in_the_way)}. EKS changes that only by resetting every edit of the add-on, "
            f"and so these may be lost: {some(lost, 10)}.",
            "Give those that you need in this task's options or in `configuration_values`, which EKS then keeps. "
            "If this check still names one that you have given, ignore it for one run.",
        )
