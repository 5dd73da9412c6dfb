"""Cilium, rendered from its chart and applied like any manifest."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from ..._checks import Check, Strength
from ..._engine.judgement import enforce
from ..._engine.ownership import PART_OF
from ..._formats import goyaml
from ..._formats.merge import dig, digest, merge
from ..._formats.versions import Version
from ..._installed.networks.cilium import CILIUM
from ..._installed.networks.found import recognise
from ..._installed.networks.network import Agent
from ..._kube.objects import KUBE_SYSTEM, Object, Ref, annotations_of, labels_of, new_object, ref
from ..api_address import direct_api_url
from . import cilium_checks
from . import cilium_values as values
from .chart import Chart
from .helm import render
from .plugin import Plugin, Request

# The `helm_values` of earlier runs. They can hold keys, so they are kept as Helm keeps them: in a Secret.
_REMEMBERED = ref("Secret", "postboot-cilium-values")
_AUTHORITY = "cilium-ca"


class Cilium(Plugin):
    network = CILIUM
    default_version = Version(1, 20, 0)
    registries = ("quay.io", "docker.io", "ghcr.io")
    encapsulations: ClassVar = {"vxlan": "vxlan", "geneve": "geneve", "native": "native", "none": "native"}
    options = (*Plugin.options, "kube_proxy_replacement", "api_server", "helm_values")
    companions: ClassVar = {
        "DaemonSet": ("cilium-envoy",),
        "Deployment": ("cilium-operator",),
        "ConfigMap": ("cilium-config", "cilium-envoy-config"),
        "ServiceAccount": ("cilium", "cilium-operator", "cilium-envoy"),
        **dict.fromkeys(["ClusterRole", "ClusterRoleBinding"], ("cilium", "cilium-operator")),
    }

    def url(self, version: Version) -> str:
        return f"https://helm.cilium.io/cilium-{version.bare}.tgz"

    def objects(self, request: Request) -> list[Object]:
        chart = cilium_checks.checked_chart(request.plan, request.options, request.sources, request.url)
        installed = getattr(recognise(request.live.daemon_set), "version", None) if request.live else None
        request.plan.check(Check.VERSION_JUMP, cilium_checks.version_jump(installed, chart.version))
        # The installed settings may not render with a chart that is far ahead.
        enforce(request.plan.verdicts, request.options)
        earlier = _earlier_values(request)
        if request.live and request.live.config and not earlier and PART_OF not in labels_of(request.live.daemon_set):
            # Needed once in a cluster's life, so other runs do not load it.
            from .cilium_adoption import Adoption

            adoption = Adoption(request, request.live, chart, partial(_rendered, request))
            earlier = adoption.kept_values(installed, installed and self.url(installed))
        earlier = {**values.compatibility_settings(installed, chart.version), **earlier}
        objects = _rendered(request, chart, earlier, with_task=True)
        helm_values = merge(earlier, request.options.helm_values or {})
        typed = values.option_settings(request.options, request.encapsulation)
        request.plan.check(Check.SETTING_MISMATCH, values.outranked(typed, helm_values), Strength.CAUTION)
        remembered = new_object(_REMEMBERED, stringData={"values": json.dumps(helm_values, sort_keys=True)})
        return [*objects, remembered] if helm_values else objects

    def encapsulation(self, agent: Agent) -> str:
        return values.encapsulation_in(agent.config)

    def mtu(self, agent: Agent) -> str:
        return agent.config.get("mtu", "0")

    def is_generated(self, request: Request, objects: Sequence[Object], target: Ref) -> bool:
        secrets = (obj for obj in objects if (obj["kind"], obj["metadata"]["name"]) == ("Secret", target.name))
        given = merge(_earlier_values(request), request.options.helm_values or {})
        return target.kind == "Secret" and any(values.is_made_by_chart(secret, given) for secret in secrets)

    def is_create_only(self, request: Request, objects: Sequence[Object], target: Ref) -> bool:
        """The installed certificates stay until the version or their CA changes."""
        secrets = _secrets_in(objects)
        if not self.is_generated(request, objects, target) or "tls.key" not in secrets[target.name]:
            return False
        agent = self.agent_in(objects)
        before, after = (recognise(side.daemon_set) for side in (request.live or agent, agent))
        authority = dig(request.cluster.get(ref("Secret", _AUTHORITY, agent.namespace)), "data", "ca.crt")
        is_same_version = getattr(before, "version", None) == getattr(after, "version", None)
        return is_same_version and authority == secrets.get(_AUTHORITY, {}).get("ca.crt")

    def finish(self, request: Request, agent: Agent) -> None:
        request.plan.check(Check.NO_REPLACEMENT, cilium_checks.no_replacement(request.cluster, request.live, agent))
        idle = cilium_checks.idle_range(request.cluster, request.options, agent)
        request.plan.check(Check.CIDR_MISMATCH, idle, Strength.CAUTION)


def _secrets_in(objects: Sequence[Object]) -> dict[str, dict[str, str]]:
    return {obj["metadata"]["name"]: obj.get("data") or {} for obj in objects if obj["kind"] == "Secret"}


def _earlier_values(request: Request) -> dict[str, Any]:
    encoded = dig(request.cluster.get(_REMEMBERED), "data", "values")
    return goyaml.load_mapping(base64.b64decode(encoded).decode(), str(_REMEMBERED)) if encoded else {}


def _rendered(request: Request, chart: Chart, earlier: dict[str, Any], with_task: bool) -> list[Object]:
    if not with_task:
        nothing: dict[str, Any] = dict.fromkeys(Cilium.options)
        request = replace(request, options=replace(request.options, **nothing), pod_cidrs=[], encapsulation=None)
    namespace = request.live.namespace if request.live else KUBE_SYSTEM
    objects = render(request.cluster, chart, CILIUM.name, namespace, _values(request, earlier, namespace, with_task))
    for obj in objects:
        obj["metadata"].setdefault("namespace", namespace)
    return list(_with_hooks_as_objects(objects, chart))


def _with_hooks_as_objects(objects: list[Object], chart: Chart) -> Iterator[Object]:
    """A Job cannot change, so that of a hook is named after its content: it runs once for each, and for each chart."""
    for obj in objects:
        events = annotations_of(obj).get("helm.sh/hook")
        if events is not None and "install" not in events and "upgrade" not in events:
            continue
        if events is not None and obj["kind"] == "Job":
            obj["metadata"]["name"] = f"{obj['metadata']['name'][:52]}-{digest([str(chart.version), obj])[:10]}"
        yield obj


def _values(request: Request, earlier: dict[str, Any], namespace: str, with_task: bool) -> dict[str, Any]:
    cluster = request.cluster
    options = request.options
    given = options.helm_values or {}
    helm_values = merge(earlier, given)
    values.hide_secrets(cluster.redactor, helm_values)
    ranges = values.range_settings(request.pod_cidrs, is_first_install=request.live is None)
    typed = {**(ranges if options.pod_cidr else {}), **values.option_settings(options, request.encapsulation)}
    if options.api_server:
        typed.update(values.api_settings(direct_api_url(cluster, request.plan, options.api_server)))
    values.refuse_disagreement(typed, given)
    # New certificates must come from the CA that signed the others.
    authority = dig(cluster.get(ref("Secret", _AUTHORITY, namespace)), "data") or {}
    signer = {"tls.ca.cert": authority["ca.crt"], "tls.ca.key": authority["ca.key"]} if "ca.key" in authority else {}
    installed = values.installed_settings(request.live) if request.live else {}
    replicas = values.ONE_NODE if with_task and cilium_checks.has_one_node(cluster) else {}
    merged = values.nested({**values.ROLLING, **replicas, **ranges, **signer})
    for layer in (helm_values, values.nested(installed), given, values.nested(typed)):
        merged = merge(merged, layer)
    if merged.get("k8sServiceHost") == "auto" or (with_task and values.needs_api_address(merged)):
        merged.update(values.api_settings(direct_api_url(cluster, request.plan, None)))
    return values.with_native_ranges(merged)
