"""Pod ranges, and what they must agree with or stay clear of."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Iterator, Sequence
from typing import Union

from ..._checks import Problem
from ..._errors import InputError
from ..._formats.merge import dig
from ..._formats.values import some
from ..._kube.cluster import Cluster
from ..._kube.objects import ref
from ..kubeadm.stored import read_stored

Range = Union[ipaddress.IPv4Network, ipaddress.IPv6Network]


def parse_ranges(texts: Iterable[str], what: str, strict: bool = False) -> list[Range]:
    """Each text may hold several, between commas or spaces."""
    ranges = []
    for text in " ".join(texts).replace(",", " ").split():
        try:
            network = ipaddress.ip_network(text, strict=False)
            address = text[: text.index("/")]
        except ValueError:
            raise InputError(f'{what} "{text}" is not a range, such as 10.244.0.0/16.') from None
        if strict and ipaddress.ip_address(address) != network.network_address:
            raise InputError(f'{what} "{text}" does not start at its first address. Did you mean {network}?')
        ranges.append(network)
    return ranges


def of_family(ranges: Iterable[Range], family: int) -> list[str]:
    return [str(network) for network in ranges if network.version == family]


def kubeadm_ranges(cluster: Cluster, field: str = "podSubnet") -> list[Range]:
    stored = read_stored(cluster)
    return parse_ranges(stored.subnets(field) if stored else [], f"kubeadm's {field}")


def _service_ranges(cluster: Cluster) -> list[Range]:
    """Where neither kubeadm nor the server tells, only the API server's own address is known."""
    ranges = kubeadm_ranges(cluster, "serviceSubnet")
    if cluster.version.release >= (1, 33):
        for entry in cluster.list("ServiceCIDR", api_version="networking.k8s.io/v1"):
            ranges += parse_ranges(dig(entry, "spec", "cidrs") or [], "The service range")
    first = None if ranges else dig(cluster.get(ref("Service", "kubernetes", "default")), "spec", "clusterIP")
    return [ipaddress.ip_network(first)] if first else list(dict.fromkeys(ranges))


def cidr_overlap(cluster: Cluster, pods: Sequence[Range]) -> Iterator[Problem]:
    remedy = "Choose a `pod_cidr` that nothing else uses."
    for network in pods:
        for services in _service_ranges(cluster):
            if network.overlaps(services):
                yield Problem(f"The pod range {network} overlaps the service range {services}.", remedy)
        inside = _nodes_inside(cluster, network)
        if inside:
            yield Problem(f"The pod range {network} holds the address of the node {some(inside)}.", remedy)


def nodes_in_service_range(cluster: Cluster) -> Iterator[Problem]:
    for network in _service_ranges(cluster):
        inside = _nodes_inside(cluster, network)
        if inside:
            yield Problem(
                f"The service range {network} holds the address of the node {some(inside)}. In mode nftables, "
                "kube-proxy drops traffic to that range's unused addresses, which would cut the node off.",
                "Keep the present mode, or move those nodes to other addresses.",
            )


def _nodes_inside(cluster: Cluster, network: Range) -> list[str]:
    addresses = ((node.name, address) for node in cluster.nodes() for address in dict.fromkeys(node.addresses))
    return [f"{name} ({address})" for name, address in addresses if _holds(network, address)]


def _holds(network: Range, address: str) -> bool:
    try:
        return ipaddress.ip_address(address) in network
    except ValueError:
        return False


def cidr_mismatch(pods: Sequence[Range], others: Sequence[Range], whose: str, remedy: str) -> Iterator[Problem]:
    """Each family is compared by itself, and only if both sides have it."""
    for family in (4, 6):
        ours, theirs = of_family(pods, family), of_family(others, family)
        if ours and theirs and not set(ours) & set(theirs):
            yield Problem(f"The pod range {some(ours)} differs from {whose}, {some(theirs)}.", remedy)


def differs_from_kubeadm(cluster: Cluster, pods: Sequence[Range]) -> Iterator[Problem]:
    remedy = "Leave `pod_cidr` out or make it the same: kube-proxy and the nodes' own ranges follow kubeadm's."
    yield from cidr_mismatch(pods, kubeadm_ranges(cluster), "kubeadm's podSubnet", remedy)
