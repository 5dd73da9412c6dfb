"""Puts a lab cluster into the state before an upgrade, and asks it what a user may do."""

import subprocess

import yaml

from lab import binaries
from lab.processes import wait_until

JOINING = "system:bootstrappers:kubeadm:default-node-token"


def container(cluster, kind="Deployment", name="coredns"):
    return cluster.get(kind, name)["spec"]["template"]["spec"]["containers"][0]


def set_image(cluster, kind, name, image):
    patch = {"spec": {"template": {"spec": {"containers": [{"name": name, "image": image}]}}}}
    cluster.patch(kind, name, patch, strategic=True)


def set_document(cluster, config_map, key, document):
    cluster.patch("ConfigMap", config_map, {"data": {key: yaml.safe_dump(document)}})


def edit_configuration(cluster, **fields):
    set_document(cluster, "kubeadm-config", "ClusterConfiguration", {**cluster.cluster_configuration(), **fields})


def install_old_coredns(cluster, image, corefile):
    """As from before CoreDNS read EndpointSlices."""
    set_image(cluster, "Deployment", "coredns", image)
    cluster.patch("ConfigMap", "coredns", {"data": {"Corefile": corefile}})
    rules = [rule for rule in cluster.get("ClusterRole", "system:coredns")["rules"] if rule["apiGroups"] == [""]]
    cluster.patch("ClusterRole", "system:coredns", {"rules": rules})


def allows(cluster, user="someone", group=None, **attributes):
    kind = "nonResourceAttributes" if "path" in attributes else "resourceAttributes"
    review = {"spec": {"user": user, "groups": [group] if group else [], kind: {"verb": "get", **attributes}}}
    return cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]


def await_access(cluster, expected=True, **review):
    """The authorizer hears of a binding a moment after it is stored."""
    wait_until(lambda: allows(cluster, **review) == expected, f"the answer {expected} to {review}", timeout=20)


def kubeadm(version, *arguments):
    """One of its commands that need no cluster. It may fail."""
    command = [binaries.kubernetes(version) / "kubeadm", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)
