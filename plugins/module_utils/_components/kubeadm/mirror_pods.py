"""What the mirror pods show of the control plane that runs."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from ..._configuration.syntax import host_and_port
from ..._installed.kubeadm import mirror_pods
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, annotations_of, container_of
from ..._records import secret_record

_ENDPOINT = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"


@secret_record
class StaticPod:
    program: str
    pod: Object
    container: dict[str, Any]

    @property
    def node(self) -> str:
        return str(self.pod["spec"]["nodeName"])

    @cached_property
    def flags(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for word in [*(self.container.get("command") or []), *(self.container.get("args") or [])]:
            if word.startswith("--"):
                name, _, value = word[2:].partition("=")
                found.setdefault(name, []).append(value)
        return found

    def flag(self, name: str) -> str:
        return self.flags.get(name, [""])[-1]

    @property
    def mounts(self) -> dict[str, str]:
        """The path in the container, by the volume's name."""
        return {mount["name"]: mount["mountPath"] for mount in self.container.get("volumeMounts") or []}


def running(cluster: Cluster, program: str) -> list[StaticPod]:
    containers = ((pod, container_of(pod, program)) for pod in mirror_pods(cluster))
    return [StaticPod(program, pod, container) for pod, container in containers if container]


def api_endpoints(cluster: Cluster) -> dict[str, tuple[str, int]]:
    """The address and port of each node's own API server, where its pod tells them."""
    found = {server.node: api_endpoint_of(server) for server in running(cluster, "kube-apiserver")}
    return {node: endpoint for node, endpoint in found.items() if endpoint}


def api_endpoint_of(server: StaticPod) -> tuple[str, int] | None:
    annotated = host_and_port(annotations_of(server.pod).get(_ENDPOINT, ""))
    address, port = annotated or (server.flag("advertise-address"), server.flag("secure-port"))
    return (address, int(port) if port.isdigit() else 6443) if address else None
