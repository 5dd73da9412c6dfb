"""The first step of the role upgrade, which checks the version and works out the options of the other steps."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..._checks import Check, Strength
from ..._declaration import parse
from ..._engine.ownership import foreign_owner, ownership_conflicts
from ..._engine.plan import Plan
from ..._errors import ClusterError, InputError
from ..._formats.merge import dig
from ..._formats.releases import Capability, unknown_release_warning
from ..._formats.versions import Version, find_version
from ..._installed import coredns, kube_proxy
from ..._installed.kubeadm import KUBEADM_CONFIG, read_stored
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, ref_of
from ..._module import Module
from ..coredns.checks import kubeadm_ceiling
from ..eks.modules import COREDNS as COREDNS_MODULE
from ..eks.modules import KUBE_PROXY as KUBE_PROXY_STATE
from ..kubeadm.checks import COREDNS, KUBE_PROXY
from ..kubeadm.setting_checks import check_settings
from . import checks, steps
from .managed import ManagedAddons
from .options import UpgradeOptions
from .steps import Step

# These depend on the version that the cluster will have by then, so they are checked against the target.
_CHECKED_HERE = (
    Check.VERSION_SKEW,
    Check.KUBEADM_CEILING,
    Check.INVALID_SETTING,
    Check.UNKNOWN_SETTING,
    Check.UNKNOWN_FEATURE_GATE,
)


def plan_upgrade_steps(cluster: Cluster, options: UpgradeOptions) -> Plan:
    return _Planner(cluster, options).build()


class _Planner:
    def __init__(self, cluster: Cluster, options: UpgradeOptions) -> None:
        self.cluster, self.options, self.plan = cluster, options, Plan()
        self.goal = steps.goal_of(options)
        server = cluster.version
        if options.eks and self.goal.version.release == server.release:
            # AWS chooses the patch release.
            self.goal = replace(self.goal, version=Version(server.major, server.minor, server.patch))
        self.managed = ManagedAddons(cluster, options.eks, self.goal) if options.eks else None
        self.is_finish = options.phase == "finish"
        self.stored = read_stored(cluster)
        self.document = self.stored.document if self.stored else {}

    def build(self) -> Plan:
        self._check_version()
        if self.plan.has_refusal and not Check.VERSION_SKEW.is_ignored(self.options.ignore_checks):
            return self.plan
        proxy, dns = kube_proxy.find_daemon_set(self.cluster), self.cluster.get(COREDNS.workload)
        removed = [addon.field for addon, live in ((KUBE_PROXY, proxy), (COREDNS, dns)) if live is None]
        # Worked out in both phases: what would stop `finish` should be known before a node is touched.
        addons = {"kube_proxy": self._kube_proxy(proxy), "coredns": self._coredns(dns)}
        if self.managed:
            self.plan.check(Check.VERSION_SKEW, self.managed.outdated_network(), Strength.CAUTION)
        chosen = {**self._for_nodes(removed), **(addons if self.is_finish else {})}
        self.plan.result["steps"] = {name: step for name, step in chosen.items() if step is not None}
        self.plan.notes.append(f"The API server runs {self.cluster.version}, and the target is {self.goal.version}.")
        return self.plan

    def _check_version(self) -> None:
        target, plan = self.goal.version, self.plan
        plan.warnings += filter(None, [unknown_release_warning(target)])
        plan.check(Check.VERSION_SKEW, checks.unreachable_version(target, self.cluster.version))
        if not plan.has_refusal:
            check = checks.unfinished_control_plane if self.is_finish else checks.left_behind
            plan.check(Check.VERSION_SKEW, check(self.cluster, target))

    def _for_nodes(self, removed: list[str]) -> dict[str, Step | None]:
        if self.stored is None:
            if self.goal.kubeadm:
                raise ClusterError(f"{KUBEADM_CONFIG} does not exist, so leave `upgrade_kubeadm` out.")
            self.plan.notes.append("kubeadm did not make this cluster, so its nodes need nothing.")
            return {}
        if Capability.CGROUP_V2_ONLY.is_in(self.goal.version) and not Capability.CGROUP_V2_ONLY.is_in(
            self.cluster.version
        ):
            self.plan.warnings.append(
                "Check each node first: from 1.35 on, the kubelet does not start with the flag "
                "--pod-infra-container-image, which kubeadm removes only from kubeadm-flags.env, or by default on "
                "cgroup v1."
            )
        version = {"kubernetes_version": str(self.goal.version)}
        return {
            "kubeadm": steps.kubeadm_step(self.goal, self.document, self.cluster.version),
            "addon_records": steps.addon_records_step(self.goal, self.document, removed) or None,
            "kubelet": version,
            "rbac": version,
        }

    def _kube_proxy(self, live: Object | None) -> Step | None:
        if live is None or not self._follows("kube_proxy", KUBE_PROXY.field, live):
            return None
        # In `finish`, the step itself judges the configuration.
        found = None if self.is_finish else checks.proxy_configuration(self.cluster)
        if found:
            document, running = found
            check_settings(self.plan, "kube-proxy", document, document, running, self.goal.version)
        managed = self.managed.step(kube_proxy.NAME) if self.managed else None
        step = managed or steps.kube_proxy_step(self.goal, self.document, kube_proxy.image_of(live))
        return self._checked_ahead("kube_proxy", KUBE_PROXY_STATE, step)

    def _coredns(self, live: Object | None) -> Step | None:
        if live is None or not self._follows("coredns", None if self.goal.coredns_tag else COREDNS.field, live):
            return None
        managed = self.managed.step(coredns.NAME, self.goal.coredns_tag) if self.managed else None
        if managed:
            return self._checked_ahead("coredns", COREDNS_MODULE, managed)
        image = coredns.image_of(live)
        step = steps.coredns_step(self.goal, self.document, image)
        asked = find_version(step.get("version"))
        if self.stored and asked != image.version and not self.is_finish:
            self.plan.check(Check.KUBEADM_CEILING, kubeadm_ceiling(asked, self.goal.version))
        if not (asked or image.version):
            self.plan.warnings.append(f"CoreDNS keeps its version, because {image} does not show it.")
        return self._checked_ahead("coredns", COREDNS_MODULE, step)

    def _follows(self, name: str, field: str | None, live: Object) -> bool:
        if name in self.options.skip:
            return False
        if field and dig(self.document, field, "disabled"):
            self.plan.warnings.append(
                f"{ref_of(live)} is left alone, because {KUBEADM_CONFIG} marks it as disabled. If kubeadm brought it "
                f"back, remove it with `post_bootstrap_{name}: {{state: absent}}`."
            )
            return False
        owner = foreign_owner(live)
        if owner and owner.tool == "eks" and not self.managed:
            self.plan.refuse(
                Check.FOREIGN_OWNER,
                f"{ref_of(live)} belongs to {owner.description}.",
                f"To upgrade it through EKS, give `upgrade_eks: {{cluster: NAME}}`. {way_out(name)}",
            )
            return Check.FOREIGN_OWNER.is_ignored(self.options.ignore_checks)
        return True

    def _checked_ahead(self, name: str, module: Module[Any], step: Step) -> Step:
        """In `prepare`, plans the step that `finish` will run, and keeps only what that would refuse."""
        if self.is_finish:
            return step
        arguments = {**step, "ignore_checks": self.options.ignore_checks}
        if self.managed:
            arguments["_kubernetes"] = self.managed.kubernetes
        try:
            ahead = module.plan(self.cluster, parse(module.options, arguments))
        except (InputError, ClusterError) as error:
            raise ClusterError(f"{error} {way_out(name)}") from None
        ahead.check(Check.FOREIGN_OWNER, ownership_conflicts(ahead))
        for verdict in ahead.verdicts:
            if verdict.strength is Strength.REFUSAL and verdict.check not in _CHECKED_HERE:
                self.plan.refuse(verdict.check, verdict.problem.message, f"{verdict.problem.remedy} {way_out(name)}")
        return step


def way_out(addon: str) -> str:
    return f"To upgrade without it, add {addon} to `upgrade_skip`, and set it with post_bootstrap."


MODULE = Module(UpgradeOptions, plan_upgrade_steps)
