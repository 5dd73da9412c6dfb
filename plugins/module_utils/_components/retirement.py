"""The health checks of the role retire_control_plane_node, and what is left to do once the etcd member is gone."""

from __future__ import annotations

from collections.abc import Collection
from urllib.parse import urlsplit

from .._declaration import option
from .._engine.plan import Plan
from .._errors import ClusterError, InputError
from .._etcd.access import Access, has_access_options
from .._etcd.options import EtcdOptions
from .._formats.values import did_you_mean, object_name, server_url, some
from .._installed.kubeadm import is_external, read_stored
from .._kube.cluster import Cluster
from .._kube.objects import ref
from .._module import Module
from .._records import secret_record
from .etcd.membership import Membership
from .etcd.survey import survey
from .info.health import control_plane_nodes, observe_health
from .info.looking import Gaps
from .kubeadm.stored import remove_api_endpoints


@secret_record
class RetirementOptions(EtcdOptions):
    name: str = option("str", required=True)
    must_stay_healthy: list[str] | None = option("list", elements="str")
    delete_node: bool = option("bool", default=False)


class _ControlPlane:
    def __init__(self, cluster: Cluster, options: RetirementOptions) -> None:
        self.name = object_name(options.name, "The node")
        self.nodes = {node.name: node for node in control_plane_nodes(cluster)}
        if not self.nodes:
            raise ClusterError("This cluster has no control-plane Nodes. A managed control plane replaces its own.")
        self.etcd = _stacked_etcd(cluster, options)
        gaps = Gaps()
        conditions = observe_health(cluster, gaps, self.etcd, self.etcd is not None).nodes
        if gaps.subjects:
            raise ClusterError(f"The control plane's health cannot be checked. {' '.join(gaps.subjects)}")
        members = {member.name for member in self.etcd.members} if self.etcd else set()
        self.is_member = self.name in members
        # A Node without a member was retired earlier.
        self.complaints = {
            name: list(dict.fromkeys(found.message for found in conditions[name].values() if found.status != "True"))
            for name in self.nodes
            if name in members or not self.etcd
        }

    def healthy_others(self) -> list[str]:
        return [name for name, complaints in self.complaints.items() if name != self.name and not complaints]

    def account(self, names: Collection[str]) -> str:
        return " ".join(f"{name}: {' '.join(self.complaints.get(name, ['It is gone.']))}" for name in names)


def _stacked_etcd(cluster: Cluster, options: RetirementOptions) -> Membership | None:
    if is_external(read_stored(cluster)):
        return None
    if not has_access_options(options):
        raise InputError("etcd runs on this cluster's nodes. Give its credentials in `retire_control_plane_node_etcd`.")
    return survey(cluster, Access(cluster, options))


def plan_retirement(cluster: Cluster, options: RetirementOptions) -> Plan:
    control_plane = _ControlPlane(cluster, options)
    if options.must_stay_healthy is None:
        return _before(cluster, control_plane)
    return _after(cluster, control_plane, options.must_stay_healthy, options.delete_node)


def _report(healthy: list[str]) -> Plan:
    return Plan(result={"healthy_nodes": healthy}, notes=[f"Healthy among the others: {some(healthy) or 'none'}."])


def _before(cluster: Cluster, control_plane: _ControlPlane) -> Plan:
    name, healthy = control_plane.name, control_plane.healthy_others()
    plan = _report(healthy)
    plan.result["has_stacked_etcd"] = control_plane.etcd is not None
    if name not in control_plane.nodes and not control_plane.is_member:
        if any(node.name == name for node in cluster.nodes()):
            raise ClusterError(f"The Node {name} is not part of the control plane. Drain and delete it with kubectl.")
        plan.warnings.append(
            f"{name} is neither a Node nor an etcd member, so it counts as retired. The control plane is "
            f"{some(control_plane.nodes)}.{did_you_mean(name, control_plane.nodes)}"
        )
        return plan
    ailing = [other for other in control_plane.complaints if other != name and other not in healthy]
    if not healthy:
        raise ClusterError(
            f"Without {name} no healthy control-plane node would be left. {control_plane.account(ailing)}".rstrip()
            + " Add or repair one first."
        )
    if ailing and control_plane.complaints.get(name) == []:
        raise ClusterError(
            f"{name} is healthy, and must stay while others are not. {control_plane.account(ailing)} "
            f"First repair or retire {some(ailing)}."
        )
    _check_addresses(cluster, control_plane)
    return plan


def _check_addresses(cluster: Cluster, control_plane: _ControlPlane) -> None:
    """kubeadm's API server talks only to the etcd member beside it, so it stops working when that leaves."""
    name, stored = control_plane.name, read_stored(cluster)
    own = {name, *(control_plane.nodes[name].addresses if name in control_plane.nodes else ())}
    own -= {address for node in control_plane.nodes.values() if node.name != name for address in node.addresses}
    endpoint = stored.document.get("controlPlaneEndpoint") if stored else None
    if endpoint and urlsplit(server_url(endpoint, "kubeadm's controlPlaneEndpoint")).hostname in own:
        raise ClusterError(
            f"kubeadm's controlPlaneEndpoint, {endpoint}, is the address of {name}, so the nodes would lose the API "
            "server. First move it, and the nodes' kubeconfigs, to an address that stays."
        )
    if urlsplit(cluster.server).hostname in own:
        raise ClusterError(f"This task reaches the API server on {name} itself. Connect through another node.")


def _after(cluster: Cluster, control_plane: _ControlPlane, must_stay_healthy: list[str], delete_node: bool) -> Plan:
    name, healthy = control_plane.name, control_plane.healthy_others()
    worse = [other for other in must_stay_healthy if other not in healthy]
    if worse:
        raise ClusterError(f"The control plane is not well without {name}. {control_plane.account(worse)}")
    if control_plane.is_member and not cluster.check_mode:
        raise ClusterError(f"etcd still lists {name}. Run again.")
    plan, stored = _report(healthy), read_stored(cluster)
    # With a stacked etcd, etcd_member has done this.
    if stored and is_external(stored):
        remove_api_endpoints(plan, stored, [name])
    if delete_node and name in control_plane.nodes:
        plan.delete(cluster.get(ref("Node", name)))
    return plan


MODULE = Module(RetirementOptions, plan_retirement)
