"""Whether the cluster's names are answered. The pods' probes pass either way."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ..._checks import Check, Problem, Strength
from ..._engine.plan import Plan
from ..._formats.corefile.answers import Answer, Verdict, serves_zone
from ..._formats.corefile.syntax import Corefile, CorefileError, Entry, has_variable, parse
from ..._formats.corefile.upstreams import forwards_to
from ..._formats.corefile.zones import addresses_of
from ..._formats.merge import dig
from ..._installed.coredns import (
    CONFIG_MAP,
    DEPLOYMENT,
    dns_container,
    dns_port,
    find_service,
    has_successor,
    image_of,
    mounted_key,
    selects,
)
from ..._installed.kubeadm import read_stored
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, Ref, pod_spec_of, ref_of
from ..._records import record

DEFAULT_ZONE = "cluster.local"
_OWN_POD = ("127.0.0.1", "127.0.0.53", "::1", "0.0.0.0")
_PORT_FLAGS = ("dns.port", "p")


@record
class Setup:
    """CoreDNS, as it is or as a plan leaves it."""

    deployment: Object
    config_map: Object | None
    service: Object | None

    @property
    def gets_queries(self) -> bool:
        return self.service is not None and selects(self.service, self.deployment)

    @property
    def is_stopped(self) -> bool:
        return self.gets_queries and self.deployment["spec"].get("replicas") == 0

    @property
    def addresses(self) -> list[str]:
        spec = dig(self.service, "spec") or {}
        return list(spec.get("clusterIPs") or filter(None, [spec.get("clusterIP")]))

    @property
    def corefile(self) -> Corefile | None:
        """None where it comes from elsewhere, or is one for `invalid_corefile`."""
        text = dig(self.config_map, "data", mounted_key(self.deployment) or "")
        with suppress(CorefileError):
            return parse(text) if text else None
        return None


def observe(cluster: Cluster) -> Setup | None:
    deployment = cluster.get(DEPLOYMENT)
    if deployment is None:
        return None
    return Setup(deployment, cluster.get(CONFIG_MAP), find_service(cluster, deployment))


def zone_of(cluster: Cluster, *setups: Setup | None) -> str:
    """kubeadm's. Without it, the first that a `kubernetes` plugin names."""
    stored = read_stored(cluster)
    if stored:
        return str(dig(stored.document, "networking", "dnsDomain") or DEFAULT_ZONE)
    corefiles = [setup.corefile for setup in setups if setup]
    plugins = [plugin for corefile in corefiles if corefile for plugin in corefile.plugins("kubernetes")]
    zones = [zone.rstrip(".") for plugin in plugins for zone in plugin.args if not has_variable(zone)]
    return next((zone for zone in zones if zone and not zone.endswith(".arpa") and "/" not in zone), DEFAULT_ZONE)


def judge(setup: Setup | None, zone: str) -> Verdict | None:
    """None where there is nothing to judge."""
    corefile = setup.corefile if setup else None
    if setup is None or setup.service is None or corefile is None or not setup.gets_queries:
        return None
    port = dns_port(setup.service, setup.deployment)
    if port is None:
        return Verdict(Answer.NOT_SERVED, f"{ref_of(setup.service)} leads UDP port 53 to no port of the pods")
    container = dns_container(setup.deployment)
    words = [*(container.get("command") or []), *(container.get("args") or [])]
    if any(word.startswith("-") and word.lstrip("-").partition("=")[0] in _PORT_FLAGS for word in words):
        return Verdict(Answer.CANNOT_TELL, "a flag of the container changes the default port")
    is_ipv6 = bool(setup.addresses) and ":" in setup.addresses[0]
    return serves_zone(corefile, zone, port, image_of(setup.deployment).version, "AAAA" if is_ipv6 else "A")


def unserved(zone: str, verdict: Verdict, verb: str = "does") -> Problem:
    return Problem(
        f"CoreDNS {verb} not answer for the Services of {zone}: {verdict.reason}.",
        f"Keep `kubernetes {zone}` in the server block that gets these queries, on the port that the Service leads to.",
    )


