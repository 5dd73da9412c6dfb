"""The control-plane nodes that do not run the stored ClusterConfiguration yet."""

from __future__ import annotations

from ..._engine.plan import Plan
from ..._formats.merge import dig
from ..._formats.values import some
from ..._installed.kubeadm import Document
from ..._kube.cluster import Cluster
from ..._records import secret_record
from . import certificate_names, static_pods
from .certificate_names import API_SERVER, CERTIFICATES, Certificate
from .conversion import Path, arguments_of
from .edits import SECTIONS
from .options import KubeadmOptions

_OPTIONS = {"extraArgs": "extra_args", "extraVolumes": "extra_volumes", "extraEnvs": "extra_envs"}


@secret_record
class Task:
    """What a task takes away is known on every run from its options, even once nothing is left to store."""

    options: KubeadmOptions
    old: Document
    new: Document

    def removes(self, path: Path, kind: str, name: str) -> bool:
        before = dig(self.old, *path) or {}
        if name in arguments_of({"extraArgs": before.get(kind)}):
            return True
        if self._replaces(path) or self._config_sets((*path, kind)):
            return True
        given = getattr(self._section(path), _OPTIONS[kind], None)
        if isinstance(given, dict):
            return name in (str(key).strip().lstrip("-") for key in given)
        return given is not None or name in (dig(self.options.config, *path, kind) or ())

    def sets_names(self, certificate: Certificate) -> bool:
        path = certificate.path
        is_given = certificate is API_SERVER and getattr(self.options.api_server, "cert_sans", None) is not None
        return is_given or self._replaces(path[:-1]) or self._config_sets(path)

    def _section(self, path: Path) -> object:
        return next(getattr(self.options, option) for option, place in SECTIONS.items() if place == path)

    def _replaces(self, path: Path) -> bool:
        is_named = self._section(path) is not None or path[0] in (self.options.config or {})
        return self.options.strategy == "replace" and is_named

    def _config_sets(self, path: Path) -> bool:
        """As a whole: with a list, or with a null there or above."""
        value: object = self.options.config or {}
        for key in path:
            if not isinstance(value, dict):
                break
            value = value.get(key, {})
        return not isinstance(value, dict)


def report_pending(cluster: Cluster, plan: Plan, task: Task) -> None:
    with plan.looking_at("pending"):
        for drifted in static_pods.drift(cluster, task.new, task.removes):
            plan.pend(drifted.node, "control_plane", drifted.reason)
        for certificate in CERTIFICATES:
            _report_certificate(cluster, plan, task, certificate)


def _report_certificate(cluster: Cluster, plan: Plan, task: Task, certificate: Certificate) -> None:
    is_changed = certificate.stored_names(task.old) != certificate.stored_names(task.new)
    is_set = task.sets_names(certificate)
    is_asked = (
        is_changed or is_set or (certificate is API_SERVER and "controlPlaneEndpoint" in (task.options.config or {}))
    )
    if not is_asked and not dig(task.new, *certificate.path):
        return
    unseen: dict[str, list[str]] = {}
    for reading in certificate_names.readings(cluster, task.new, certificate, may_forward=True):
        reason = certificate_names.describe(certificate, reading, is_set)
        if reading.failure:
            unseen.setdefault(reading.failure, []).append(reading.node)
        if reading.failure and is_changed:
            reason = f"The stored names for the certificate {certificate.name} changed. {reading.remedy}"
        if reason:
            plan.pend(reading.node, "certificates", reason)
    for failure, nodes in unseen.items() if is_asked else ():
        plan.warnings.append(f"pending: the certificate {certificate.name} of {some(nodes)}: not checked. {failure}")
