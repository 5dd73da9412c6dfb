"""kube-proxy on one node at a time: a switch of its mode, and the rules that it has left behind."""

from __future__ import annotations

import json
import time

from ..._checks import Check
from ..._configuration.syntax import host_and_port
from ..._engine.eviction import Eviction
from ..._engine.plan import Plan
from ..._engine.revisions import REVISION
from ..._engine.steps import Phase, Watch
from ..._errors import ClusterError
from ..._formats.merge import dig, digest, section
from ..._formats.releases import default_registry
from ..._formats.values import some
from ..._installed import kube_proxy
from ..._installed.kubeadm import read_stored
from ..._installed.networks.found import kube_proxy_replacements
from ..._installed.workloads import is_serving
from ..._kube.cluster import Cluster
from ..._kube.objects import KUBE_SYSTEM, Object, Ref, annotations_of, new_object, pod_spec_of, ref, ref_of
from ..._node.gates import Service
from ..._records import record
from ..upgrade.checks import proxy_configuration
from .change import Change
from .manifests import address
from .subject import Subject

# On the DaemonSet while a switch lasts: its update strategy and its mode before.
_SWITCH = "postboot.k8s/switch"
_CLEANUP_MOUNTS = {"lock": ("/run/xtables.lock", "FileOrCreate"), "modules": ("/lib/modules", "")}


class Proxy:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.daemon_set = kube_proxy.find_daemon_set(cluster)
        found = proxy_configuration(cluster)
        self._configuration = found[0] if found else None
        self._switch = json.loads(annotations_of(self.daemon_set).get(_SWITCH, "{}"))

    @property
    def mode(self) -> str | None:
        """As it is stored. None where it has no configuration that we know."""
        return None if self._configuration is None else self._configuration.get("mode") or "iptables"

    @property
    def is_switching(self) -> bool:
        return bool(self._switch)

    @property
    def earlier_mode(self) -> str | None:
        return self._switch.get("mode")

    @property
    def service(self) -> Service:
        host, port = host_and_port(dig(self._configuration, "healthzBindAddress") or "") or ("", "")
        return Service(kube_proxy.NAME, [], f"http://{address(host, port or 10256)}/healthz")

    def pods(self) -> dict[str, Object]:
        """By node."""
        if self.daemon_set is None:
            return {}
        labels = dig(self.daemon_set, "spec", "selector", "matchLabels")
        listed = self._cluster.list("Pod", KUBE_SYSTEM, labels=labels)
        return {pod["spec"]["nodeName"]: pod for pod in listed if pod["spec"].get("nodeName")}

    def is_outdated(self, pod: Object) -> bool:
        return annotations_of(pod).get(REVISION) != annotations_of(dig(self.daemon_set, "spec", "template")).get(
            REVISION
        )

    def hold(self) -> Plan:
        """Its pods then stay as they are until we delete them."""

        def edit(daemon_set: Object) -> None:
            before = {"updateStrategy": daemon_set["spec"]["updateStrategy"], "mode": self.mode}
            section(daemon_set, "metadata", "annotations")[_SWITCH] = json.dumps(before)
            daemon_set["spec"]["updateStrategy"] = {"type": "OnDelete"}

        plan = Plan()
        if self.daemon_set and not self.is_switching:
            plan.edit(self.daemon_set, edit)
        return plan

    def let_go(self, is_undone: bool = False) -> Plan:
        """Ends the switch, unless that would restart a pod in another mode."""

        def edit(daemon_set: Object) -> None:
            del daemon_set["metadata"]["annotations"][_SWITCH]
            daemon_set["spec"]["updateStrategy"] = self._switch["updateStrategy"]

        plan = Plan()
        if self.daemon_set is None or not self.is_switching:
            return plan
        waiting = sorted(node for node, pod in self.pods().items() if self.is_outdated(pod))
        if waiting and not is_undone:
            plan.warnings.append(
                f"kube-proxy on {some(waiting)} has not switched, so its DaemonSet stays OnDelete. Run on those too."
            )
        else:
            plan.edit(self.daemon_set, edit)
        return plan

    def eviction(self, pod: Object | None, timeout: int) -> Plan:
        plan = Plan()
        if pod:
            uid = pod["metadata"]["uid"]
            plan.add(Phase.ROLL_OUT, Eviction(ref_of(pod), uid, self._cluster.client, time.monotonic() + timeout))
            plan.add(Phase.VERIFY, _Gone(ref_of(pod), uid))
        return plan

    def cleanup(self, node: str) -> Plan:
        """`kube-proxy --cleanup` knows the rules of every mode, and a node has no kube-proxy of its own."""
        mounts = _CLEANUP_MOUNTS.items()
        container = {
            "name": "cleanup",
            "image": self._image(),
            "command": ["/usr/local/bin/kube-proxy", "--cleanup"],
            "securityContext": {"privileged": True},
            "volumeMounts": [{"name": name, "mountPath": path} for name, (path, _) in mounts],
        }
        spec = {
            "nodeName": node,
            "hostNetwork": True,
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "priorityClassName": "system-node-critical",
            "tolerations": [{"operator": "Exists"}],
            "imagePullSecrets": pod_spec_of(self.daemon_set).get("imagePullSecrets") or [],
            "containers": [container],
            "volumes": [{"name": name, "hostPath": {"path": path, "type": kind}} for name, (path, kind) in mounts],
        }
        plan = Plan()
        plan.create(new_object(cleanup_pod(node), spec=spec))
        plan.add(Phase.VERIFY, _Ended(cleanup_pod(node)))
        return plan

    def _image(self) -> str:
        if self.daemon_set:
            return str(kube_proxy.image_of(self.daemon_set))
        stored, version = read_stored(self._cluster), self._cluster.version
        repository = dig(stored.document if stored else None, "imageRepository") or default_registry(version)
        return f"{repository}/{kube_proxy.NAME}:{version}"


