"""The manifests that a control-plane node should have."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import asdict

from ..._checks import Check, Problem
from ..._errors import ClusterError
from ..._formats import goyaml
from ..._formats.images import parse_image
from ..._formats.merge import clone, dig, same, section
from ..._formats.versions import Version
from ..._installed.kubeadm import Document
from ..._node import layout
from ..._records import secret_record
from ..kubeadm.foundations import lost_by
from ..kubeadm.mirror_pods import StaticPod
from . import manifests, placed_files
from .host import ETCD, Host
from .merging import Fields
from .subject import Renderings, Subject

# kubeadm writes these for a cluster of one member. etcd reads them only while it has no data.
_MEMBERSHIP = ("--initial-cluster", "--initial-cluster-state")
_ETCD_FOLDERS = ("data-dir", "wal-dir")
ENCRYPTION = "encryption-provider-config"


@secret_record
class Replacement:
    before: StaticPod
    after: StaticPod
    manifest: str

    @property
    def has_new_image(self) -> bool:
        return bool(self.before.container["image"] != self.after.container["image"])


def configuration_at(host: Host, stored: Document, version: Version, keeps_etcd: bool) -> Document:
    """The stored version may be that of a prepared upgrade, and each kubeadm has an etcd of its own."""
    document = {**clone(stored), "kubernetesVersion": str(version)}
    if ETCD in host.pods and keeps_etcd and not dig(stored, "etcd", "local", "imageTag"):
        section(document, "etcd", "local")["imageTag"] = parse_image(host.pods[ETCD].container["image"]).tag
    return document


def replacements(subject: Subject, stored: Document, target: Version | None) -> dict[str, Replacement]:
    """`target` is the version of an upgrade that this node's pods still need."""
    host = subject.host
    running = host.control_plane_version
    present = configuration_at(host, stored, running, keeps_etcd=True)
    empty = {"apiVersion": stored["apiVersion"], "certificatesDir": host.certificates}
    configurations = [subject.configuration(configuration_at(host, empty, running, True), is_patched=False)]
    configurations.append(subject.configuration(configuration_at(host, stored, target, False) if target else present))
    if subject.lacks_kubeadm_of(target):
        configurations.append(subject.configuration(present))
    programs = [program for program in host.pods if program != ETCD or not dig(stored, "etcd", "external")]
    phases = ["control-plane all", *(["etcd local"] if ETCD in programs else [])]
    rendered = host.ask("render", renderings=[{"configuration": text, "phases": phases} for text in configurations])
    if target and ETCD in programs and _is_older(manifests.load(ETCD, rendered[1]["etcd.yaml"]), host.pods[ETCD]):
        # As in kubeadm's own upgrade, an etcd that is ahead stays. A stored tag still counts.
        keeping = subject.configuration(configuration_at(host, stored, target, keeps_etcd=True))
        (rendered[1],) = host.ask("render", renderings=[{"configuration": keeping, "phases": phases}])
    found = {}
    for program in programs:
        texts = [files[f"{program}.yaml"] for files in rendered]
        replacement = _replacement(subject, host.pods[program], texts, target is not None)
        if replacement:
            found[program] = replacement
            _check(subject, replacement, stored)
    return found


def _is_older(pod: StaticPod, other: StaticPod) -> bool:
    own, others = (parse_image(one.container["image"]).version for one in (pod, other))
    return bool(own and others and own < others)


def _replacement(subject: Subject, live: StaticPod, texts: list[str], is_upgrade: bool) -> Replacement | None:
    made = Renderings(*(_fields_for(live, text) for text in texts))
    merged = subject.merged(live.program, manifests.to_fields(live.pod), made, is_upgrade, manifests.spelled)
    if not merged.changed:
        return None
    pod = manifests.from_fields(merged.fields)
    is_kubeadms = same(merged.fields, manifests.to_fields(manifests.load(live.program, texts[1]).pod))
    return Replacement(live, manifests.static_pod(live.program, pod), texts[1] if is_kubeadms else goyaml.dump(pod))


def _fields_for(live: StaticPod, text: str) -> Fields:
    fields: Fields = manifests.to_fields(manifests.load(live.program, text).pod)
    if live.program != ETCD:
        return fields
    container = fields["spec"]["containers"][ETCD]
    own = manifests.to_fields(live.container).get("command") or {}
    for flag in _MEMBERSHIP:
        if flag in own:
            container["command"][flag] = own[flag]
        else:
            container["command"].pop(flag, None)
    return fields


def _check(subject: Subject, replacement: Replacement, stored: Document) -> None:
    subject.plan.check(Check.DISRUPTIVE_CHANGE, _disruptions(replacement, stored))
    subject.plan.check(Check.VERSION_SKEW, _etcd_skew(replacement))
    before = replacement.before
    if replacement.has_new_image or before.flags == replacement.after.flags:
        return
    flags = [word for word in manifests.words_of(replacement.after)[1:] if "$(" not in word]
    try:
        complaint = subject.host.ask("judge_flags", service=asdict(manifests.service_of(before)), flags=flags)
    except ClusterError as error:
        subject.plan.advise(Check.INVALID_SETTING, f"The new flags of {before.program}: not checked.", str(error))
        return
    if complaint:
        message = f"The node's {before.program} rejects its new flags: {complaint}."
        subject.plan.refuse(Check.INVALID_SETTING, message, "Fix the stored flag with kubeadm_config.")


def _disruptions(replacement: Replacement, stored: Document) -> Iterator[Problem]:
    before, after = replacement.before, replacement.after
    for foundation in lost_by(before, stored):
        if before.flags.get(foundation.flag) != after.flags.get(foundation.flag):
            yield Problem(
                f"With the stored `{foundation.field}`, {foundation.harm}.",
                "Store the value that runs, or migrate the cluster by hand.",
            )
    # A restore from a snapshot often changes only the volume, and leaves the flag.
    for flag in _ETCD_FOLDERS if before.program == ETCD else ():
        old, new = (placed_files.on_the_node(pod, pod.flag(flag)) for pod in (before, after))
        if old and old != new:
            yield Problem(
                f"etcd would no longer have the node's {old} as its --{flag}, and kubeadm moves no data.",
                "Store that folder, or put it into a kubeadm patch.",
            )
    if ENCRYPTION in before.flags and ENCRYPTION not in after.flags:
        yield Problem(
            f"The API server would lose --{ENCRYPTION}, and could not read what it has encrypted.",
            "Store that flag, or first rewrite every Secret with the provider `identity`.",
        )


def _etcd_skew(replacement: Replacement) -> Iterator[Problem]:
    before, after = (parse_image(pod.container["image"]).version for pod in (replacement.before, replacement.after))
    if replacement.before.program == ETCD and before and after and after.minor - before.minor not in (0, 1):
        yield Problem(
            f"etcd cannot go from {before} to {after}: it goes up by one minor at a time, and never down.",
            "Store a fitting `etcd.image_tag` with kubeadm_config.",
        )


def shadows(host: Host) -> Iterator[Problem]:
    """The kubelet loads every file of that folder, so a backup there can win over the manifest."""
    for path, text in host.survey.texts.items():
        for program in host.pods:
            is_other_file = posixpath.dirname(path) == layout.MANIFESTS and path != layout.manifest_of(program)
            if is_other_file and f"\n  name: {program}\n  namespace: kube-system" in text:
                yield Problem(f"{path} defines {program} too, and may win.", f"Move it out of {layout.MANIFESTS}.")
