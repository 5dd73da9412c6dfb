"""What kubeadm stored in a cluster, and the static pods that it runs there."""

from __future__ import annotations

from typing import Any

from .._errors import InputError
from .._formats import goyaml
from .._formats.merge import dig
from .._formats.versions import Version, find_version
from .._kube.cluster import Cluster
from .._kube.objects import KUBE_SYSTEM, Object, labels_of, ref
from .._records import record

KUBEADM_CONFIG = ref("ConfigMap", "kubeadm-config")
GROUP = "kubeadm.k8s.io"
_STATIC_PODS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd")
Document = dict[str, Any]


@record
class Stored:
    configmap: Object
    document: Document
    # Its `kubernetesVersion`, else the server's.
    version: Version

    @property
    def api_version(self) -> str:
        """Without the group, such as "v1beta4"."""
        return str(self.document["apiVersion"]).rpartition("/")[2]

    @property
    def has_disabled_flags(self) -> bool:
        return self.api_version not in ("v1beta1", "v1beta2", "v1beta3")

    def subnets(self, field: str) -> list[str]:
        """`podSubnet` or `serviceSubnet`: two ranges on a dual-stack cluster."""
        return [part.strip() for part in str(dig(self.document, "networking", field) or "").split(",") if part.strip()]


def document_in(configmap: Object, key: str) -> Document:
    text = dig(configmap, "data", key)
    if text is None:
        raise InputError(f"{KUBEADM_CONFIG} has no key {key}. Restore it with `kubeadm init phase upload-config`.")
    return goyaml.load_mapping(text, f"The key {key} of {KUBEADM_CONFIG}")


def _read(cluster: Cluster) -> Stored | None:
    configmap = cluster.get(KUBEADM_CONFIG)
    if configmap is None:
        return None
    document = document_in(configmap, "ClusterConfiguration")
    if document.get("kind") != "ClusterConfiguration" or not str(document.get("apiVersion")).startswith(f"{GROUP}/"):
        raise InputError(f"{KUBEADM_CONFIG} holds no ClusterConfiguration of {GROUP}. Fix its apiVersion and kind.")
    return Stored(configmap, document, find_version(document.get("kubernetesVersion")) or cluster.version)


def read_stored(cluster: Cluster) -> Stored | None:
    """None on a cluster that kubeadm did not make."""
    return cluster.once(_read)


def _mirror_pods(cluster: Cluster) -> list[Object]:
    pods = cluster.list("Pod", KUBE_SYSTEM, labels={"tier": "control-plane"})
    return [pod for pod in pods if labels_of(pod).get("component") in _STATIC_PODS and dig(pod, "spec", "nodeName")]


def mirror_pods(cluster: Cluster) -> list[Object]:
    return cluster.once(_mirror_pods)


def is_external(stored: Stored | None) -> bool:
    return stored is not None and dig(stored.document, "etcd", "external") is not None
