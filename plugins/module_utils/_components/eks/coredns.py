"""coredns, through the managed add-on coredns."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._checks import Check, Strength
from ..._engine.field_trees import value_at
from ..._engine.plan import Plan
from ..._errors import InputError
from ..._formats.corefile.migration import migrate
from ..._formats.corefile.stubs import clean_stub_domains, set_stub_domains
from ..._formats.corefile.syntax import CorefileError, parse
from ..._formats.merge import clone, dig, merge
from ..._formats.quantities import quantity
from ..._installed.coredns import CONFIG_MAP, COREFILE, DEPLOYMENT, NAME, SERVICE, dns_container, image_of
from ..._kube.cluster import Cluster
from ..._kube.objects import KUBE_SYSTEM, Object, Ref, new_object
from ..coredns import checks, objects
from ..coredns.planner import plan_coredns
from ..coredns.serving import check_serving
from ..coredns.undoing import check_undoing
from ..coredns.workload import set_resources
from .addon import ManagedAddon
from .api import Release
from .edits import REPLICAS, container_field, editors, was_applied_by_eks
from .options import OwnedCoreDnsOptions
from .versions import order
from .wishes import Wish, image_wish

_BUDGET = Ref("policy/v1", "PodDisruptionBudget", KUBE_SYSTEM, NAME)
PARTS = (DEPLOYMENT, CONFIG_MAP, SERVICE, objects.CLUSTER_ROLE, _BUDGET)
_COREFILE_FIELD = ("f:data", f"f:{COREFILE}")
_RELOAD = re.compile(r"^\s*reload\b", re.MULTILINE)


def plan_managed_coredns(cluster: Cluster, options: OwnedCoreDnsOptions) -> Plan:
    addon = ManagedAddon(cluster, options, NAME, PARTS)
    if options.state == "absent":
        removal = plan_coredns(cluster, options)
        if was_applied_by_eks(cluster.get(_BUDGET)):
            removal.delete(cluster.get(_BUDGET))
        return addon.remove(removal)
    plan = Plan()
    if not addon.is_left_out(plan, options.state):
        _Planner(cluster, options, addon, plan).build()
    return plan


class _Planner:
    def __init__(self, cluster: Cluster, options: OwnedCoreDnsOptions, addon: ManagedAddon, plan: Plan) -> None:
        self.cluster = cluster
        self.options = options
        self.addon = addon
        self.plan = plan
        self.live = cluster.get(DEPLOYMENT)
        self.config_map = cluster.get(CONFIG_MAP)
        self.values = addon.values()
        self.addon_version = addon.choose_version(options.version)
        self.version = order(self.addon_version)[0]
        self.is_new_version = addon.installed_version not in (None, self.version)
        # The Deployment and the Corefile as EKS will leave them, as far as the checks need it.
        self.expected: Object = clone(self.live) or objects.deployment(NAME, cluster.version)
        self.corefile: str | None = dig(self.config_map, "data", COREFILE)
        if self.live is None or addon.is_new_build(self.addon_version):
            dns_container(self.expected)["image"] = str(image_of(self.expected).with_tag(self.addon_version))

    def build(self) -> None:
        wishes = [*self._set_replicas(), *self._set_resources(), *self._set_corefile()]
        if self.options.version is not None:
            is_new_build = self.addon.is_new_build(self.addon_version)
            wishes.append(image_wish(DEPLOYMENT, container_field(NAME, "f:image"), self.addon_version, is_new_build))
        running = dig(self.config_map, "data", COREFILE) or ""
        must_restart = self.corefile != running and not _RELOAD.search(running)
        self.addon.converge(self.plan, Release(self.addon_version, self.values), wishes, must_restart=must_restart)
        self._check_outcome()

    def _check_outcome(self) -> None:
        """The checks of the module read writes, so they get a plan of those that we expect of EKS."""
        outcome = Plan(verdicts=self.plan.verdicts)
        outcome.put(self.live, self.expected)
        if self.corefile is not None:
            config_map = merge(self.config_map or new_object(CONFIG_MAP), {"data": {COREFILE: self.corefile}})
            outcome.put(self.config_map, config_map)
        if self.live is None and self.cluster.get(SERVICE) is None:
            outcome.create(objects.service(""))
        check_serving(self.cluster, outcome)
        check_undoing(self.cluster, outcome)

    def _set_replicas(self) -> Iterator[Wish]:
        replicas = self.options.replicas
        if replicas is None:
            return
        if replicas < 0:
            raise InputError("`replicas` cannot be negative.")
        if dig(self.values, "autoScaling", "enabled"):
            raise InputError(
                f"EKS scales the add-on {NAME} by itself, so `replicas` would have no effect. "
                "Leave it out, or add `configuration_values: {autoScaling: {enabled: false}}`."
            )
        self.values["replicaCount"] = replicas
        self.expected["spec"]["replicas"] = replicas
        running = {"replicaCount": value_at(self.live, REPLICAS)}
        yield Wish("the replicas", DEPLOYMENT, REPLICAS, lambda obj: value_at(obj, REPLICAS) == replicas, running)

    def _set_resources(self) -> Iterator[Wish]:
        given = self.options.resources
        if not given:
            return
        old = self.values.get("resources") or {}
        holder = clone(self.expected)
        dns_container(holder)["resources"] = clone(old)
        set_resources(holder, given)
        new = dns_container(holder)["resources"]
        if new != old:
            self.values["resources"] = new
        running = dns_container(self.expected).get("resources")
        for side, amounts in given.items():
            for name in (dig(running, side) or {}) if amounts is None else amounts:
                if dig(new, side, name) is not None:
                    yield self._amount_wish(side, name, new[side][name])
                elif dig(old, side, name) is None and dig(running, side, name) is not None:
                    self.plan.warnings.append(
                        f"`resources.{side}.{name}` stays {dig(running, side, name)}: null removes only what the "
                        "add-on's configuration sets."
                    )

    def _amount_wish(self, side: str, name: str, amount: str) -> Wish:
        field = container_field(NAME, "f:resources", f"f:{side}", f"f:{name}")

        def is_met(deployment: Object | None) -> bool:
            return quantity(value_at(deployment, field)) == quantity(amount)

        running = {"resources": {side: {name: value_at(self.live, field)}}}
        return Wish(f"resources.{side}.{name}", DEPLOYMENT, field, is_met, running)

    def _set_corefile(self) -> Iterator[Wish]:
        """EKS brings its own Corefile up to date. One that someone gave it, or edited, it leaves as it is."""
        running = self.corefile
        is_edited = bool(editors(self.config_map, _COREFILE_FIELD))
        custom = running if is_edited else self.values.get("corefile")
        is_asked = self.options.corefile is not None or bool(self.options.stub_domains)
        if not is_asked and not (custom and self.is_new_version):
            return
        old = custom or running
        new = self._wanted_corefile(old)
        source = f"the Corefile of the add-on {NAME}" if self.options.corefile is None else "`corefile`"
        strength = Strength.REFUSAL if new != old or self.is_new_version else Strength.ADVICE
        self.plan.check(Check.INVALID_COREFILE, checks.invalid_corefile(new, source, self.expected), strength)
        self.plan.result["corefile"] = self.corefile = new
        # What is asked for is stored even if an edit has put it there, or the next reset would lose it.
        is_stored = "corefile" in self.values or self.options.corefile is not None or (is_asked and is_edited)
        if new == old and not is_stored:
            return
        self.values["corefile"] = new

        def is_met(config_map: Object | None) -> bool:
            """The chart of the add-on may indent it anew."""
            return bool((dig(config_map, "data", COREFILE) or "").split() == new.split())

        yield Wish("the Corefile", CONFIG_MAP, _COREFILE_FIELD, is_met, {"corefile": running})

    def _wanted_corefile(self, old: str | None) -> str:
        given = self.options.corefile
        text = old if given is None else given
        if text is None:
            raise InputError(
                f"There is no Corefile yet for `stub_domains`. Give `corefile` too, or create the add-on {NAME} first."
            )
        stubs = clean_stub_domains(self.options.stub_domains or {})
        installed = self.addon.installed_version
        try:
            corefile = parse(text)
            if given is None and installed and installed < self.version:
                self.plan.check(Check.UNKNOWN_VERSION, checks.unknown_version(image_of(self.expected)))
                migrate(corefile, installed, self.version)
        except CorefileError as fault:
            raise InputError(f"CoreDNS would not load the Corefile: {fault}. Give a correct `corefile`.") from None
        if given and given != old:
            self.plan.warnings += checks.foreign_plugins(given)
        set_stub_domains(corefile, stubs)
        return str(corefile)
