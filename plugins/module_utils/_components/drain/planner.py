"""The plan of node_drain."""

from __future__ import annotations

import time

from ..._checks import Check
from ..._engine.eviction import Eviction
from ..._engine.plan import Plan
from ..._engine.steps import Phase, Watch
from ..._errors import ClusterError, Stale
from ..._formats.values import did_you_mean, label_value, object_name, some
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, ref, ref_of
from ..._module import Module
from ..._records import record
from . import cordon, pods
from .options import DrainOptions


@record
class _Emptied(Watch):
    node: str

    def state(self, cluster: Cluster) -> str | None:
        left = pods.leaving(cluster, self.node)
        # One that was scheduled just before the cordon, or that tolerates it.
        if not all(map(pods.is_terminating, left)):
            raise Stale(f"The list of pods on {self.node}")
        return f"{some(map(ref_of, left))} still shutting down" if left else None


def plan_drain(cluster: Cluster, options: DrainOptions) -> Plan:
    name, holder = object_name(options.name, "`name`"), label_value(options.holder, "`holder`")
    node = cluster.get(ref("Node", name))
    if node is None:
        hint = did_you_mean(name, [known.name for known in cluster.nodes()])
        raise ClusterError(f"The cluster has no Node {name}.{hint}")
    if options.state == "released":
        return _release(node, holder)
    plan = Plan()
    if not cordon.is_cordoned(node):
        plan.edit(node, lambda edited: cordon.cordon(edited, holder), Phase.PREPARE)
    leaving = pods.leaving(cluster, name)
    running = [pod for pod in leaving if not pods.is_terminating(pod)]
    plan.check(Check.DRAIN_LOSES_DATA, pods.losses(running, options))
    deadline = time.monotonic() + options.wait_timeout
    for pod in running:
        eviction = Eviction(ref_of(pod), pod["metadata"]["uid"], cluster.client, deadline)
        pods.check_budget(cluster, plan, eviction)
        plan.add(Phase.ROLL_OUT, eviction)
    if leaving or plan.writes:
        plan.add(Phase.VERIFY, _Emptied(name))
    plan.result["cordoned"] = True
    return plan


def _release(node: Object, holder: str) -> Plan:
    plan = Plan()
    released = plan.edit(node, lambda edited: cordon.release(edited, holder))
    plan.result["cordoned"] = cordon.is_cordoned(released)
    if cordon.is_cordoned(released):
        plan.warnings.append(
            f"{ref_of(node)} stays cordoned, because {cordon.holder_of(node) or 'someone else'} did that."
        )
    return plan


MODULE = Module(DrainOptions, plan_drain)
