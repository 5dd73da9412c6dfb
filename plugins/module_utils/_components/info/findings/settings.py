"""The stored configurations, by the rules that the modules use: for today's version, and for the target's."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from ...._checks import Problem
from ...._configuration.fault import Fault, Program
from ...._configuration.validation import Document, faults
from ...._formats.releases import Capability
from ...._formats.values import some
from ...._formats.versions import Version
from ...._kube.parallel import in_parallel
from ...._records import record
from ...kubeadm.mounted_files import mounted_anyway
from ...kubeadm.setting_checks import is_empty_leftover
from ...kubelet.checks import MISMATCHES
from ...kubelet.running import cgroup_version
from ...kubelet.stored import config_map_of, configuration_in
from ...upgrade.checks import proxy_configuration
from .subject import Subject

_MODULES = {"kubeadm": "kubeadm_config", "kubelet": "kubelet_config", "kube-proxy": "kube_proxy_state"}


@record
class _Found:
    program: Program
    fault: Fault
    is_there_today: bool

    @property
    def is_fatal(self) -> bool:
        return self.fault.certain and not self.fault.ignored

    @property
    def is_kubeadm_gate(self) -> bool:
        return self.program == "kubeadm" and self.fault.paths[0][0] == "featureGates"

    @property
    def problem(self) -> Problem:
        return Problem(self.fault.message, f"{self.fault.remedy} Use postboot.k8s.{_MODULES[self.program]}.")


def _kubelet_configuration(subject: Subject) -> Document | None:
    cluster = subject.cluster
    configmap = cluster.get(config_map_of(cluster.version, subject.stored)) if subject.stored else None
    return configuration_in(configmap) if configmap else None


def _judged(subject: Subject, program: Program, document: Document, today: Version) -> Iterator[_Found]:
    now = faults(program, document, today)
    # What is wrong today is not listed again for the target.
    known = {(fault.kind, fault.paths) for fault in now if fault.certain}
    later = faults(program, document, max(today, subject.kubeadm))
    for fault in [*now, *(fault for fault in later if fault not in now and (fault.kind, fault.paths) not in known)]:
        if not is_empty_leftover(fault, document) and not mounted_anyway(subject.cluster, document, document, fault):
            yield _Found(program, fault, fault in now)


def _of_kubeadm(subject: Subject) -> Iterator[_Found]:
    if subject.stored:
        yield from _judged(subject, "kubeadm", subject.stored.document, subject.stored.version)


def _of_kubelet(subject: Subject) -> Iterator[_Found]:
    yield from _judged(subject, "kubelet", _kubelet_configuration(subject) or {}, subject.cluster.version)


def _of_kube_proxy(subject: Subject) -> Iterator[_Found]:
    found = proxy_configuration(subject.cluster)
    if found:
        yield from _judged(subject, "kube-proxy", *found)


def _found(subject: Subject, finding: str) -> list[_Found]:
    """One configuration that cannot be read does not hide the faults of the others."""
    found: list[_Found] = []
    for look in (_of_kubeadm, _of_kubelet, _of_kube_proxy):
        with subject.gaps.looking_at(finding):
            found += [one for one in look(subject) if not one.is_kubeadm_gate]
    return found


def invalid_today(subject: Subject) -> Iterator[Problem]:
    return (one.problem for one in _found(subject, "invalid_setting") if one.is_fatal and one.is_there_today)


def invalid_after_upgrade(subject: Subject) -> Iterator[Problem]:
    return (one.problem for one in _found(subject, "invalid_after_upgrade") if one.is_fatal and not one.is_there_today)


def doubtful(subject: Subject) -> Iterator[Problem]:
    return (one.problem for one in _found(subject, "doubtful_setting") if not one.is_fatal)


def refused_feature_gates(subject: Subject) -> Iterator[Problem]:
    for fault in faults("kubeadm", subject.stored.document, subject.kubeadm) if subject.stored else ():
        found = _Found("kubeadm", fault, is_there_today=False)
        if found.is_kubeadm_gate and fault.certain:
            yield found.problem


def mismatches(subject: Subject) -> Iterator[Problem]:
    document = _kubelet_configuration(subject)
    if document:
        for mismatch in MISMATCHES.values():
            yield from mismatch(subject.cluster, document)


def deprecated_proxy_mode(subject: Subject) -> Iterator[Problem]:
    found = proxy_configuration(subject.cluster) if Capability.DEPRECATED_IPVS.is_in(subject.kubeadm) else None
    if found and found[0].get("mode") == "ipvs":
        yield Problem(
            "kube-proxy's mode ipvs is deprecated from Kubernetes 1.35 on. It still works there.",
            "Plan the move to `mode: nftables`, which needs Linux 5.13 and a network plugin that supports it.",
        )


def cgroup_v1(subject: Subject) -> Iterator[Problem]:
    cluster, limit = subject.cluster, subject.options.max_checked_nodes
    is_crossing = Capability.CGROUP_V2_ONLY.is_in(subject.kubeadm) and not Capability.CGROUP_V2_ONLY.is_in(
        cluster.version
    )
    document = _kubelet_configuration(subject) if is_crossing else None
    if document is None or document.get("failCgroupV1") is False:
        return
    if "kubelets" not in subject.options.gather:
        subject.gaps.note("cgroup_v1", "Reading the kubelets is opt-in: it needs `get` on nodes/proxy.")
        return
    nodes = list(islice(cluster.list("Node", page_size=min(limit + 1, 250)), limit + 1))
    if len(nodes) > limit:
        subject.gaps.note("cgroup_v1", f"`max_checked_nodes` leaves out the nodes after the first {limit}.")
    names = [node["metadata"]["name"] for node in nodes[:limit]]
    versions = dict(zip(names, in_parallel(lambda node: cgroup_version(cluster, node), nodes[:limit])))
    silent = [name for name in names if versions[name] is None]
    if silent:
        subject.gaps.note("cgroup_v1", f"The kubelet does not answer on {some(silent)}.")
    old = [name for name in names if versions[name] == 1]
    if old:
        yield Problem(
            f"{some(old)}: The node has cgroup v1, on which a kubelet of 1.35 does not start by default.",
            "Move it to cgroup v2, or set `failCgroupV1: false` with postboot.k8s.kubelet_config.",
        )
