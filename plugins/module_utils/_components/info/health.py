"""Observes the control plane: its nodes, their static pods and, with access to it, etcd."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..._installed.kubeadm import KUBEADM_CONFIG, is_external, mirror_pods, read_stored
from ..._kube.cluster import Cluster
from ..._kube.nodes import Node
from ..._kube.objects import Object, labels_of
from ..._records import record
from ..etcd.membership import Membership
from .conditions import (
    COMPONENTS,
    ETCD_CLUSTER,
    ETCD_MEMBER,
    MEMBER_UNHEALTHY,
    POD_CONDITIONS,
    Condition,
    etcd_condition,
    member_condition,
    of_types,
    pod_condition,
    worst,
)
from .looking import Gaps

_ETCD_POD = POD_CONDITIONS["etcd"]


@record
class Health:
    cluster: dict[str, Condition]
    nodes: dict[str, dict[str, Condition]]

    def describe(self) -> dict[str, Any]:
        return asdict(self)


def control_plane_nodes(cluster: Cluster) -> list[Node]:
    return [node for node in cluster.nodes() if node.is_control_plane]


def control_plane(cluster: Cluster, gaps: Gaps) -> dict[str, Any]:
    nodes = gaps.attempt("control_plane", lambda: control_plane_nodes(cluster))
    return {
        "nodes": None if nodes is None else len(nodes),
        "ready_nodes": None if nodes is None else sum(node.ready == "True" for node in nodes),
        "node_names": None if nodes is None else [node.name for node in nodes],
        "has_kubeadm_config": gaps.attempt("control_plane", lambda: cluster.get(KUBEADM_CONFIG) is not None),
    }


def observe_health(cluster: Cluster, gaps: Gaps, membership: Membership | None, is_etcd_asked: bool) -> Health:
    nodes = gaps.attempt("conditions", lambda: control_plane_nodes(cluster))
    pods = gaps.attempt("conditions", lambda: _pods_by_place(cluster)) if nodes else {}
    is_stacked = _is_stacked(cluster, gaps, pods or {})
    by_node = {node.name: _pod_conditions(node, pods, is_stacked) for node in nodes or ()}
    if is_stacked and is_etcd_asked:
        silence = Condition("Unknown", "MemberInspectionFailed", "No etcd member could be asked.")
        for name, found in by_node.items():
            found[ETCD_MEMBER] = member_condition(name, membership) if membership else silence
    components = of_types(by_node, *(kind for kind in POD_CONDITIONS.values() if kind != _ETCD_POD))
    etcd = [("", etcd_condition(membership))] if membership else []
    # What is wrong with a member is already part of etcd's own condition.
    etcd += [part for part in of_types(by_node, _ETCD_POD, ETCD_MEMBER) if part[1].reason != MEMBER_UNHEALTHY]
    if not etcd and (nodes or is_etcd_asked):
        etcd = [("", Condition("Unknown", "", "etcd runs outside the cluster, and no member could be asked."))]
    overall = {COMPONENTS: worst("ControlPlaneComponents", components), ETCD_CLUSTER: worst("EtcdCluster", etcd)}
    if nodes is None:
        blind = Condition("Unknown", "InspectionFailed", "The Nodes cannot be listed.")
        overall = {COMPONENTS: blind, ETCD_CLUSTER: overall[ETCD_CLUSTER] if membership else blind}
    return Health(overall, by_node)


def _pods_by_place(cluster: Cluster) -> dict[tuple[str, str], Object]:
    return {(pod["spec"]["nodeName"], labels_of(pod)["component"]): pod for pod in mirror_pods(cluster)}


def _is_stacked(cluster: Cluster, gaps: Gaps, pods: dict[tuple[str, str], Object]) -> bool:
    stored = gaps.attempt("conditions", lambda: read_stored(cluster))
    return not is_external(stored) if stored else any(component == "etcd" for _, component in pods)


def _pod_conditions(node: Node, pods: dict[tuple[str, str], Object] | None, is_stacked: bool) -> dict[str, Condition]:
    blind = Condition("Unknown", "PodInspectionFailed", "The pods cannot be listed.")
    if pods is not None and not pods:
        # As with k3s, which runs its components inside one process.
        blind = Condition("Unknown", "NoStaticPods", "No node of this cluster shows static pods like kubeadm's.")
    return {
        kind: pod_condition(node, component, pods.get((node.name, component))) if pods else blind
        for component, kind in POD_CONDITIONS.items()
        if component != "etcd" or is_stacked
    }
