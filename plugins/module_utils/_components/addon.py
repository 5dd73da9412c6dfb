"""The plan of addon."""

from __future__ import annotations

from .._declaration import option
from .._engine.manifests import Hooks
from .._engine.plan import Plan
from .._engine.pruning import is_crd
from .._errors import InputError
from .._formats.values import object_name
from .._installed.kube_proxy import find_daemon_set
from .._installed.networks.found import is_plugin_coming
from .._kube.cluster import Cluster
from .._kube.nodes import node_of
from .._kube.objects import Object, pod_spec_of, ref_of
from .._module import Module
from .._options import Presence
from .._records import secret_record
from .._sources.options import ManifestOptions
from .._sources.registries import clean_registry, images_of, set_registry
from .._sources.sources import names_source
from .managed_set import ManagedSet


@secret_record
class AddonOptions(ManifestOptions):
    name: str = option("str", required=True)
    state: Presence = option("str", choices=Presence, default="present")
    namespace: str | None = option("str")


def plan_addon(cluster: Cluster, options: AddonOptions) -> Plan:
    plan = Plan()
    managed = ManagedSet(cluster, plan, f"addon-{object_name(options.name, '`name`')}", options)
    if options.state == "absent":
        managed.remove(keep=lambda obj: is_crd(obj) and not options.prune)
        return plan
    if not names_source(options):
        raise InputError("Give the add-on's manifests in `src`, `git` or `definition`.")
    objects = managed.sources.objects()
    given = {
        "image_registry": clean_registry(options.image_registry),
        "namespace": options.namespace and object_name(options.namespace, "`namespace`"),
    }
    settings = {key: managed.record.remembered.get(key, "") if text is None else text for key, text in given.items()}
    plan.warnings += set_registry(objects, settings["image_registry"])
    objects = managed.patched(objects, settings["namespace"] or "default")
    plan.result.update(images=images_of(objects), deferred=[])

    def is_awaited(workload: Object) -> bool:
        if options.wait and _needs_missing_network(cluster, plan, workload):
            plan.result["deferred"].append(str(ref_of(workload)))
            plan.notes.append("No node has a pod network yet, so the pods that need one are not waited for.")
            return False
        return True

    managed.apply(objects, Hooks(is_awaited=is_awaited), settings)
    return plan


def _needs_missing_network(cluster: Cluster, plan: Plan, workload: Object) -> bool:
    """Without kube-proxy, even a pod in the host's network needs the plugin to reach the API server's Service."""
    with plan.looking_at("Whether nodes have a pod network"):
        if cluster.once(_nodes_wait_for_network) and not is_plugin_coming(cluster):
            return not pod_spec_of(workload).get("hostNetwork") or find_daemon_set(cluster) is None
    return False


def _nodes_wait_for_network(cluster: Cluster) -> bool:
    is_waiting = False
    for node in map(node_of, cluster.list("Node", page_size=50)):
        if node.ready == "True":
            return False
        is_waiting = is_waiting or not node.is_down
    return is_waiting


MODULE = Module(AddonOptions, plan_addon)