def loops(setup: Setup | None) -> Iterator[tuple[Entry, Entry]]:
    """Each server block that the Service leads to, with its line that forwards to the Service or to its own pod."""
    corefile = setup.corefile if setup else None
    if setup is None or setup.service is None or corefile is None or not setup.gets_queries:
        return
    port = str(dns_port(setup.service, setup.deployment))
    forwards = forwards_to(corefile, setup.addresses)
    may_share_loopback = any(corefile.plugins("bind")) or pod_spec_of(setup.deployment).get("hostNetwork")
    if port.isdigit() and not may_share_loopback:
        forwards += forwards_to(corefile, _OWN_POD, int(port))
    for block in corefile.blocks:
        if any(address.port == port for address in addresses_of(block)):
            yield from ((block, plugin) for plugin in block.children if plugin in forwards)


def may_end(block: Entry) -> bool:
    """The query may come back under another name, or to another block."""
    return bool(block.named("rewrite", "view", "bind", "import"))


def loop_problem(plugin: Entry) -> Problem:
    return Problem(
        f"`{' '.join([plugin.name, *plugin.args])}` at line {plugin.line} of the Corefile sends queries to CoreDNS's "
        "own Service or pod, so they come back to it.",
        "Forward to a name server outside the cluster.",
    )


def no_successor(cluster: Cluster, service: Object | None, cause: str) -> Iterator[Problem]:
    if service and not has_successor(cluster, service):
        yield Problem(
            f"{cause}, and no other pods serve {ref_of(service)}. Pods cannot look up names then.",
            "First start another DNS server whose pods that Service selects.",
        )


def check_serving(cluster: Cluster, plan: Plan) -> None:
    """Call it on the finished plan. Only what the task changes can refuse it."""
    is_changed = any(write.ref.kind in ("Deployment", "Service") or write.ref == CONFIG_MAP for write in plan.writes)
    plan.check(Check.NO_DNS, _add_verdicts(cluster, plan), Strength.CAUTION if is_changed else Strength.ADVICE)


def _add_verdicts(cluster: Cluster, plan: Plan) -> Iterator[Problem]:
    before = observe(cluster)
    after = _as_planned(cluster, plan)
    _check_zone(plan, zone_of(cluster, before, after), before, after)
    _check_loops(plan, before, after)
    if after.is_stopped and before and before.is_stopped:
        plan.check(Check.NO_DNS, no_successor(cluster, after.service, f"{DEPLOYMENT} has 0 replicas"), Strength.ADVICE)
    elif after.is_stopped:
        yield from no_successor(cluster, after.service, f"{DEPLOYMENT} would have 0 replicas")
    elif before and before.gets_queries and after.service and not after.gets_queries:
        yield from no_successor(cluster, after.service, "The Service would no longer select the pods of CoreDNS")


def _as_planned(cluster: Cluster, plan: Plan) -> Setup:
    written = {write.ref: write.after for write in plan.writes}

    def planned(target: Ref) -> Object | None:
        return written.get(target) or cluster.get(target)

    deployment = planned(DEPLOYMENT) or {}
    service = next((obj for target, obj in written.items() if target.kind == "Service"), None)
    return Setup(
        deployment, planned(CONFIG_MAP), service or find_service(cluster, cluster.get(DEPLOYMENT) or deployment)
    )


def _check_zone(plan: Plan, zone: str, before: Setup | None, after: Setup) -> None:
    old = judge(before, zone)
    new = judge(after, zone)
    if new is None or new.answer is Answer.SERVED:
        return
    is_old = old is not None and old.answer is new.answer
    if new.answer is Answer.NOT_SERVED and is_old:
        plan.check(Check.NO_DNS, [unserved(zone, new)], Strength.ADVICE)
    elif new.answer is Answer.NOT_SERVED:
        plan.check(Check.NO_DNS, [unserved(zone, new, "would")])
    elif not is_old:
        plan.caution(
            Check.NO_DNS,
            f"We cannot tell whether CoreDNS would answer for the Services of {zone}: {new.reason}.",
            f"Look up kubernetes.default.svc.{zone} from a pod afterwards.",
        )


def _check_loops(plan: Plan, before: Setup | None, after: Setup) -> None:
    older = [(addresses_of(block), plugin.args, may_end(block)) for block, plugin in loops(before)]
    for block, plugin in loops(after):
        if (addresses_of(block), plugin.args, may_end(block)) not in older:
            plan.check(Check.DNS_LOOP, [loop_problem(plugin)], Strength.CAUTION if may_end(block) else Strength.REFUSAL)
        elif not may_end(block):
            plan.check(Check.DNS_LOOP, [loop_problem(plugin)], Strength.ADVICE)
