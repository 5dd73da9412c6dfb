"""Writes the options into the `spec` of an Installation. What they do not name stays."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from ...._errors import InputError
from ...._formats.merge import dig, section
from ...._formats.ranges import Range, of_family, parse_ranges
from ...._formats.values import did_you_mean
from ...._installed.networks import tigera
from ...._installed.networks.tigera import DETECTION_FIELDS, ENCAPSULATIONS
from ...._kube.objects import Object, annotations_of, labels_of
from ...._records import record
from ...._sources.registries import clean_registry
from ..options import NetworkOptions

Spec = dict[str, Any]
_METHODS = "first-found, kubernetes-internal-ip, interface=, skip-interface=, can-reach= and cidr="


@record
class Settings:
    """The options, checked. What is None or empty stays as it is installed."""

    pod_cidrs: Sequence[Range]
    encapsulation: str | None
    mtu: int | None
    # By IP version, how a node finds its address.
    detection: dict[int, dict[str, Any]]
    registry: str | None


def settings_of(options: NetworkOptions) -> Settings:
    pod_cidrs = parse_ranges(options.pod_cidr or [], "`pod_cidr`", strict=True)
    if len({network.version for network in pod_cidrs}) < len(pod_cidrs):
        raise InputError("`pod_cidr` takes one range, or one for IPv4 and one for IPv6.")
    if options.mtu and not 576 <= options.mtu <= 65535:
        raise InputError("`mtu` must be between 576 and 65535, or 0 to let the plugin find it.")
    return Settings(
        pod_cidrs,
        None if options.encapsulation is None else _encapsulation(options.encapsulation),
        options.mtu,
        {} if options.interface is None else _detection(options.interface.strip()),
        clean_registry(options.image_registry),
    )


def _encapsulation(typed: str) -> str:
    plain = typed.strip().lower().replace("-", "").replace("_", "")
    for name, spelling in ENCAPSULATIONS.items():
        if plain == spelling.lower():
            return name
    hint = did_you_mean(typed, ENCAPSULATIONS)
    raise InputError(f'Calico takes the `encapsulation` {", ".join(ENCAPSULATIONS)}, not "{typed}".{hint}')


def _detection(interface: str) -> dict[int, dict[str, Any]]:
    if interface in ("", "first-found"):
        return {family: {"firstFound": True} for family in (4, 6)}
    if interface == "kubernetes-internal-ip":
        return {family: {"kubernetes": "NodeInternalIP"} for family in (4, 6)}
    method, _, value = (interface if "=" in interface else f"interface={interface}").partition("=")
    if not value or method not in ("cidr", *DETECTION_FIELDS):
        raise InputError(f'The operator cannot express the `interface` "{interface}". It knows {_METHODS}.')
    if method == "cidr":
        ranges = parse_ranges([value], "In `interface`,")
        return {network.version: {"cidrs": of_family(ranges, network.version)} for network in ranges}
    if method == "can-reach":
        return {6 if ":" in value else 4: {"canReach": value}}
    return {family: {DETECTION_FIELDS[method]: value} for family in (4, 6)}


def add_pools(spec: Spec, ranges: Sequence[Range], model: dict[str, Any]) -> None:
    """They get the encapsulation of the pool `model`."""
    pools = section(spec, "calicoNetwork").setdefault("ipPools", [])
    for network in ranges:
        needs_nat = network.version == 4 or network.is_private
        pool = {"cidr": str(network), "natOutgoing": "Enabled" if needs_nat else "Disabled"}
        name = f"default-ipv{network.version}-ippool"
        if name not in (other.get("name") for other in pools):
            pool["name"] = name
        _encapsulate(pool, tigera.encapsulation_of(model))
        pools.append(pool)


def _encapsulate(pool: dict[str, Any], encapsulation: str) -> None:
    """IPIP cannot carry IPv6."""
    is_possible = not (tigera.is_ipv6(pool) and encapsulation.startswith("ipip"))
    pool["encapsulation"] = ENCAPSULATIONS.get(encapsulation, encapsulation) if is_possible else "None"


def main_pools(pools: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those that `encapsulation` speaks of: the IPv4 pools, or with none of them the IPv6 pools."""
    return [pool for pool in pools if not tigera.is_ipv6(pool)] or pools


def set_encapsulation(pools: list[dict[str, Any]], encapsulation: str, existing: Sequence[Range]) -> None:
    """As without the operator, an IPv6 pool that exists beside an IPv4 one is left alone."""
    main = main_pools(pools)
    if encapsulation.startswith("ipip") and any(map(tigera.is_ipv6, main)):
        raise InputError("IPIP cannot carry IPv6. Give the `encapsulation` vxlan, vxlan-cross-subnet or none.")
    for pool in pools:
        is_meant = pool in main or tigera.ranges_of([pool])[0] not in existing
        if is_meant and tigera.encapsulation_of(pool) != encapsulation:
            _encapsulate(pool, encapsulation)


def needs_bgp(spec: Spec) -> bool:
    if dig(spec, "calicoNetwork", "clusterRoutingMode") == "Felix" or dig(spec, "cni", "ipam", "type") == "HostLocal":
        return False
    routed = (pool for pool in tigera.listed_pools(spec) if not tigera.encapsulation_of(pool).startswith("vxlan"))
    return tigera.is_pod_network(spec) and any(routed)


def set_options(spec: Spec, settings: Settings, families: set[int]) -> None:
    """`families` are the IP versions of the pods."""
    if settings.mtu:
        section(spec, "calicoNetwork")["mtu"] = settings.mtu
    elif settings.mtu == 0 and dig(spec, "calicoNetwork", "mtu"):
        del spec["calicoNetwork"]["mtu"]
    if settings.detection and not families & settings.detection.keys():
        raise InputError(f"`interface` names an address that is not IPv{min(families)}, as the pod network is.")
    for family in families & settings.detection.keys():
        # Whole, because the operator rejects two methods at once.
        section(spec, "calicoNetwork")[f"nodeAddressAutodetectionV{family}"] = settings.detection[family]
    if settings.registry and str(spec.get("registry")).rstrip("/") != settings.registry:
        spec["registry"] = f"{settings.registry}/"
    elif settings.registry == "":
        spec.pop("registry", None)


def is_operators(pool: Object) -> bool:
    """Calico's API server keeps the labels of what it stores in an annotation."""
    stored = json.loads(annotations_of(pool).get("projectcalico.org/metadata") or "{}")
    labels = {**labels_of(pool), **(stored.get("labels") or {})}
    return labels.get("app.kubernetes.io/managed-by") == "tigera-operator"


def as_listed(pool: Object) -> dict[str, Any]:
    """The entry of `ipPools` that leaves this IPPool as it is."""
    spec = pool["spec"]
    encapsulation = "None"
    for name, mode in (("IPIP", spec.get("ipipMode")), ("VXLAN", spec.get("vxlanMode"))):
        if mode in ("Always", "CrossSubnet"):
            encapsulation = name + mode.removeprefix("Always")
    same_names = ("cidr", "blockSize", "nodeSelector", "allowedUses", "disableBGPExport", "assignmentMode")
    return {
        "name": pool["metadata"]["name"],
        **{field: spec[field] for field in same_names if spec.get(field)},
        "encapsulation": encapsulation,
        "natOutgoing": "Enabled" if spec.get("natOutgoing") else "Disabled",
        "disableNewAllocations": bool(spec.get("disabled")),
    }