def cleanup_pod(node: str) -> Ref:
    return ref("Pod", f"postboot-proxy-cleanup-{digest(node)[:10]}")


@record
class _Gone(Watch):
    pod: Ref
    uid: str
    is_barrier = True

    def state(self, cluster: Cluster) -> str | None:
        is_there = dig(cluster.client.get(self.pod), "metadata", "uid") == self.uid
        return f"{self.pod} is still shutting down" if is_there else None


@record
class _Ended(Watch):
    """It reports a failure where the kernel has no IPVS, so the node's rules are what tells of its success."""

    pod: Ref
    is_barrier = True

    def state(self, cluster: Cluster) -> str | None:
        phase = dig(cluster.client.get(self.pod), "status", "phase")
        return None if phase in ("Succeeded", "Failed") else f"{self.pod} is {phase}"


def change_of(subject: Subject, cluster: Cluster) -> Change:
    """It has no steps: the work is done through the API."""
    host, proxy, change = subject.host, Proxy(cluster), Change()
    wanted = subject.options.proxy_mode or proxy.mode
    if subject.options.proxy_mode and proxy.mode is None:
        raise ClusterError("`node_rollout_proxy_mode` needs a kube-proxy with its configuration in a ConfigMap.")
    pod = proxy.pods().get(host.name)
    old_rules = [mode for mode in host.survey.proxy_rules if mode != wanted]
    if pod and (wanted != proxy.mode or (proxy.is_switching and proxy.is_outdated(pod))):
        change.drain_reasons.append(f"kube-proxy switches to {wanted}")
    elif pod and wanted and (old_rules or cluster.get(cleanup_pod(host.name))):
        change.drain_reasons.append("kube-proxy's old rules are cleared")
    elif not (old_rules and _is_removed(subject, cluster, proxy)) and not cluster.get(cleanup_pod(host.name)):
        return change
    change.show("kube-proxy's rules", f"{', '.join(host.survey.proxy_rules)}\n", f"{wanted}\n" if wanted else "")
    change.restarts += [kube_proxy.NAME] if pod else []
    if host.survey.has_ipvs_services:
        message = "Clearing kube-proxy's rules removes every IPVS service of the node, also those of other programs."
        subject.plan.caution(Check.DISRUPTIVE_CHANGE, message, "Restart such a program afterwards.")
    return change


def _is_removed(subject: Subject, cluster: Cluster, proxy: Proxy) -> bool:
    """And replaced. Without a replacement, the old rules are all that keeps Services working."""
    if proxy.daemon_set or subject.host.survey.runs_proxy:
        return False
    if any(is_serving(cluster, candidate.daemon_set) for candidate in kube_proxy_replacements(cluster)):
        return True
    if Check.NO_REPLACEMENT.is_ignored(subject.options.ignore_checks):
        return True
    subject.plan.advise(
        Check.NO_REPLACEMENT,
        "The rules of the removed kube-proxy stay, because nothing that we know replaces it.",
        "To clear them anyway, ignore this check.",
    )
    return False
