"""Phases of the real `kubeadm upgrade apply` against a lab server. kubeadm sees a folder in place of this machine."""

import base64
import os
import shutil
import subprocess

import yaml

from lab.certificates import Authority

NODE = "cp-upgrading"
# These look at the node, which is only an object here.
_NODE_CHECKS = ["CreateJob", "StaticPodManifest", "SystemVerification"]


def add_static_pod(cluster, node, component, *flags):
    """The mirror pod that the node's kubelet would make."""
    repository = "registry.k8s.io" if cluster.minor >= 25 else "k8s.gcr.io"
    image = f"{repository}/{component}:v{cluster.version}"
    container = {"name": component, "image": image, "command": [component, *flags]}
    labels = {"tier": "control-plane", "component": component}
    return cluster.add_pod(f"{component}-{node}", node, labels=labels, container=container)


def upgrade_phase(cluster, *phase):
    """What it printed. The phase `preflight` always ends in an error, at the latest when it looks for a runtime."""
    root = cluster.folder / "upgrade-root"
    if not root.exists():
        _prepare_root(cluster, root)
    _add_node(cluster)
    # --rootfs needs the right to chroot.
    as_root = [] if os.geteuid() == 0 else ["unshare", "--map-root-user"]
    command = [*as_root, cluster.programs / "kubeadm", "--rootfs", root, "upgrade", "apply", "phase", *phase]
    done = subprocess.run(
        [*command, "--config", "/upgrade.yml"], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
    )
    cluster.delete("Pod", f"kube-apiserver-{NODE}")
    cluster.delete("Node", NODE)
    assert done.returncode == 0 or phase == ("preflight",), done.stdout + done.stderr
    return done.stdout + done.stderr


def _prepare_root(cluster, root):
    settings = root / "etc" / "kubernetes"
    settings.mkdir(parents=True)
    (root / "tmp").mkdir()
    shutil.copy(cluster.kubeconfig, settings / "admin.conf")
    kubelet = Authority(files=(cluster.ca, cluster.pki / "ca.key")).issue(f"system:node:{NODE}", group="system:nodes")
    pems = {"client-certificate-data": kubelet.cert, "client-key-data": kubelet.key}
    user = {key: base64.b64encode(pem.encode()).decode() for key, pem in pems.items()}
    (settings / "kubelet.conf").write_text(yaml.safe_dump(cluster.kubeconfig_document(user)))
    apply = {"kubernetesVersion": f"v{cluster.version}", "forceUpgrade": True, "ignorePreflightErrors": _NODE_CHECKS}
    upgrade = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "UpgradeConfiguration", "apply": apply}
    (root / "upgrade.yml").write_text(yaml.safe_dump(upgrade))


def _add_node(cluster):
    cluster.add_node(NODE, control_plane=True)
    socket = {"kubeadm.alpha.kubernetes.io/cri-socket": "unix:///no-runtime.sock"}
    cluster.patch("Node", NODE, {"metadata": {"annotations": socket}, "spec": {"unschedulable": True}})
    pod = add_static_pod(cluster, NODE, "kube-apiserver")
    address = {"kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint": "192.0.2.1:6443"}
    cluster.patch("Pod", pod["metadata"]["name"], {"metadata": {"annotations": address}})
