"""The lists of built-in kinds whose items are told apart by a key, such as containers by `name`."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from ..._records import record

Keys = tuple[str, ...]
# A list of plain values that merges as a set.
BY_VALUE: Keys = ()
_NAME: Keys = ("name",)


def _under(prefix: str, lists: dict[str, Keys]) -> dict[str, Keys]:
    return {f"{prefix}.{path}": keys for path, keys in lists.items()}


_METADATA = {"metadata.finalizers": BY_VALUE, "metadata.ownerReferences": ("uid",)}
_CONTAINER = {
    "env": _NAME,
    "ports": ("containerPort", "protocol"),
    "volumeDevices": ("devicePath",),
    "volumeMounts": ("mountPath",),
}
_POD = {
    **_METADATA,
    "spec.containers": _NAME,
    "spec.ephemeralContainers": _NAME,
    "spec.hostAliases": ("ip",),
    "spec.imagePullSecrets": _NAME,
    "spec.initContainers": _NAME,
    "spec.resourceClaims": _NAME,
    "spec.schedulingGates": _NAME,
    "spec.topologySpreadConstraints": ("topologyKey", "whenUnsatisfiable"),
    "spec.volumes": _NAME,
    **_under("spec.containers", _CONTAINER),
    **_under("spec.ephemeralContainers", _CONTAINER),
    **_under("spec.initContainers", _CONTAINER),
    **_under("spec.volumes.ephemeral.volumeClaimTemplate", _METADATA),
}
_WORKLOAD = _under("spec.template", _POD)
_CRON_JOB = _under("spec.jobTemplate", {**_METADATA, **_WORKLOAD})
_WEBHOOKS = {"webhooks": _NAME, "webhooks.matchConditions": _NAME}

# Besides those in `metadata`.
KEYED_LISTS: dict[tuple[str, str], dict[str, Keys]] = {
    ("v1", "Node"): {"spec.podCIDRs": BY_VALUE},
    ("v1", "Pod"): _POD,
    ("v1", "PodTemplate"): _under("template", _POD),
    ("v1", "ReplicationController"): _WORKLOAD,
    ("v1", "Service"): {"spec.ports": ("port", "protocol")},
    ("v1", "ServiceAccount"): {"secrets": _NAME},
    ("apps/v1", "DaemonSet"): _WORKLOAD,
    ("apps/v1", "Deployment"): _WORKLOAD,
    ("apps/v1", "ReplicaSet"): _WORKLOAD,
    ("apps/v1", "StatefulSet"): _WORKLOAD,
    ("batch/v1", "Job"): _WORKLOAD,
    ("batch/v1", "CronJob"): _CRON_JOB,
    ("batch/v1beta1", "CronJob"): _CRON_JOB,
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"): _WEBHOOKS,
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"): _WEBHOOKS,
    ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy"): {
        "spec.matchConditions": _NAME,
        "spec.variables": _NAME,
    },
    ("storage.k8s.io/v1", "CSINode"): {"spec.drivers": _NAME},
}

# kustomize carries the schema of Kubernetes 1.21. It replaces each list that it does not find there.
_NEWER_LISTS = ("matchConditions", "resourceClaims", "schedulingGates", "ephemeralContainers.ports")
_KINDS_OF_KUSTOMIZE = {
    "v1": "ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod PodTemplate "
    "ReplicationController ResourceQuota Secret Service ServiceAccount",
    "admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "apiregistration.k8s.io/v1": "APIService",
    "apps/v1": "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
    "autoscaling/v1": "HorizontalPodAutoscaler",
    "batch/v1": "CronJob Job",
    "batch/v1beta1": "CronJob",
    "certificates.k8s.io/v1": "CertificateSigningRequest",
    "coordination.k8s.io/v1": "Lease",
    "discovery.k8s.io/v1": "EndpointSlice",
    "events.k8s.io/v1": "Event",
    "networking.k8s.io/v1": "Ingress IngressClass NetworkPolicy",
    "node.k8s.io/v1": "RuntimeClass",
    "policy/v1": "PodDisruptionBudget",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "scheduling.k8s.io/v1": "PriorityClass",
    "storage.k8s.io/v1": "CSIDriver CSINode StorageClass VolumeAttachment",
}
# What the server takes for a second key that is left out.
_KEY_DEFAULTS = {"protocol": "TCP"}


@record
class Place:
    """A field of one kind. The items of a list have the place of the list."""

    api_version: str
    kind: str
    fields: tuple[str, ...] = ()

    @classmethod
    def root(cls, obj: dict[str, Any]) -> Place:
        return cls(obj.get("apiVersion", ""), obj.get("kind", ""))

    def child(self, field: str) -> Place:
        return replace(self, fields=(*self.fields, field))

    @property
    def name(self) -> str:
        return self.fields[-1] if self.fields else ""

    @property
    def keys(self) -> Keys | None:
        """As the API server has them. None for a list without keys."""
        lists = KEYED_LISTS.get((self.api_version, self.kind), {})
        return lists.get(str(self), _METADATA.get(str(self)))

    @property
    def kustomize_keys(self) -> Keys | None:
        is_known = self.kind in _KINDS_OF_KUSTOMIZE.get(self.api_version, "").split()
        return self.keys if is_known and not str(self).endswith(_NEWER_LISTS) else None

    def __str__(self) -> str:
        return ".".join(self.fields)


def identity(item: Any, keys: Keys) -> str:
    """The same text for the same item of a list."""
    if not keys or not isinstance(item, dict):
        return json.dumps(item, sort_keys=True)
    return json.dumps([str(item.get(key) or _KEY_DEFAULTS.get(key, "")) for key in keys])


def by_identity(items: list[Any], keys: Keys | None) -> dict[str, dict[str, Any]] | None:
    """None unless the list has keys, and they tell all its items apart. The server lets `env` repeat a name."""
    if not keys or not all(isinstance(item, dict) and keys[0] in item for item in items):
        return None
    found = {identity(item, keys): item for item in items}
    return found if len(found) == len(items) else None


def key_fields(item: dict[str, Any], keys: Keys) -> dict[str, Any]:
    return {key: item[key] for key in keys if key in item}
