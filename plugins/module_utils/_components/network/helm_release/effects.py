"""The objects of a revision, and the writes that Helm sends to get from one revision to the next."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from ...._engine.diff import content
from ...._engine.steps import Write
from ...._formats.merge import clone, same, section
from ...._installed.helm import NAME_ANNOTATION, NAMESPACE_ANNOTATION, ReleaseName
from ...._kube.cluster import Cluster
from ...._kube.objects import Object, Ref, annotations_of, ref_of
from ...._records import record
from ...._sources.documents import objects_in
from ...._sources.files import File
from ..chart_fields import FieldPath, three_way, unmet
from ..cilium_values import is_made_by_chart


@record
class Manifest:
    """As Helm sends them: each in its namespace, and marked as the release's."""

    objects: dict[Ref, Object]
    # The certificates that the chart makes, perhaps anew each time.
    generated: frozenset[Ref]
    hooks: list[Object]

    def comparable(self, target: Ref) -> Object | None:
        obj = self.objects.get(target)
        if obj and target in self.generated:
            return {**obj, "data": dict.fromkeys(obj["data"])}
        return obj

    def differences(self, other: Manifest) -> list[Ref]:
        targets = {**self.objects, **other.objects}
        return [target for target in targets if not same(self.comparable(target), other.comparable(target))]


NOTHING = Manifest({}, frozenset(), [])


def manifest_of(cluster: Cluster, name: ReleaseName, record: dict[str, Any]) -> Manifest:
    def parsed(text: str) -> list[Object]:
        return objects_in([File(f"The manifest of the release {name}", text.encode())])

    objects = {}
    for obj in parsed(record.get("manifest") or ""):
        cluster.redactor.hide_secret_data(obj)
        resource = cluster.resource(obj["apiVersion"], obj["kind"])
        metadata = obj["metadata"]
        namespace = metadata.pop("namespace", None) or name.namespace
        if resource is None or resource.namespaced:
            metadata["namespace"] = namespace
        section(metadata, "labels")["app.kubernetes.io/managed-by"] = "Helm"
        section(metadata, "annotations").update({NAME_ANNOTATION: name.name, NAMESPACE_ANNOTATION: name.namespace})
        objects[ref_of(obj)] = obj
    values = record.get("config") or {}
    generated = frozenset(target for target, obj in objects.items() if is_made_by_chart(obj, values))
    return Manifest(objects, generated, [obj for hook in record.get("hooks") or [] for obj in parsed(hook["manifest"])])


def is_kept(obj: Object | None) -> bool:
    return annotations_of(obj).get("helm.sh/resource-policy", "").strip().lower() == "keep"


def reset_edits(old: Manifest, writes: Iterable[Write]) -> Iterator[tuple[Ref, list[FieldPath]]]:
    """The fields that someone has changed since the release wrote them, and that these writes change again."""
    for write in writes:
        if write.before and write.after and write.ref in old.objects:
            edited = set(unmet(old.comparable(write.ref) or {}, write.before))
            paths = [path for path in unmet(write.after, write.before) if path in edited]
            if paths:
                yield write.ref, paths


def upgrade_effects(cluster: Cluster, old: Manifest, new: Manifest) -> Iterator[Write]:
    for target, obj in new.objects.items():
        live = cluster.get(target)
        is_generated = target in new.generated
        if live is None:
            yield Write("apply", target, None, obj, can_insist_on_absence=False, has_generated_data=is_generated)
            continue
        after = clone(three_way(old.objects.get(target), obj, live))
        if not same(content(live), content(after)):
            yield Write("update", target, live, after, has_generated_data=is_generated)
    # An upgrade looks for the keep annotation on the live object, and an uninstall in the manifest.
    dropped = [target for target in old.objects if target not in new.objects]
    yield from deletions(cluster, [target for target in dropped if not is_kept(cluster.get(target))])


def deletions(cluster: Cluster, targets: Collection[Ref]) -> Iterator[Write]:
    for target in targets:
        live = cluster.get(target)
        if live and "deletionTimestamp" not in live["metadata"]:
            yield Write("delete", target, live, None)
