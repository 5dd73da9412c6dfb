"""The plan of cluster_rbac."""

from __future__ import annotations

import math
from typing import Any

from .._declaration import option
from .._engine.plan import Plan
from .._formats.releases import unknown_release_warning
from .._formats.versions import Version, parse_kubernetes_version
from .._installed.kubeadm import read_stored
from .._kube.cluster import Cluster
from .._kube.objects import ref
from .._module import Module
from .._options import CommonOptions, version_option
from .._records import secret_record
from .grants import JOINING_NODES, binding, ensure_grants, grant, rule, subject

RULES = {
    "get_nodes": grant(
        ref("ClusterRole", "kubeadm:get-nodes"), [rule(["get"], "nodes")], subject("Group", JOINING_NODES)
    ),
    "cluster_admins": [
        binding(
            "kubeadm:cluster-admins", ref("ClusterRole", "cluster-admin"), subject("Group", "kubeadm:cluster-admins")
        )
    ],
    "apiserver_kubelet_client": [
        binding(
            "kubeadm:apiserver-kubelet-client",
            ref("ClusterRole", "system:kubelet-api-admin"),
            subject("User", "kube-apiserver-kubelet-client"),
        )
    ],
    "metrics": grant(
        ref("ClusterRole", "system:prometheus-monitoring"),
        [{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}],
        subject("Group", "system:monitoring"),
    ),
}
_MADE_BY_KUBEADM_SINCE = {"get_nodes": (1, 0), "cluster_admins": (1, 29), "apiserver_kubelet_client": (1, 37)}
# By minor, the patch release that got a rule as a fix.
_BACKPORTS = {"apiserver_kubelet_client": {33: 12, 34: 8, 35: 5, 36: 1}}


@secret_record
class RbacOptions(CommonOptions):
    kubernetes_version: Any = version_option()
    rules: list[str] | None = option("list", elements="str", choices=RULES)


def kubeadm_rules(version: Version) -> list[str]:
    return [
        name
        for name, since in _MADE_BY_KUBEADM_SINCE.items()
        if version.release >= since or version.patch >= _BACKPORTS.get(name, {}).get(version.minor, math.inf)
    ]


def plan_cluster_rbac(cluster: Cluster, options: RbacOptions) -> Plan:
    plan, names, asked = Plan(), options.rules, options.kubernetes_version
    version = None if asked is None else parse_kubernetes_version(asked, "`kubernetes_version`")
    if names is None:
        stored = read_stored(cluster)
        if stored:
            names = kubeadm_rules(version or stored.version)
            plan.warnings += filter(None, [unknown_release_warning(version or stored.version)])
        else:
            names = []
            plan.notes.append("kubeadm did not make this cluster, so it gets only what `rules` names.")
    plan.result["rules"] = [name for name in RULES if name in names]
    ensure_grants(cluster, plan, [obj for name in plan.result["rules"] for obj in RULES[name]])
    return plan


MODULE = Module(RbacOptions, plan_cluster_rbac)
