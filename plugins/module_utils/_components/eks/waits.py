"""The waits that follow a write to EKS."""

from __future__ import annotations

from dataclasses import field

from ..._engine.journal import Journal
from ..._engine.plan import Plan
from ..._engine.steps import Watch
from ..._engine.waiting import Waiter
from ..._errors import ClusterError, RolloutFailed
from ..._formats.merge import dig, same
from ..._formats.values import some
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, Ref, ref_of
from ..._records import record
from .api import Eks
from .changes import UpdateAddon
from .wishes import Wish


@record
class AwaitUpdate(Watch):
    update: UpdateAddon
    is_barrier: bool = False
    has_way_back = True

    def state(self, cluster: Cluster) -> str | None:
        return self.update.progress()


@record
class AwaitAddon(Watch):
    """For work that has no update of ours to ask. DEGRADED ends it too: CoreDNS stays so until nodes join."""

    name: str
    eks: Eks = field(compare=False, repr=False)
    is_barrier: bool = False
    is_leaving: bool = False

    def state(self, cluster: Cluster) -> str | None:
        addon = self.eks.addon(self.name)
        if addon is None:
            if self.is_leaving:
                return None
            raise ClusterError(f"The EKS add-on {self.name} was deleted while we waited for it. Run again.")
        if addon.status == "DELETE_FAILED" or (addon.status.endswith("_FAILED") and not self.is_leaving):
            raise RolloutFailed(f"The EKS add-on {self.name} is {addon.status}. {addon.issues}".strip())
        return f"the EKS add-on {self.name} is {addon.status}" if addon.is_busy or self.is_leaving else None


@record
class AwaitKind(Watch):
    """Of an add-on that EKS is creating. It may become ACTIVE only once objects of that kind exist."""

    creation: AwaitAddon
    api_version: str
    kind: str
    is_barrier = True

    def state(self, cluster: Cluster) -> str | None:
        self.creation.state(cluster)
        cluster.client.forget_discovery()
        if cluster.client.resource(self.api_version, self.kind):
            return None
        return f"the EKS add-on {self.creation.name} has not defined the kind {self.kind}"


@record
class ConfirmRestart(Watch):
    """AWS does not say that an update replaces the pods when it changes only their ConfigMap."""

    before: Object
    plan: Plan = field(compare=False, repr=False)

    def state(self, cluster: Cluster) -> str | None:
        target = ref_of(self.before)
        if same(dig(cluster.client.get(target), "spec", "template"), dig(self.before, "spec", "template")):
            self.plan.warnings.append(
                f"EKS did not restart {target}, so its pods may still run with the old configuration. "
                f"Run `kubectl -n {target.namespace} rollout restart {target.kind.lower()}/{target.name}`."
            )
        return None


@record
class ConfirmWishes(Watch):
    """EKS also reports success where it has kept an old value."""

    name: str
    wishes: tuple[Wish, ...]
    is_barrier: bool = False

    def state(self, cluster: Cluster) -> str | None:
        objects = {target: cluster.client.get(target) for target in {wish.target for wish in self.wishes}}
        unmet = [wish for wish in self.wishes if not wish.is_met(objects[wish.target])]
        return f"EKS has stored the add-on {self.name}, but has not changed {some(unmet)}" if unmet else None


@record
class AwaitPods(Watch):
    """The usual wait for a rollout, from the workload as EKS has left it, and not as the plan saw it."""

    workload: Ref
    timeout: float
    plan: Plan = field(compare=False, repr=False)
    is_barrier: bool = False

    def state(self, cluster: Cluster) -> str | None:
        live = cluster.client.get(self.workload)
        if live is None:
            return f"{self.workload} does not exist"
        waiter = Waiter(cluster, self.plan, Journal(latest={self.workload: live}), self.timeout, lambda line: None)
        waiter.wait([self.workload])
        if waiter.obstacles and self.is_barrier:
            raise ClusterError(" ".join(waiter.obstacles))
        return None
