"""Whether a kube-proxy version may run here, and whether kube-proxy may go."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._checks import Problem
from ..._engine.rollout import remaining
from ..._formats.merge import dig
from ..._formats.versions import Version
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, Ref, container_of, env_of, ref, ref_of
from ..api_address import is_service_address

_API_HOST = "KUBERNETES_SERVICE_HOST"
_FELIX = Ref("crd.projectcalico.org/v1", "FelixConfiguration", None, "default")


def version_skew(proxy: Version | None, server: Version) -> Iterator[Problem]:
    if proxy is None:
        return
    oldest = server.minor - (3 if proxy.release >= (1, 25) else 2)
    if proxy.release > server.release:
        yield Problem(f"kube-proxy {proxy} is newer than the API server, {server}.", "Upgrade the control plane first.")
    elif proxy.release < (server.major, oldest):
        yield Problem(
            f"kube-proxy {proxy} is too old for the API server, {server}.", f"Use {server.major}.{server.minor}."
        )


def has_pods(daemon_set: Object) -> bool:
    return any(dig(daemon_set, "status", count) for count in ("desiredNumberScheduled", "currentNumberScheduled"))


def is_serving(cluster: Cluster, daemon_set: Object) -> bool:
    """In check mode, one that an earlier task of the role would have installed and waited for counts."""
    return cluster.is_planned(ref_of(daemon_set)) or (not remaining(daemon_set) and has_pods(daemon_set))


@dataclass(frozen=True)
class Replacement:
    """A network plugin that is set up to do kube-proxy's job."""

    name: str
    daemon_set: Object
    api_host: str | None


def replacements(cluster: Cluster) -> Iterator[Replacement]:
    def data_of(name: str, daemon_set: Object) -> dict[str, str]:
        return dig(cluster.get(ref("ConfigMap", name, daemon_set["metadata"]["namespace"])), "data") or {}

    for agents in cluster.list("DaemonSet", labels={"k8s-app": "cilium"}):
        settings = data_of("cilium-config", agents)
        if settings.get("kube-proxy-replacement", "").lower() in ("true", "strict"):
            variables = env_of(container_of(agents, "cilium-agent"))
            host = (variables[_API_HOST] or "(from a ConfigMap)") if _API_HOST in variables else None
            yield Replacement("Cilium", agents, host or settings.get("k8s-api-server-urls"))
    for agents in cluster.list("DaemonSet", labels={"k8s-app": "calico-node"}):
        variables = env_of(container_of(agents, "calico-node"))
        if str(variables.get("FELIX_BPFENABLED")).lower() == "true" or dig(cluster.get(_FELIX), "spec", "bpfEnabled"):
            host = variables.get(_API_HOST) or data_of("kubernetes-services-endpoint", agents).get(_API_HOST)
            yield Replacement("Calico's eBPF data plane", agents, host)


def no_replacement(cluster: Cluster, daemon_set: Object) -> Iterator[Problem]:
    if not has_pods(daemon_set):
        return
    lack, remedy = "nothing replaces it", "First install a replacement, such as Cilium with `kube_proxy_replacement`."
    for candidate in replacements(cluster):
        if not candidate.api_host or is_service_address(cluster, candidate.api_host):
            lack = f"{candidate.name} reaches the API server through it"
            remedy = "First give that a direct address, with the `api_server` of network_plugin."
        elif not is_serving(cluster, candidate.daemon_set):
            lack = f"{candidate.name} is not ready: {remaining(candidate.daemon_set) or 'it has no pods'}"
            remedy = "Run again when it is."
        else:
            return
    yield Problem(f"{ref_of(daemon_set)} has pods, and {lack}. Services would stop working.", remedy)
