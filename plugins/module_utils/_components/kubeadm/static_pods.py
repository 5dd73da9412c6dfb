"""Compares the stored ClusterConfiguration with the static pods that run, as their mirror pods show them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ..._formats.images import parse_image
from ..._formats.merge import dig
from ..._formats.values import some
from ..._formats.versions import find_version
from ..._installed.kubeadm import Document
from ..._kube.cluster import Cluster
from ..._kube.objects import env_of
from ..._records import record
from . import commands
from .conversion import COMPONENTS, Path, arguments_of
from .foundations import FOUNDATIONS, lost_by
from .mirror_pods import StaticPod, api_endpoints, running

# The flags that some release of kubeadm sets by itself.
_KUBEADM_FLAGS = {
    "kube-apiserver": re.compile(
        r"advertise-address|allow-privileged|authorization-mode|client-ca-file|enable-admission-plugins"
        r"|enable-bootstrap-token-auth|etcd-(cafile|certfile|keyfile|servers)|(in)?secure-port|feature-gates"
        r"|kubelet-(client-certificate|client-key|preferred-address-types)|proxy-client-(cert|key)-file"
        r"|requestheader-.*|service-account-(issuer|key-file|signing-key-file)|service-cluster-ip-range"
        r"|tls-(cert|private-key)-file"
    ),
    "kube-controller-manager": re.compile(
        r"allocate-node-cidrs|(authentication-|authorization-)?kubeconfig|bind-address|(requestheader-)?client-ca-file"
        r"|cluster-(cidr|name|signing-cert-file|signing-key-file)|controllers|leader-elect|port|root-ca-file"
        r"|node-cidr-mask-size.*|service-account-private-key-file|service-cluster-ip-range|feature-gates"
        r"|use-service-account-credentials"
    ),
    "kube-scheduler": re.compile(
        r"(authentication-|authorization-)?kubeconfig|bind-address|leader-elect|port|feature-gates"
    ),
    "etcd": re.compile(
        r"advertise-client-urls|(peer-)?(cert-file|client-cert-auth|key-file|trusted-ca-file)|data-dir|name"
        r"|initial-(advertise-peer-urls|cluster|cluster-state)|listen-.*-urls|snapshot-count|feature-gates"
        r"|experimental-initial-corrupt-check|(experimental-)?watch-progress-notify-interval"
    ),
}
# Those of its own flags that people override, with the value that returns when the override goes.
_ELECTED = {"bind-address": "127.0.0.1", "leader-elect": "true"}
_KUBEADM_VALUES = {
    "kube-apiserver": {
        "authorization-mode": "Node,RBAC",
        "enable-admission-plugins": "NodeRestriction",
        "kubelet-preferred-address-types": "InternalIP,ExternalIP,Hostname",
        "feature-gates": "",
    },
    "kube-controller-manager": {**_ELECTED, "controllers": "*,bootstrapsigner,tokencleaner", "feature-gates": ""},
    "kube-scheduler": {**_ELECTED, "feature-gates": ""},
    "etcd": {"snapshot-count": "10000"},
}
_KUBEADM_VOLUMES = re.compile(r"(ca|k8s|etcd)-certs.*|etc-.*|usr-.*|flexvolume-dir|kubeconfig|etcd-data")
# Whether a flag, volume or variable was taken out of the configuration. Otherwise it may come from a kubeadm patch.
# It is given the component's path, `extraArgs`, `extraVolumes` or `extraEnvs`, and the name.
IsRemoved = Callable[[Path, str, str], bool]
_SPELLING = {"extraArgs": "--{}", "extraVolumes": "the volume {}", "extraEnvs": "the variable {}"}


@record
class NodeDrift:
    node: str
    differences: list[str]
    remedy: str

    @property
    def reason(self) -> str:
        return f"{'; '.join(self.differences)}. {self.remedy}"


@record
class _Comparison:
    pod: StaticPod
    differences: list[str]
    # What runs, is not stored, and may be meant to stay.
    additions: list[str]


def drift(cluster: Cluster, document: Document, is_removed: IsRemoved) -> list[NodeDrift]:
    """The control-plane nodes that do not run what `document` says."""
    by_node: dict[str, list[_Comparison]] = {}
    for path, program in COMPONENTS.items():
        if program != "etcd" or dig(document, *path):
            for pod in running(cluster, program):
                by_node.setdefault(pod.node, []).append(_compare(pod, path, document, is_removed))
    drifted = []
    for node, compared in sorted(by_node.items()):
        differences = [f"{one.pod.program} {some(one.differences, 8)}" for one in compared if one.differences]
        if differences:
            drifted.append(NodeDrift(node, differences, _remedy(cluster, document, compared)))
    return drifted


def _remedy(cluster: Cluster, document: Document, compared: list[_Comparison]) -> str:
    lost = [foundation for one in compared for foundation in lost_by(one.pod, document)]
    if lost:
        return (
            f"Do not run kubeadm on this node: with the stored `{lost[0].field}`, {lost[0].harm}. "
            "Store the value that runs, or migrate the cluster by hand."
        )
    stored = find_version(document.get("kubernetesVersion")) or cluster.version
    versions = [parse_image(one.pod.container["image"]).version for one in compared if one.pod.program != "etcd"]
    newest = max(filter(None, versions), default=stored)
    if newest > stored:
        return f"kubeadm would downgrade this node. Store `kubernetes_version: {newest}` first."
    if any(version and version < stored for version in versions):
        remedy = commands.upgrade(stored)
        settings = f" with `node_rollout_version: {stored.bare}`"
    else:
        settings = ""
        node = compared[0].pod.node
        programs = [one.pod.program for one in compared if one.differences]
        command = commands.control_plane(document, stored, node, api_endpoints(cluster).get(node), programs)
        remedy = f"Take one node at a time, and first put the files there that flags name. {command}"
    additions = [f"{addition} of {one.pod.program}" for one in compared for addition in one.additions]
    if additions:
        remedy = f"First store what no kubeadm patch adds, or it is lost: {some(additions, 20)}. {remedy}"
    return commands.led_by_the_playbook(newest, remedy, settings)


def _compare(pod: StaticPod, path: Path, document: Document, is_removed: IsRemoved) -> _Comparison:
    component = dig(document, *path) or {}
    differences = [*_image(pod, component, document), *_derived(pod, component, document), *_lacking(pod, component)]
    additions = []
    for kind, name in _unstored(pod, component, document):
        spelled = _SPELLING[kind].format(name)
        if is_removed(path, kind, name):
            differences.append(f"still has {spelled}")
        else:
            additions.append(spelled)
    return _Comparison(pod, differences, additions)


def _image(pod: StaticPod, component: Document, document: Document) -> Iterator[str]:
    image = parse_image(pod.container["image"])
    version = find_version(document.get("kubernetesVersion"))
    if pod.program != "etcd" and version and image.version and image.version != version:
        yield f"runs {image.version}, not {version}"
    repository = component.get("imageRepository") or document.get("imageRepository")
    if repository and image.repository != repository:
        yield f"comes from {image.repository}, not {repository}"
    if pod.program == "etcd" and component.get("imageTag") not in (None, "", image.tag):
        yield f"runs {image.tag}, not {component['imageTag']}"


def _derived(pod: StaticPod, component: Document, document: Document) -> Iterator[str]:
    """The flags that kubeadm makes of other fields."""
    for foundation in FOUNDATIONS:
        if foundation.program != pod.program or foundation.flag in arguments_of(component):
            continue
        # kubeadm leaves only the pod range out, where none is stored.
        is_comparable = foundation.flag in pod.flags or (not foundation.default and "kubeconfig" in pod.flags)
        live, wanted = [pod.flag(foundation.flag)], foundation.flag_values(document)
        if is_comparable and (foundation.is_dropped(live, wanted) or foundation.is_dropped(wanted, live)):
            yield f"does not run the stored {foundation.field}"
    endpoints = dig(document, "etcd", "external", "endpoints")
    servers = pod.flag("etcd-servers")
    if endpoints and servers and "etcd-servers" not in arguments_of(component) and servers.split(",") != endpoints:
        yield "does not run the stored etcd.external.endpoints"


def _lacking(pod: StaticPod, component: Document) -> Iterator[str]:
    """Values are not shown: a flag can hold a secret."""
    for flag, values in arguments_of(component).items():
        if sorted(pod.flags.get(flag, [])) != sorted(values):
            yield f"has another value for --{flag}" if flag in pod.flags else f"lacks --{flag}"
    sources = {volume["name"]: dig(volume, "hostPath", "path") for volume in pod.pod["spec"].get("volumes") or []}
    for volume in component.get("extraVolumes") or []:
        name = volume.get("name")
        is_elsewhere = sources.get(name) not in (None, volume.get("hostPath"))
        if pod.mounts.get(name) != volume.get("mountPath") or is_elsewhere:
            yield f"lacks the volume {name}"
    variables = env_of(pod.container)
    for entry in component.get("extraEnvs") or []:
        if "valueFrom" not in entry and variables.get(entry.get("name")) != entry.get("value", ""):
            yield f"lacks the stored value of {entry.get('name')}"


def _unstored(pod: StaticPod, component: Document, document: Document) -> Iterator[tuple[str, str]]:
    """What runs, and kubeadm would not write from the stored configuration alone."""
    own_values = dict(_KUBEADM_VALUES[pod.program])
    if "IPv6DualStack" in (document.get("featureGates") or {}):
        own_values.pop("feature-gates", None)
    for flag in pod.flags:
        is_own = _KUBEADM_FLAGS[pod.program].fullmatch(flag) and own_values.get(flag) in (None, pod.flag(flag))
        if not is_own and flag not in arguments_of(component):
            yield "extraArgs", flag
    volumes = {volume.get("name") for volume in component.get("extraVolumes") or []}
    for name in pod.mounts:
        if name not in volumes and not _KUBEADM_VOLUMES.fullmatch(name):
            yield "extraVolumes", name
    variables = {entry.get("name") for entry in component.get("extraEnvs") or []}
    yield from (("extraEnvs", name) for name in env_of(pod.container) if name not in variables)
