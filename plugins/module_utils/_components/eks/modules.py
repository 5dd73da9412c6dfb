"""The modules whose add-on EKS can manage. The code for that is loaded only by a task that needs it."""

from __future__ import annotations

from ..._engine.plan import Plan
from ..._kube.cluster import Cluster
from ..._module import Module
from ..aws_node.planner import plan_aws_node
from ..coredns.planner import plan_coredns
from ..kube_proxy.planner import plan_kube_proxy
from .options import OwnedAwsNodeOptions, OwnedCoreDnsOptions, OwnedKubeProxyOptions


def _plan_aws_node(cluster: Cluster, options: OwnedAwsNodeOptions) -> Plan:
    if options.managed_by == "postboot":
        return plan_aws_node(cluster, options)
    from .vpc_cni import plan_vpc_cni

    return plan_vpc_cni(cluster, options)


def _plan_coredns(cluster: Cluster, options: OwnedCoreDnsOptions) -> Plan:
    if options.managed_by == "postboot":
        return plan_coredns(cluster, options)
    from .coredns import plan_managed_coredns

    return plan_managed_coredns(cluster, options)


def _plan_kube_proxy(cluster: Cluster, options: OwnedKubeProxyOptions) -> Plan:
    if options.managed_by == "postboot":
        return plan_kube_proxy(cluster, options)
    from .kube_proxy import plan_managed_kube_proxy

    return plan_managed_kube_proxy(cluster, options)


AWS_NODE = Module(OwnedAwsNodeOptions, _plan_aws_node)
COREDNS = Module(OwnedCoreDnsOptions, _plan_coredns)
KUBE_PROXY = Module(OwnedKubeProxyOptions, _plan_kube_proxy)
