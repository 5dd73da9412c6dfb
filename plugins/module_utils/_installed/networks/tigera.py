"""Calico under the Tigera operator: its Installation, in the words of network_plugin's options, and its status."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._formats.images import Image, parse_image
from ..._formats.merge import dig, merge
from ..._formats.ranges import Range, parse_ranges
from ..._formats.versions import Version, find_version
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, Ref, condition_of, container_of, ref
from ..._records import record
from . import calico

API_VERSION = "operator.tigera.io/v1"
OPERATOR = calico.OPERATOR
INSTALLATION = Ref(API_VERSION, "Installation", None, "default")
OVERLAY = Ref(API_VERSION, "Installation", None, "overlay")
API_SERVER = Ref(API_VERSION, "APIServer", None, "default")
AGENT = ref("DaemonSet", "calico-node", "calico-system")
# Of the ApplySet that holds the operator and its CRDs.
SET_NAME = "network-calico-operator"

# The option's spelling, and the Installation's.
ENCAPSULATIONS = {
    "ipip": "IPIP",
    "ipip-cross-subnet": "IPIPCrossSubnet",
    "vxlan": "VXLAN",
    "vxlan-cross-subnet": "VXLANCrossSubnet",
    "none": "None",
}
DETECTION_FIELDS = {"interface": "interface", "skip-interface": "skipInterface", "can-reach": "canReach"}
# By the name of its TigeraStatus, the resource whose generation that follows.
COMPONENTS = {
    "calico": INSTALLATION,
    "ippools": INSTALLATION,
    "apiserver": API_SERVER,
    "goldmane": Ref(API_VERSION, "Goldmane", None, "default"),
    "whisker": Ref(API_VERSION, "Whisker", None, "default"),
}
# By the operator's minor version, the patch number of Calico in each of its patch releases. It is the title of
# config/calico_versions.yml in tigera/operator.
_CALICO_PATCHES = {
    34: (0, 0, 0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 4, 5, 5),
    36: (0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 4, 4, 5, 5, 6, 6, 7),
    38: (0, 1, 1, 2, 2, 2, 3, 4, 4, 5, 5, 6, 6, 7, 7, 7, 7),
    40: (0, 1, 2, 3, 3, 3, 3, 4, 5, 5, 5, 5, 5, 6, 6, 7),
    42: (0, 0, 0, 1, 1),
}


@record
class Tigera:
    """Any of its parts can be missing, as after an interrupted install."""

    operator: Object | None
    installation: Object | None
    overlay: Object | None

    @property
    def spec(self) -> dict[str, Any]:
        """What is in effect."""
        return dict(merge(dig(self.installation, "spec") or {}, dig(self.overlay, "spec") or {}))

    @property
    def running_version(self) -> Version | None:
        """The operator writes it once Calico is available, so it lags behind during an upgrade."""
        return find_version(dig(self.installation, "status", "calicoVersion"))

    @property
    def version(self) -> Version | None:
        return calico_version_of(self.operator) or self.running_version


@record
class Trouble:
    """Why one of the operator's components is not ready."""

    component: str
    text: str
    # Of the condition Degraded, if that is what it is.
    reason: str | None = None

    def __str__(self) -> str:
        return f"TigeraStatus/{self.component} {self.text}"


def observe(cluster: Cluster) -> Tigera:
    return cluster.once(_observe)


def _observe(cluster: Cluster) -> Tigera:
    installations = {obj["metadata"]["name"]: obj for obj in cluster.list("Installation", api_version=API_VERSION)}
    operator = cluster.get(OPERATOR)
    if installations and operator is None:
        # Its chart lets it run in any namespace.
        operator = next(cluster.list("Deployment", labels={"k8s-app": OPERATOR.name}), None)
    return Tigera(operator, installations.get(INSTALLATION.name), installations.get(OVERLAY.name))


def operator_image(operator: Object | None) -> Image | None:
    image = dig(container_of(operator, OPERATOR.name), "image")
    return parse_image(image) if image else None


