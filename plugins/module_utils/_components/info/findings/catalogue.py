"""Every finding, by its id. docs/audit.md explains each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict

from ...._checks import Problem
from ...._formats.values import counted
from ...._records import record
from . import coredns, eks, network, running, settings, skew, upgrade
from .subject import Subject

# Broken now, or the upgrade will fail; the upgrade will undo it, or it does not run as stored; good to know.
ERROR, WARNING, INFO = SEVERITIES = ("error", "warning", "info")


@record
class Rule:
    severity: str
    look: Callable[[Subject], Iterable[Problem]]


def _incomplete(subject: Subject) -> Iterator[Problem]:
    """Else a cluster of which nothing may be read would pass for a sound one."""
    errors = subject.gaps.errors
    if errors:
        yield Problem(
            f"{counted(len(errors), 'read')} failed, so findings may be missing. {errors[0]}",
            "See what was not checked, and why.",
        )


FINDINGS = {
    "certificate_critical": Rule(ERROR, running.critical_certificates),
    "control_plane_unhealthy": Rule(ERROR, running.unhealthy_control_plane),
    "etcd_unhealthy": Rule(ERROR, running.unhealthy_etcd),
    "no_network_plugin": Rule(ERROR, network.no_plugin),
    "several_network_plugins": Rule(ERROR, network.several_plugins),
    "no_service_proxy": Rule(ERROR, network.no_service_proxy),
    "cidr_overlap": Rule(ERROR, network.overlapping_ranges),
    "uncovered_node": Rule(ERROR, eks.nodes_without_eni_config),
    "invalid_env": Rule(ERROR, eks.invalid_aws_node),
    "invalid_corefile": Rule(ERROR, coredns.unloadable),
    "no_dns": Rule(ERROR, coredns.unanswered),
    "dns_loop": Rule(ERROR, coredns.loops),
    "version_skew": Rule(ERROR, skew.today),
    "unreachable_target": Rule(ERROR, skew.unreachable_target),
    "skew_after_upgrade": Rule(ERROR, skew.after_upgrade),
    "broken_kubeadm_config": Rule(ERROR, upgrade.broken_kubeadm_config),
    "invalid_setting": Rule(ERROR, settings.invalid_today),
    "invalid_after_upgrade": Rule(ERROR, settings.invalid_after_upgrade),
    "cgroup_v1": Rule(ERROR, settings.cgroup_v1),
    "kubeadm_ceiling": Rule(ERROR, coredns.too_new),
    "coredns_refused": Rule(ERROR, coredns.unmigratable),
    "certificate_expiring": Rule(WARNING, running.expiring_certificates),
    "etcd_member_without_node": Rule(WARNING, running.etcd_orphans),
    "unknown_feature_gate": Rule(WARNING, settings.refused_feature_gates),
    "doubtful_setting": Rule(WARNING, settings.doubtful),
    "setting_mismatch": Rule(WARNING, settings.mismatches),
    "addon_returns": Rule(WARNING, upgrade.returning_addons),
    "kube_proxy_reset": Rule(WARNING, upgrade.kube_proxy_reset),
    "coredns_reset": Rule(WARNING, coredns.reset),
    "eks_overwrites": Rule(WARNING, eks.overwritten_edits),
    "control_plane_drift": Rule(WARNING, running.control_plane_drift),
    "certificate_drift": Rule(WARNING, running.certificate_drift),
    "kubelet_drift": Rule(WARNING, running.kubelet_drift),
    "cidr_mismatch": Rule(WARNING, network.disagreeing_ranges),
    "addon_not_ready": Rule(WARNING, running.unready_addons),
    "node_not_ready": Rule(WARNING, running.unready_nodes),
    "deprecated_proxy_mode": Rule(INFO, settings.deprecated_proxy_mode),
    "pinned_image": Rule(INFO, upgrade.pinned_images),
    "unknown_network_plugin": Rule(INFO, network.unknown_plugin),
    "unknown_release": Rule(INFO, upgrade.unknown_release),
    # Last, to see what the others could not read.
    "audit_incomplete": Rule(WARNING, _incomplete),
}


def collect(subject: Subject) -> list[dict[str, str]]:
    """Worst first. What a rule found before it was denied a read is kept."""
    found: list[dict[str, str]] = []
    for name, rule in FINDINGS.items():
        if name in subject.options.ignore_findings:
            continue
        with subject.gaps.looking_at(name):
            for problem in rule.look(subject):
                found.append({"id": name, "severity": rule.severity, **asdict(problem)})
    return sorted(found, key=lambda finding: SEVERITIES.index(finding["severity"]))
