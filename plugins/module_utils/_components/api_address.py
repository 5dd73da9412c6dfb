"""The address at which a node reaches the API server without a service proxy."""

from __future__ import annotations

from urllib.parse import urlsplit

from .._engine.plan import Plan
from .._errors import ClusterError
from .._formats import goyaml
from .._formats.merge import dig
from .._formats.values import server_url
from .._kube.cluster import Cluster
from .._kube.objects import ref
from .kubeadm.stored import read_stored

_KUBEADM_PORT = 6443


def is_service_address(cluster: Cluster, host: str) -> bool:
    """Such an address works only through a service proxy."""
    if host in ("kubernetes", "kubernetes.default") or host.startswith("kubernetes.default.svc"):
        return True
    return host == dig(cluster.get(ref("Service", "kubernetes", "default")), "spec", "clusterIP")


def direct_api_url(cluster: Cluster, plan: Plan, given: str | None) -> str:
    """`given` is the option `api_server`. Without it, the cluster's own word counts before the address that we use."""
    url = server_url(given, "`api_server`") if given else _advertised(cluster)
    if url is None:
        url = cluster.client.transport.endpoint.url
        plan.warnings.append(f"Nodes will reach the API server at {url}, as this task does. If not, set `api_server`.")
    if is_service_address(cluster, urlsplit(url).hostname or ""):
        raise ClusterError(f"{url} works only through a service proxy. Set `api_server` to a direct address.")
    return url


def _advertised(cluster: Cluster) -> str | None:
    if cluster.is_eks:
        return cluster.client.transport.endpoint.url
    stored = read_stored(cluster)
    if stored and stored.document.get("controlPlaneEndpoint"):
        url = server_url(stored.document["controlPlaneEndpoint"], "kubeadm's controlPlaneEndpoint")
        return url if urlsplit(url).port else f"{url}:{_KUBEADM_PORT}"
    public = ref("ConfigMap", "cluster-info", "kube-public")
    published = dig(goyaml.load(dig(cluster.get(public), "data", "kubeconfig") or "", str(public)), "clusters")
    return dig(published[0], "cluster", "server") if published else None
