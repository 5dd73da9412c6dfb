"""The collection's playbooks, run against a cluster of real nodes."""

from support.checkout import ROOT
from support.tasks import playbook

from .cluster import KUBE_PROXY_CONFIG

NETWORK = {"name": "custom", "src": str(ROOT / "examples" / "bridge-network.yml")}
KUBE_PROXY = {"state": "present", "config": KUBE_PROXY_CONFIG}


def play(cluster, folder, name, /, **variables):
    """The variables are named without the role's prefix."""
    named = {f"{name}_{key}": value for key, value in variables.items()}
    connection = {"kubeconfig": str(cluster.kubeconfig)}
    return playbook(folder, f"postboot.k8s.{name}", variables={"postboot_connection": connection, **named})
