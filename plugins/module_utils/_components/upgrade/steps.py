"""The options that an upgrade gives to each module. Nothing here sees a cluster."""

from __future__ import annotations

from typing import Any

from ..._errors import InputError
from ..._formats.images import Image, clean_repository
from ..._formats.merge import dig, section
from ..._formats.releases import OLD_REGISTRY, REGISTRY, default_registry, release_of
from ..._formats.versions import Version, parse_kubernetes_version, parse_version
from ..._installed.kubeadm import Document
from ..._records import record
from ..coredns.image import default_tag, kubeadm_repository
from .options import UpgradeOptions

Step = dict[str, Any]
_LOCAL_MODE = "ControlPlaneKubeletLocalMode"


@record
class Goal:
    """The role's variables, once they are known to agree."""

    version: Version
    # An empty string is kubeadm's default.
    repository: str | None
    coredns_tag: str | None
    kubeadm: Step

    def names(self, option: str, field: str) -> bool:
        """Whether `upgrade_kubeadm` decides on this field of a section by itself."""
        given = self.kubeadm.get(option)
        return dig(given, field) is not None or (given is not None and self.kubeadm.get("strategy") == "replace")


def goal_of(options: UpgradeOptions) -> Goal:
    kubeadm = options.kubeadm or {}
    for option in ("config", "dns", "etcd", "feature_gates"):
        if not isinstance(kubeadm.get(option) or {}, dict):
            raise InputError(f"`upgrade_kubeadm.{option}` must be a dictionary.")

    def agreed(option: str, path: tuple[str, ...], parse: Any) -> Any:
        values = {
            f"`upgrade_{option}`": getattr(options, option) if getattr(options, option) != "" else None,
            f"`upgrade_kubeadm.{'.'.join(path)}`": dig(kubeadm, *path),
        }
        given = {what: value for what, value in values.items() if value is not None}
        if len({str(value and parse(value, what)) for what, value in given.items()}) > 1:
            raise InputError(f"{' and '.join(given)} disagree. Set it once.")
        return next(iter(given.values()), None)

    version = parse_kubernetes_version(options.kubernetes_version, "`upgrade_kubernetes_version`")
    agreed("kubernetes_version", ("kubernetes_version",), parse_kubernetes_version)
    repository = agreed("image_repository", ("image_repository",), clean_repository)
    tag = agreed("coredns_version", ("dns", "image_tag"), parse_version)
    return Goal(version, repository and clean_repository(repository, "`upgrade_image_repository`"), tag, kubeadm)


def moved(repository: str, version: Version) -> str:
    """The old registry lacks the images of newer releases. Other registries stay."""
    host, slash, path = repository.partition("/")
    return f"{default_registry(version)}{slash}{path}" if host == OLD_REGISTRY else repository


def kubeadm_step(goal: Goal, document: Document, server: Version) -> Step:
    step = {**goal.kubeadm, "kubernetes_version": str(goal.version)}
    stored = document.get("imageRepository") or ""
    if goal.repository is not None:
        step["image_repository"] = goal.repository
    elif moved(stored, goal.version) != stored and "imageRepository" not in (goal.kubeadm.get("config") or {}):
        step["image_repository"] = moved(stored, goal.version)
    gates = _gate_changes(goal, document.get("featureGates") or {}, server)
    if gates:
        given = goal.kubeadm.get("feature_gates")
        # Under `strategy: replace`, naming one gate would drop the others.
        step["feature_gates"] = {**((document.get("featureGates") or {}) if given is None else given), **gates}
    return step


def _gate_changes(goal: Goal, stored: dict[str, bool], server: Version) -> dict[str, bool | None]:
    """A joining control-plane node's kubelet must talk to its own API server, as the others are older than it."""
    if _LOCAL_MODE in (goal.kubeadm.get("feature_gates") or {}) or "featureGates" in (goal.kubeadm.get("config") or {}):
        return {}
    is_replaced = goal.names("feature_gates", _LOCAL_MODE)
    # It came in 1.31, and is on by default from 1.33.
    if goal.version.minor in (31, 32) and goal.version.release > server.release:
        return {} if is_replaced or _LOCAL_MODE in stored else {_LOCAL_MODE: True}
    is_built_in = goal.version.minor > 32 and _LOCAL_MODE not in release_of(goal.version).feature_gates
    return {_LOCAL_MODE: None} if is_built_in and stored.get(_LOCAL_MODE) else {}


def addon_records_step(goal: Goal, document: Document, removed: list[str]) -> Step:
    """A second edit of the ClusterConfiguration, which merges whatever strategy `upgrade_kubeadm` has."""
    step: Step = {}
    for option, path in (("dns", ("dns",)), ("etcd", ("etcd", "local"))):
        stored = dig(document, *path, "imageRepository") or ""
        if moved(stored, goal.version) != stored and not goal.names(option, "image_repository"):
            step[option] = {"image_repository": moved(stored, goal.version)}
    if release_of(goal.version).api_version not in ("v1beta2", "v1beta3"):
        for field in removed:
            if not dig(document, field, "disabled") and dig(goal.kubeadm, "config", field, "disabled") is None:
                section(step, "config", field)["disabled"] = True
    return step


def _with_repository(step: Step, goal: Goal, current: Image, configured: str, is_asked: bool) -> Step:
    """A mirror that only the add-on has stays. One that kubeadm has replaces the public registry."""
    public = (REGISTRY, OLD_REGISTRY)
    repository = moved(current.repository, goal.version)
    if is_asked or (current.registry in public and configured.partition("/")[0] not in public):
        repository = configured
    return step if repository == current.repository else {**step, "image_repository": repository}


def _cluster_repository(goal: Goal, document: Document) -> str:
    stored = moved(document.get("imageRepository") or "", goal.version)
    return (stored if goal.repository is None else goal.repository) or default_registry(goal.version)


def kube_proxy_step(goal: Goal, document: Document, current: Image) -> Step:
    configured = _cluster_repository(goal, document)
    return _with_repository({"version": str(goal.version)}, goal, current, configured, goal.repository is not None)


def coredns_step(goal: Goal, document: Document, current: Image) -> Step:
    """Up to the version of that kubeadm, and never down."""
    default = release_of(goal.version).coredns
    tag = goal.coredns_tag or (default_tag(default) if current.version and current.version < default else None)
    asked = dig(goal.kubeadm, "dns", "image_repository")
    own = moved(dig(document, "dns", "imageRepository") or "", goal.version) if asked is None else asked
    after = {"imageRepository": _cluster_repository(goal, document), "dns": {"imageRepository": own}}
    is_asked = goal.repository is not None or asked is not None
    step = {"version": tag} if tag else {}
    return _with_repository(step, goal, current, kubeadm_repository(after, goal.version), is_asked)
