"""Keeps a user's patches on an add-on whose objects `kubeadm upgrade` writes anew.

The patches come first, and the module's own edits after them. A patch that would take such an edit back is an error.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import field, replace

from ..._engine.plan import Plan
from ..._engine.revisions import REVISION
from ..._engine.steps import Phase, Write
from ..._errors import ClusterError, Forbidden, InputError
from ..._formats.merge import clone, dig, merge_patch, same, section
from ..._formats.patches.in_place import repatch
from ..._formats.patches.patch import Patch, parse_patches
from ..._formats.patches.undo import Record, undo
from ..._formats.values import some
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, Ref, annotations_of, new_object, ref, ref_of
from ..._records import record

# By object. It has several, the oldest first, from the first write of a run until all objects are written.
Records = dict[str, list[Record]]
_PATCHES_KEY = "patches"
_RECORDS_KEY = "undo"
# These change from run to run, so no patch sees them.
_COUNTERS = (REVISION, "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation")


@record
class Remembered:
    config_map: Object | None = None
    patches: list[Patch] = field(default_factory=list)
    records: Records = field(default_factory=dict)

    def unpatched(self, live: Object) -> Object:
        for entry in reversed(self.records.get(str(ref_of(live)), [])):
            live = undo(live, entry)
        return live


def store_of(addon: str) -> Ref:
    return ref("ConfigMap", f"postboot-patches-{addon}")


def read_remembered(cluster: Cluster, addon: str) -> Remembered:
    config_map = cluster.get(store_of(addon))
    if config_map is None:
        return Remembered()
    try:
        patches = parse_patches(json.loads(config_map["data"][_PATCHES_KEY]))
        records = {
            name: [{"old": dict(record["old"]), "new": dict(record["new"])} for record in history]
            for name, history in json.loads(config_map["data"][_RECORDS_KEY]).items()
        }
    except (AttributeError, InputError, KeyError, TypeError, ValueError):
        raise ClusterError(
            f"{store_of(addon)} does not hold the patches of the last run as we wrote them. Restore it, or delete it "
            "and give `patches` again. What the old patches changed then stays."
        ) from None
    return Remembered(config_map, patches, records)


def forget_patches(cluster: Cluster, plan: Plan, addon: str) -> None:
    """Call it after the other deletes. Someone who may not read the patches has stored none."""
    try:
        plan.delete(cluster.get(store_of(addon)))
    except Forbidden:
        return


class Patching:
    """A planner edits an object between `open` and `close`, or leaves it to `amend`. Then it calls `finish`."""

    def __init__(self, cluster: Cluster, plan: Plan, addon: str, typed: object) -> None:
        self._cluster = cluster
        self._plan = plan
        self._store = store_of(addon)
        self._is_given = typed is not None
        given = parse_patches(typed)
        try:
            self._last = read_remembered(cluster, addon)
        except Forbidden:
            # Whoever uses no patches needs no right to their ConfigMap.
            if self._is_given:
                raise
            self._last = Remembered()
        self._patches = given if self._is_given else self._last.patches
        self._records: dict[Ref, Record] = {}

    @property
    def is_used(self) -> bool:
        return bool(self._patches or self._last.records)

    def concerns(self, target: Ref) -> bool:
        """Whether the object has a patch, or has one to undo."""
        is_targeted = any(patch.target.matches(new_object(target)) for patch in self._patches)
        return is_targeted or str(target) in self._last.records

    def open(self, obj: Object) -> Object:
        """A copy with today's patches in place of the last run's."""
        target = ref_of(obj)
        history = self._last.records.get(str(target)) or [{}]
        # After a run that died, the object may be in the state of any of these. An undo skips what is not there.
        for entry in reversed(history[1:]):
            obj = undo(obj, entry)
        patched, self._records[target] = self._repatch(obj, history[0])
        return patched

    def close(self, edited: Object) -> None:
        target = ref_of(edited)
        again, self._records[target] = self._repatch(edited, self._records[target])
        if not same(again, edited):
            raise InputError(
                f"A patch and another option of this task set {some(_fields(merge_patch(edited, again)))} of {target} "
                f"to different values. Set it in one place.{self._origin}"
            )

    def overwrites(self, config_map: Ref, key: str) -> bool:
        """Whether the patches decide the text of this key."""
        blank = new_object(config_map, data={key: ""})
        for patch in self._patches:
            try:
                if dig(repatch(blank, None, [patch])[0], "data", key):
                    return True
            except InputError:
                # It needs another key of the real object.
                continue
        return False

    def amend(self, target: Ref) -> None:
        """Patches an object as the plan leaves it."""
        if target in self._records or not self.concerns(target):
            return
        for steps in self._plan.phases.values():
            for position, step in enumerate(steps):
                if isinstance(step, Write) and step.ref == target and step.after:
                    steps[position] = replace(step, after=self._with_all_rules(step.after))
                    return
        live = self._cluster.get(target)
        if live:
            self._plan.put(live, self._with_all_rules(live))

    def finish(self, patchable: Sequence[Ref]) -> None:
        for target in patchable:
            self.amend(target)
        self._require_targets(patchable)
        records = {str(target): [record] for target, record in self._records.items() if record}
        stored = self._last.config_map
        if self._patches or stored:
            # Before any object changes, so that a run that dies leaves what is needed to undo either state.
            meanwhile = self._with_content(stored, _joined(self._last.records, records))
            if not same(stored, meanwhile):
                write = Write("update" if stored else "create", self._store, stored, meanwhile)
                self._plan.phases[Phase.PREPARE].insert(0, write)
            if self._patches:
                self._plan.put(meanwhile, self._with_content(stored, records), Phase.CLEAN_UP)
            else:
                self._plan.delete(meanwhile)

    @property
    def _origin(self) -> str:
        if self._is_given:
            return ""
        return f" The patches are those of an earlier run, from {self._store}. Give `patches` to change them."

    def _repatch(self, obj: Object, record: Record) -> tuple[Object, Record]:
        bare: Object = clone(obj)
        if not self.concerns(ref_of(obj)):
            return bare, {}
        counters = [
            (path, key, annotations_of(dig(bare, *path)).pop(key))
            for path in ((), ("spec", "template"))
            for key in _COUNTERS
            if key in annotations_of(dig(bare, *path))
        ]
        try:
            patched, record = repatch(bare, record, self._patches)
        except InputError as error:
            raise InputError(f"{error}{self._origin}") from None
        for path, key, value in counters:
            section(patched, *path, "metadata", "annotations")[key] = value
        return patched, record

    def _with_all_rules(self, obj: Object) -> Object:
        """The module would put a role's lost rule back in each run."""
        patched = self.open(obj)
        if any(rule not in (patched.get("rules") or []) for rule in self._last.unpatched(obj).get("rules") or []):
            raise InputError(
                f"A patch takes a rule away from {ref_of(obj)}, and may only add some. "
                f"Use a JSON patch with the path /rules/-.{self._origin}"
            )
        return patched

    def _require_targets(self, patchable: Sequence[Ref]) -> None:
        opened = [new_object(target) for target in self._records]
        for number, patch in enumerate(self._patches, 1):
            if not any(map(patch.target.matches, opened)):
                names = ", ".join(f"{target.kind}/{target.name}" for target in dict.fromkeys(patchable))
                raise InputError(
                    f"The target of patch {number}, {patch.target}, matches no object. "
                    f"This module patches these, if they exist: {names}.{self._origin}"
                )

    def _with_content(self, stored: Object | None, records: Records) -> Object:
        config_map: Object = clone(stored) or new_object(self._store)
        section(config_map, "data").update(
            {
                _PATCHES_KEY: json.dumps([patch.as_option() for patch in self._patches], sort_keys=True),
                _RECORDS_KEY: json.dumps(records, sort_keys=True),
            }
        )
        return config_map


def _joined(earlier: Records, later: Records) -> Records:
    joined = {name: list(history) for name, history in earlier.items()}
    for name, (entry,) in later.items():
        if not same(joined.setdefault(name, [])[-1:], [entry]):
            joined[name].append(entry)
    return joined


def _fields(difference: Object, path: str = "") -> list[str]:
    names = []
    for key, value in difference.items():
        names += _fields(value, f"{path}{key}.") if isinstance(value, dict) and value else [f"`{path}{key}`"]
    return names
