"""Every safety check, by the id that a refusal reports and `ignore_checks` takes."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

CHECKS = {
    "cidr_mismatch": "The pod range differs from kubeadm's, or from the one that the plugin already uses.",
    "cidr_overlap": "The pod range overlaps the service range or a node's address; for nftables, those two overlap.",
    "crd_in_use": "A CustomResourceDefinition would be deleted, and with it objects that the task does not own.",
    "downgrade": "The version asked for is older than the one installed.",
    "empty_manifest": "The sources hold no object. Nothing is pruned then, even if this check is ignored.",
    "encapsulation_change": "A running pod network would change its encapsulation, which interrupts its traffic.",
    "eni_config_in_use": "An ENIConfig that a node uses would be deleted.",
    "foreign_owner": "Helm, an operator, an EKS managed add-on or another ApplySet owns an object that would change.",
    "healthy_member": "Pruning would remove an etcd member that is healthy.",
    "invalid_corefile": "The Corefile is one that CoreDNS would not load.",
    "invalid_env": "The variables of aws-node combine in a way that stops it from starting.",
    "kubeadm_ceiling": "The CoreDNS version is newer than this cluster's kubeadm can migrate from.",
    "last_member": "The last etcd member would be removed.",
    "lossy_conversion": "The ClusterConfiguration holds a setting that the target API version cannot express.",
    "no_replacement": "kube-proxy or aws-node has pods scheduled, and nothing that is ready replaces it.",
    "other_plugin": "Another network plugin is installed.",
    "plugin_in_use": "Running pods outside the host's network depend on the plugin that would be removed.",
    "quorum": "The etcd members that remain would have no quorum.",
    "uncovered_node": "Custom networking would be on, and a node has no ENIConfig.",
    "unknown_feature_gate": "The kubeadm of that version would refuse a feature gate.",
    "unknown_version": "The Corefile's migration rules do not cover this CoreDNS version.",
    "version_skew": "The version is outside Kubernetes' skew policy for the live API server.",
}
GUARDS_DATA = frozenset({"quorum", "last_member", "healthy_member", "crd_in_use"})


@dataclass(frozen=True)
class Problem:
    """What a check found. A module refuses with it, and the audit reports it. Both parts are whole sentences."""

    message: str
    remedy: str


def is_ignored(check: str, ignore_checks: Collection[str]) -> bool:
    return check in ignore_checks or ("all" in ignore_checks and check not in GUARDS_DATA)
