"""When the certificates end that a client of the API server can see."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

from ..._errors import ClusterError, Unreachable
from ..._etcd.certificates import load_certificates
from ..._kube.cluster import Cluster
from ..._kube.credentials import read_pem
from ..._kube.objects import ref_of
from ..._records import record
from ..kubeadm import served
from ..kubeadm.mirror_pods import running
from .looking import Gaps


@record
class Certificate:
    # api_server, ca or client
    kind: str
    subject: str
    not_after: datetime
    node: str | None = None

    @property
    def days_left(self) -> int:
        return (self.not_after - datetime.now(timezone.utc)).days

    def describe(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "node": self.node,
            "subject": self.subject,
            "not_after": self.not_after.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "days_left": self.days_left,
        }


def of_connection(cluster: Cluster) -> list[Certificate]:
    """The one that the server shows, the CA that signed it, and ours."""
    transport = cluster.client.transport
    shown = served.of_connection(cluster)
    issuers = [entry for entry in _load(transport.endpoint.ca) if entry.subject == shown.issuer]
    # While a CA is rotated, the bundle holds the old one and the new one.
    authority = sorted((_summary("ca", entry) for entry in issuers), key=lambda entry: entry.not_after)[-1:]
    ours = _load(read_pem(transport.endpoint.user, "client-certificate"))[:1]
    return [_summary("api_server", shown), *authority, *(_summary("client", entry) for entry in ours)]


def of_nodes(cluster: Cluster, gaps: Gaps) -> Iterator[Certificate]:
    """Behind a load balancer, a connection shows the certificate of only one of the API servers."""
    for pod in running(cluster, "kube-apiserver"):
        try:
            yield _summary("api_server", served.of_pod(cluster, pod), pod.node)
        except (Unreachable, OSError) as error:
            gaps.note("node_certificates", f"{ref_of(pod.pod)} showed no certificate: {str(error).rstrip('.')}.")


def _load(pem: str | None) -> list[Any]:
    try:
        return load_certificates(pem) if pem else []
    except ValueError as error:
        raise ClusterError(f"A certificate cannot be read: {error}.") from None


def _summary(kind: str, certificate: Any, node: str | None = None) -> Certificate:
    return Certificate(kind, certificate.subject.rfc4514_string(), certificate.not_valid_after_utc, node)