def calico_version_of(operator: Object | None) -> Version | None:
    """The Calico that this Deployment installs. None for a release of the operator that we do not know."""
    image = operator_image(operator)
    version = image.version if image else None
    if version is None or version.major != 1 or version.patch >= len(_CALICO_PATCHES.get(version.minor, ())):
        return None
    return Version(3, version.minor // 2 + 11, _CALICO_PATCHES[version.minor][version.patch])


def is_pod_network(spec: dict[str, Any]) -> bool:
    """Otherwise Calico only enforces policy, beside a cloud's own plugin."""
    return dig(spec, "cni", "type") in (None, "Calico")


def listed_pools(spec: dict[str, Any]) -> list[dict[str, Any]]:
    return dig(spec, "calicoNetwork", "ipPools") or []


def pod_pools(spec: dict[str, Any]) -> list[dict[str, Any]]:
    """The listed pools from which new pods get addresses, IPv4 first."""
    pools = [
        pool
        for pool in listed_pools(spec)
        if not pool.get("disableNewAllocations") and "Workload" in (pool.get("allowedUses") or ["Workload"])
    ]
    return sorted(pools, key=is_ipv6)


def is_ipv6(pool: dict[str, Any]) -> bool:
    return ":" in str(pool.get("cidr"))


def ranges_of(pools: list[dict[str, Any]]) -> list[Range]:
    return parse_ranges([str(pool.get("cidr")) for pool in pools], "The Installation's pool")


def encapsulation_of(pool: dict[str, Any]) -> str:
    stored = pool.get("encapsulation") or ("None" if is_ipv6(pool) else "IPIP")
    return next((name for name, spelling in ENCAPSULATIONS.items() if spelling == stored), stored)


def interface_of(detection: dict[str, Any] | None) -> str | None:
    """None for the first one found, which is the default."""
    detection = detection or {}
    if detection.get("kubernetes"):
        return "kubernetes-internal-ip"
    if detection.get("cidrs"):
        return f"cidr={','.join(detection['cidrs'])}"
    for method, field in DETECTION_FIELDS.items():
        if detection.get(field):
            return f"{method}={detection[field]}".removeprefix("interface=")
    return None


def as_options(tigera: Tigera) -> dict[str, Any]:
    """Options of network_plugin that leave this Installation as it is. What no option can say is left out."""
    spec = dig(tigera.installation, "spec") or {}
    overridden = dig(tigera.overlay, "spec") or {}
    network = {**(spec.get("calicoNetwork") or {}), **dict.fromkeys(overridden.get("calicoNetwork") or {})}
    pools = pod_pools({"calicoNetwork": network}) if is_pod_network(spec) else []
    families = {is_ipv6(pool) for pool in pools}
    encapsulations = {encapsulation_of(pool) for pool in pools if is_ipv6(pool) == is_ipv6(pools[0])}
    detections = [network.get(f"nodeAddressAutodetectionV{6 if family else 4}") for family in families or [False]]
    interfaces = set(map(interface_of, detections))
    registry = str(spec.get("registry") or "").rstrip("/")
    is_mirrored = bool(registry) and str(operator_image(tigera.operator)).startswith(f"{registry}/")
    options = {
        "name": "calico",
        "managed_by": "operator",
        "version": tigera.version and str(tigera.version),
        "pod_cidr": [pool["cidr"] for pool in pools] if len(pools) == len(families) else None,
        "encapsulation": encapsulations.pop() if len(encapsulations) == 1 else None,
        "mtu": network.get("mtu"),
        "interface": interfaces.pop() if len(interfaces) == 1 else None,
        "image_registry": registry if is_mirrored and "registry" not in overridden else None,
    }
    return {name: value for name, value in options.items() if value}


def troubles(cluster: Cluster) -> Iterator[Trouble]:
    """By the operator's own rules. It looks anew at each call."""
    resources = {target: cluster.client.get(target) for target in dict.fromkeys(COMPONENTS.values())}
    statuses = {obj["metadata"]["name"]: obj for obj in cluster.list("TigeraStatus", api_version=API_VERSION)}
    for component, target in COMPONENTS.items():
        resource = resources[target]
        if resource:
            yield from filter(None, [_trouble(component, statuses.get(component), resource["metadata"]["generation"])])


def _trouble(component: str, status: Object | None, generation: int) -> Trouble | None:
    def holds(kind: str) -> bool:
        return condition_of(status, kind).get("status") == "True"

    def is_current(kind: str) -> bool:
        return bool(condition_of(status, kind).get("observedGeneration") == generation)

    def quoted(kind: str) -> str:
        return "; ".join(str(condition_of(status, kind).get("message", "")).splitlines()).rstrip(".")

    if not dig(status, "status", "conditions"):
        return Trouble(component, "has not been written by the operator yet")
    # An operator that cannot get as far as its workloads writes no other condition.
    if holds("Degraded") and is_current("Degraded"):
        reason = condition_of(status, "Degraded").get("reason", "Unknown")
        return Trouble(component, f"is degraded ({reason}): {quoted('Degraded')}", reason)
    if not is_current("Available"):
        return Trouble(component, "does not show that the operator has seen the change")
    if holds("Progressing"):
        return Trouble(component, f"is progressing: {quoted('Progressing')}")
    return None if holds("Available") and not holds("Degraded") else Trouble(component, "is not available")
