"""What can be told of a network plugin by looking at it. A plugin that we know more of is a subclass."""

from __future__ import annotations

from typing import Any

from ..._formats.merge import dig
from ..._formats.ranges import Range
from ..._kube.cluster import Cluster
from ..._kube.objects import KUBE_SYSTEM, Object, container_of, pod_spec_of, ref
from ..._records import record

API_HOST = "KUBERNETES_SERVICE_HOST"


@record
class Agent:
    """A plugin's DaemonSet, its main container and the data of its ConfigMap: live, or in a manifest."""

    daemon_set: Object
    container: dict[str, Any]
    config: dict[str, str]

    @property
    def namespace(self) -> str:
        return self.daemon_set["metadata"].get("namespace") or KUBE_SYSTEM

    def variable(self, name: str) -> str | None:
        """Its value, also where it comes from a key of the plugin's ConfigMap."""
        for entry in reversed(self.container.get("env") or []):
            if entry["name"] == name:
                key = dig(entry, "valueFrom", "configMapKeyRef", "key")
                return self.config.get(key) if key else entry.get("value")
        return None


@record
class Replacement:
    """A network plugin that is set up to do kube-proxy's job."""

    name: str
    daemon_set: Object
    # Where it reaches the API server, if not through the Service `kubernetes`.
    api_host: str | None


@record
class Network:
    name: str
    title: str
    # Its DaemonSet is known by these containers, the first of which has its version.
    containers: tuple[str, ...]
    config_map: str | None = None
    # It can do kube-proxy's job, and we cannot tell whether it is set to.
    may_replace_kube_proxy: bool = False

    def is_agent(self, workload: Object) -> bool:
        names = {container.get("name") for container in pod_spec_of(workload).get("containers") or []}
        return workload["kind"] == "DaemonSet" and names.issuperset(self.containers)

    def main_container(self, workload: Object) -> dict[str, Any]:
        return (container_of(workload, self.containers[0]) if self.containers else None) or {}

    def live_agent(self, cluster: Cluster, daemon_set: Object) -> Agent:
        namespace = daemon_set["metadata"]["namespace"]
        config_map = cluster.get(ref("ConfigMap", self.config_map, namespace)) if self.config_map else None
        return Agent(daemon_set, self.main_container(daemon_set), dig(config_map, "data") or {})

    def kube_proxy_replacement(self, cluster: Cluster, agent: Agent) -> Replacement | None:
        return None

    def runs_beside_another(self, agent: Agent) -> bool:
        return False

    def pod_cidrs(self, agent: Agent) -> list[Range]:
        return []

    def pools(self, cluster: Cluster) -> list[Range]:
        """Ranges that are stored apart from the agent, and outrank its settings."""
        return []
