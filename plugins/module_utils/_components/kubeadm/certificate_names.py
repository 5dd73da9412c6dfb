"""Compares the stored names for the control plane's certificates with those that are served."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from contextlib import suppress

from ..._configuration import syntax
from ..._errors import ApiError, ClusterError, Unreachable
from ..._formats.merge import dig
from ..._formats.values import some
from ..._installed.kubeadm import Document
from ..._kube.cluster import Cluster
from ..._records import record
from . import commands, served
from .mirror_pods import StaticPod, api_endpoints, running

_SERVICE = "kubernetes.default.svc"
_ALWAYS = {"kubernetes", "kubernetes.default", _SERVICE, "localhost", "127.0.0.1", "::1"}


@record
class Certificate:
    # As kubeadm calls it.
    name: str
    program: str
    path: tuple[str, ...]

    def stored_names(self, document: Document) -> set[str]:
        names = [str(name) for name in dig(document, *self.path) or []]
        endpoint = str(document.get("controlPlaneEndpoint") or "")
        if self is API_SERVER and endpoint:
            names.append((syntax.host_and_port(endpoint) or (endpoint,))[0])
        return {_plain(name) for name in names}


API_SERVER = Certificate("apiserver", "kube-apiserver", ("apiServer", "certSANs"))
ETCD_SERVER = Certificate("etcd-server", "etcd", ("etcd", "local", "serverCertSANs"))
ETCD_PEER = Certificate("etcd-peer", "etcd", ("etcd", "local", "peerCertSANs"))
CERTIFICATES = (API_SERVER, ETCD_SERVER, ETCD_PEER)


@record
class Reading:
    node: str
    missing: list[str]
    surplus: list[str]
    remedy: str
    # Why this node's certificate was not seen.
    failure: str | None = None


def _plain(name: str) -> str:
    try:
        return str(ipaddress.ip_address(name))
    except ValueError:
        return name.lower()


def readings(cluster: Cluster, document: Document, certificate: Certificate, may_forward: bool) -> Iterator[Reading]:
    pods = running(cluster, certificate.program)
    shown = _shown_to_us(cluster) if pods and certificate is API_SERVER else None
    wanted = certificate.stored_names(document)
    for pod in pods:
        endpoint = api_endpoints(cluster).get(pod.node)
        command = commands.certificate(document, pod.node, endpoint, certificate.name)
        remedy = commands.led_by_the_playbook(cluster.version, command)
        try:
            is_ours = shown and (len(pods) == 1 or shown & {one.node for one in pods} == {pod.node})
            names = shown if shown and is_ours else _served_by(cluster, pod, certificate, may_forward)
        except (ApiError, ClusterError, Unreachable, OSError) as error:
            yield Reading(pod.node, [], [], remedy, f"{str(error).rstrip('.')}.")
            continue
        surplus = added_names(names - wanted, document, pod.node, endpoint[0] if endpoint else "")
        yield Reading(pod.node, sorted(wanted - names), sorted(surplus), remedy)


def added_names(names: set[str], document: Document, node: str, address: str) -> set[str]:
    """Those that kubeadm does not put into a certificate by itself."""
    own = {node, _plain(address), *_ALWAYS, *_service_addresses(document)}
    return {name for name in names - own if not name.startswith(f"{_SERVICE}.")}


def describe(certificate: Certificate, reading: Reading, is_surplus_removed: bool) -> str | None:
    """The difference and its remedy, or None where the node serves what is stored."""
    differences = [f"lacks {some(reading.missing)}"] if reading.missing else []
    if reading.surplus and is_surplus_removed:
        differences.append(f"still has {some(reading.surplus)}")
    if not differences:
        return None
    remedy = reading.remedy if is_surplus_removed else keeping_surplus(reading)
    return f"The certificate {certificate.name} {' and '.join(differences)}. {remedy}"


def keeping_surplus(reading: Reading) -> str:
    if not reading.surplus:
        return reading.remedy
    return f"First store these names too, or they are lost: {some(reading.surplus, 20)}. {reading.remedy}"


def _shown_to_us(cluster: Cluster) -> set[str] | None:
    """None behind a proxy that shows a certificate of its own."""
    with suppress(ClusterError, Unreachable, OSError):
        names = served.names_in(served.of_connection(cluster))
        return names if _SERVICE in names else None
    return None


def _served_by(cluster: Cluster, pod: StaticPod, certificate: Certificate, may_forward: bool) -> set[str]:
    if certificate is ETCD_PEER:
        raise ClusterError("etcd shows it only on the node's own address, which a port-forward does not reach.")
    if not may_forward:
        raise ClusterError("Reading each node's certificate is opt-in: it needs pods/portforward.")
    if not dig(pod.pod, "status", "podIP"):
        raise ClusterError("Its pod has not started.")
    return served.names_in(served.of_pod(cluster, pod))


def _service_addresses(document: Document) -> list[str]:
    ranges = str(dig(document, "networking", "serviceSubnet") or "10.96.0.0/12").replace(" ", "")
    return [str(network.network_address + 1) for network in syntax.networks(ranges) or []]
