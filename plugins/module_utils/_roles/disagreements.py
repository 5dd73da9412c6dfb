"""Variables of post_bootstrap that would undo each other on every run, or cannot both hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._checks import Check
from .._components.addon import AddonOptions
from .._components.aws_node.options import AwsNodeOptions
from .._components.coredns.options import CoreDnsOptions
from .._components.kube_proxy.options import KubeProxyOptions
from .._components.kubeadm.options import KubeadmOptions
from .._components.network.options import NetworkOptions
from .._components.network.ranges import cidr_mismatch
from .._formats.images import parse_image
from .._formats.merge import dig
from .._formats.ranges import parse_ranges
from .._formats.values import as_boolean
from .._records import record

Pairs = Iterator[tuple[str, str]]


@record
class _Parts:
    kubeadm: KubeadmOptions | None
    kube_proxy: KubeProxyOptions | None
    aws_node: AwsNodeOptions | None
    network_plugin: NetworkOptions | None
    coredns: CoreDnsOptions | None
    addons: Sequence[AddonOptions]


def disagreements(options: Mapping[str, Sequence[Any]]) -> Iterator[str]:
    """`options` are those of each step's tasks."""

    def only(*steps: str) -> Any:
        return next((entry for step in steps for entry in options.get(step, ())), None)

    parts = _Parts(
        only("kubeadm"),
        only("kube_proxy", "kube_proxy_removal"),
        only("aws_node"),
        only("network_plugin"),
        only("coredns"),
        options.get("addons", ()),
    )
    for find in (_dns_image, _disabled_flags, _ranges, _two_plugins, _repeated_addons):
        for one, other in find(parts):
            yield f"post_bootstrap_{one} and post_bootstrap_{other} disagree. Change one, or leave it out."


def _dns_image(parts: _Parts) -> Pairs:
    coredns = parts.coredns
    kubeadm = parts.kubeadm
    if coredns is None or kubeadm is None or coredns.state == "absent":
        return
    ours = {"repository": coredns.image_repository, "tag": coredns.version}
    if coredns.image:
        image = parse_image(coredns.image, "`image`")
        ours = {"repository": image.repository, "tag": image.tag}
    for what, value in ours.items():
        stored = getattr(kubeadm.dns, f"image_{what}", None)
        if stored is None:
            stored = dig(kubeadm.config, "dns", f"image{what.title()}")
        if value is not None and stored is not None and _plain_spelling(value) != _plain_spelling(stored):
            yield f"coredns (the image's {what} {value})", f'kubeadm (dns, "{stored}")'


def _plain_spelling(value: object) -> str:
    """To the module coredns, 1.12.1 is v1.12.1. And kubeadm keeps that image in a folder of its name."""
    return str(value).strip().rstrip("/").removeprefix("v").removesuffix("/coredns")


def _disabled_flags(parts: _Parts) -> Pairs:
    config = parts.kubeadm.config if parts.kubeadm else None
    for name, part, field in (("kube_proxy", parts.kube_proxy, "proxy"), ("coredns", parts.coredns, "dns")):
        section = dig(config, field)
        if part and part.state and isinstance(section, dict) and "disabled" in section:
            is_disabled = as_boolean(section["disabled"] or False, f"{field}.disabled")
            if is_disabled != (part.state == "absent"):
                yield f"{name} (state: {part.state})", f"kubeadm (config.{field}.disabled)"


def _ranges(parts: _Parts) -> Pairs:
    plugin = parts.network_plugin
    if plugin is None or Check.CIDR_MISMATCH.is_ignored(plugin.ignore_checks):
        return
    pods = parse_ranges(plugin.pod_cidr or [], "`pod_cidr`")
    others = {
        "kubeadm (config.networking.podSubnet)": parts.kubeadm and dig(parts.kubeadm.config, "networking", "podSubnet"),
        "kube_proxy (config.clusterCIDR)": parts.kube_proxy and dig(parts.kube_proxy.config, "clusterCIDR"),
    }
    for place, text in others.items():
        if any(cidr_mismatch(pods, parse_ranges([str(text or "")], f"post_bootstrap_{place}"), "", "")):
            yield "network_plugin (pod_cidr)", place


def _two_plugins(parts: _Parts) -> Pairs:
    plugin = parts.network_plugin
    if plugin is None or parts.aws_node is None or "absent" in (plugin.state, parts.aws_node.state):
        return
    is_meant = Check.OTHER_PLUGIN.is_ignored(plugin.ignore_checks) or dig(plugin.helm_values, "cni", "chainingMode")
    if not is_meant and plugin.name not in ("custom", "none"):
        yield "aws_node (which keeps the VPC CNI)", "network_plugin (which brings a second plugin)"


def _repeated_addons(parts: _Parts) -> Pairs:
    for name, count in Counter(addon.name.strip() for addon in parts.addons).items():
        if count > 1:
            yield f"addons ({name})", f"addons ({name} again)"
