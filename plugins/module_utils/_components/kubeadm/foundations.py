"""The fields of a ClusterConfiguration that a running cluster is built on, and cannot simply take anew."""

from __future__ import annotations

from collections.abc import Iterator

from ..._checks import Check, Problem, Strength
from ..._engine.plan import Plan
from ..._formats.merge import dig
from ..._installed.kubeadm import Document
from ..._kube.cluster import Cluster
from ..._records import record
from .conversion import COMPONENTS, arguments_of
from .mirror_pods import StaticPod, running

_SECTIONS = {program: path for path, program in COMPONENTS.items()}


@record
class Foundation:
    field: str
    default: str
    # The flag that kubeadm makes of it, and how.
    program: str
    flag: str
    template: str
    harm: str
    strength: Strength = Strength.CAUTION

    def value(self, document: Document) -> str:
        return str(dig(document, *self.field.split(".")) or self.default).replace(" ", "").rstrip("/")

    def flag_values(self, document: Document) -> list[str]:
        """`extraArgs` outranks the field."""
        own = arguments_of(dig(document, *_SECTIONS[self.program])).get(self.flag)
        return own or [self.template.format(self.value(document))]

    def is_dropped(self, before: list[str], after: list[str]) -> bool:
        """A second IP family, or a second issuer, takes nothing away."""
        kept = {_plain(part) for value in after for part in value.split(",")}
        return any(_plain(part) not in kept for value in before for part in value.split(",") if part)


def _plain(value: str) -> str:
    return value.strip().rstrip("/")


FOUNDATIONS = (
    Foundation(
        "networking.serviceSubnet",
        "10.96.0.0/12",
        "kube-apiserver",
        "service-cluster-ip-range",
        "{}",
        "Services keep their addresses, and the API server's certificate and the kubelets' `clusterDNS` name old ones",
    ),
    Foundation(
        "networking.podSubnet",
        "",
        "kube-controller-manager",
        "cluster-cidr",
        "{}",
        "nodes keep their pod ranges, and the controller manager does not start while one is outside its range",
    ),
    Foundation(
        "networking.dnsDomain",
        "cluster.local",
        "kube-apiserver",
        "service-account-issuer",
        "https://kubernetes.default.svc.{}",
        "the tokens of running pods would be rejected, and the kubelets and CoreDNS keep the old domain",
    ),
    Foundation(
        "certificatesDir",
        "/etc/kubernetes/pki",
        "kube-apiserver",
        "client-ca-file",
        "{}/ca.crt",
        "kubeadm moves no file, so the control plane would not find its certificates",
    ),
    Foundation(
        "etcd.local.dataDir",
        "/var/lib/etcd",
        "etcd",
        "data-dir",
        "{}",
        "kubeadm moves no data, so etcd would start with an empty folder",
        Strength.REFUSAL,
    ),
)


def lost_by(pod: StaticPod, document: Document) -> Iterator[Foundation]:
    """What this pod is built on, and would lose if kubeadm wrote its manifest from `document`."""
    for foundation in FOUNDATIONS:
        live = pod.flags.get(foundation.flag, [])
        if foundation.program == pod.program and foundation.is_dropped(live, foundation.flag_values(document)):
            yield foundation


def check_changes(cluster: Cluster, plan: Plan, old: Document, new: Document) -> None:
    for foundation in FOUNDATIONS:
        if foundation.program != "etcd" or not (_is_external(old) or _is_external(new)):
            plan.check(Check.DISRUPTIVE_CHANGE, _moved(cluster, foundation, old, new), foundation.strength)
    plan.check(Check.DISRUPTIVE_CHANGE, _other_changes(old, new), Strength.CAUTION)


def _is_external(document: Document) -> bool:
    return dig(document, "etcd", "external") is not None


def _moved(cluster: Cluster, foundation: Foundation, old: Document, new: Document) -> Iterator[Problem]:
    after = foundation.flag_values(new)
    is_field_moved = foundation.is_dropped([foundation.value(old)], [foundation.value(new)])
    if not is_field_moved and not foundation.is_dropped(foundation.flag_values(old), after):
        return
    live = [pod.flags.get(foundation.flag) for pod in running(cluster, foundation.program)]
    # To store what already runs is a repair.
    if live and all(values and not foundation.is_dropped(values, after) for values in live):
        return
    if is_field_moved:
        change = f"`{foundation.field}` would change from {foundation.value(old)} to {foundation.value(new) or 'none'}"
    else:
        change = f"The flag --{foundation.flag} of {foundation.program} would lose its present value"
    yield Problem(
        f"{change}. A running cluster cannot take that: {foundation.harm}.",
        "Keep the old value, unless you migrate the cluster by hand.",
    )


def _other_changes(old: Document, new: Document) -> Iterator[Problem]:
    endpoint = old.get("controlPlaneEndpoint")
    if endpoint and not new.get("controlPlaneEndpoint"):
        yield Problem(
            "Without `controlPlaneEndpoint` no control-plane node can join, and new certificates lack that name.",
            f"Keep {endpoint}.",
        )
    elif endpoint and endpoint.removesuffix(":6443") != str(new["controlPlaneEndpoint"]).removesuffix(":6443"):
        yield Problem(
            f"`controlPlaneEndpoint` would change, but the nodes' kubeconfigs and cluster-info keep {endpoint}.",
            "Keep the old address working, with its name in `cert_sans`, until you have changed those by hand.",
        )
    if _is_external(old) != _is_external(new):
        yield Problem(
            "etcd would change between local and external, and kubeadm moves no data.",
            "Keep it as it is, unless you migrate the data by hand.",
        )
