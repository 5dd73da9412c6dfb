"""kube_proxy_state, through the managed add-on kube-proxy."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._checks import Check, Problem, Strength
from ..._configuration.validation import conform
from ..._engine.plan import Plan
from ..._errors import InputError
from ..._formats import goyaml
from ..._formats.merge import dig, same
from ..._formats.settings import merge_settings
from ..._formats.versions import Version
from ..._installed.kube_proxy import DAEMON_SET, NAME
from ..._installed.networks.found import installed_plugins
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, ref
from ..kube_proxy import checks, objects
from ..kube_proxy.planner import plan_kube_proxy, report_old_rules
from ..kube_proxy.settings import wanted_configuration
from ..kubeadm.setting_checks import check_settings
from .addon import ManagedAddon
from .api import Release
from .edits import container_field, was_applied_by_eks
from .options import OwnedKubeProxyOptions
from .values import merged
from .versions import order
from .wishes import Wish, image_wish

PARTS = (DAEMON_SET, objects.EKS_CONFIG_MAP, objects.CONFIG_MAP)
_BINDING = ref("ClusterRoleBinding", "eks:kube-proxy")
_KEY = "config"
_DEFAULT_MODE = "iptables"
_CNI_FOR_NFTABLES = Version(1, 23, 0)


def plan_managed_kube_proxy(cluster: Cluster, options: OwnedKubeProxyOptions) -> Plan:
    addon = ManagedAddon(cluster, options, NAME, PARTS)
    if options.state == "absent":
        removal = plan_kube_proxy(cluster, options)
        if was_applied_by_eks(cluster.get(_BINDING)):
            removal.delete(cluster.get(_BINDING))
        return addon.remove(removal)
    plan = Plan()
    if addon.is_left_out(plan, options.state):
        return plan
    build = addon.choose_version(options.version)
    version = order(build)[0]
    change = conform("kube-proxy", _change(options), version)
    values = merged(addon.values(), change, "config")
    running = _configuration(cluster.get(objects.EKS_CONFIG_MAP))
    wanted = wanted_configuration(running, options, version)
    wishes = list(_wishes(addon, options, build, change))
    addon.converge(plan, Release(build, values), wishes, must_restart=not same(running, wanted))
    if addon.is_new_build(build):
        plan.check(Check.VERSION_SKEW, checks.version_skew(version, cluster.version))
    if running:
        check_settings(plan, "kube-proxy", running, wanted, addon.installed_version or version, version)
    old = running.get("mode") or _DEFAULT_MODE
    new = wanted.get("mode") or _DEFAULT_MODE
    if new == "nftables" != old:
        plan.check(Check.CIDR_OVERLAP, checks.nodes_in_service_range(cluster))
        plan.check(Check.SETTING_MISMATCH, _old_vpc_cni(cluster), Strength.CAUTION)
    report_old_rules(cluster, plan, old, new)
    plan.result["mode"] = new
    return plan


def _old_vpc_cni(cluster: Cluster) -> Iterator[Problem]:
    for found in installed_plugins(cluster):
        if found.name == "aws-node" and found.version and found.version < _CNI_FOR_NFTABLES:
            yield Problem(
                f"On EKS, the mode nftables needs the VPC CNI {_CNI_FOR_NFTABLES} or later, and {found.version} runs.",
                "Upgrade that first, with aws_node_cni.",
            )


def _change(options: OwnedKubeProxyOptions) -> dict[str, Any]:
    """The few settings that the add-on has carry the names that they have in a KubeProxyConfiguration."""
    change = dict(options.config or {})
    if options.mode is not None and change.setdefault("mode", options.mode) != options.mode:
        raise InputError("`mode` and `config.mode` disagree. Set it once.")
    if change.get("mode") == "":
        change["mode"] = None
    return change


def _configuration(config_map: Object | None) -> dict[str, Any]:
    text = dig(config_map, "data", _KEY)
    return goyaml.load_mapping(text, f"The key {_KEY} of {objects.EKS_CONFIG_MAP}") if text else {}


def _wishes(addon: ManagedAddon, options: OwnedKubeProxyOptions, build: str, change: dict[str, Any]) -> Iterator[Wish]:
    if options.version is not None:
        yield image_wish(DAEMON_SET, container_field(NAME, "f:image"), build, addon.is_new_build(build))
    # In place of a removed key stands the default of EKS. We know only that of the mode.
    shown = merged({}, change, "config")
    if "mode" in change:
        shown["mode"] = change["mode"] or _DEFAULT_MODE

    def is_met(config_map: Object | None) -> bool:
        running = _configuration(config_map)
        running["mode"] = running.get("mode") or _DEFAULT_MODE
        return same(running, merge_settings(running, shown, "config"))

    if shown:
        yield Wish("the configuration", objects.EKS_CONFIG_MAP, ("f:data", f"f:{_KEY}"), is_met)
