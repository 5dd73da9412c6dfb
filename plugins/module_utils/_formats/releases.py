"""What differs from one Kubernetes release to the next. A new release is one new row."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum

from .._errors import InputError
from .._records import record
from .versions import Version

REGISTRY = "registry.k8s.io"
OLD_REGISTRY = "k8s.gcr.io"


@record
class Release:
    """The defaults of one minor's kubeadm. Its patch releases sometimes move to a newer etcd."""

    minor: int
    api_version: str
    coredns: Version
    etcd: str
    # The first patch release that pulls from REGISTRY, if any does.
    registry_since_patch: int | None

    @property
    def feature_gates(self) -> frozenset[str]:
        return frozenset(name for name, (first, last) in FEATURE_GATES.items() if first <= self.minor <= last)


_ROWS = (
    (17, "v1beta2", Version(1, 6, 5), "3.4.3-0", None),
    (18, "v1beta2", Version(1, 6, 7), "3.4.3-0", None),
    (19, "v1beta2", Version(1, 7, 0), "3.4.13-0", None),
    (20, "v1beta2", Version(1, 7, 0), "3.4.13-0", None),
    (21, "v1beta2", Version(1, 8, 0), "3.4.13-0", None),
    (22, "v1beta3", Version(1, 8, 4), "3.5.0-0", 17),
    (23, "v1beta3", Version(1, 8, 6), "3.5.1-0", 15),
    (24, "v1beta3", Version(1, 8, 6), "3.5.3-0", 9),
    (25, "v1beta3", Version(1, 9, 3), "3.5.4-0", 0),
    (26, "v1beta3", Version(1, 9, 3), "3.5.6-0", 0),
    (27, "v1beta3", Version(1, 10, 1), "3.5.7-0", 0),
    (28, "v1beta3", Version(1, 10, 1), "3.5.9-0", 0),
    (29, "v1beta3", Version(1, 11, 1), "3.5.12-0", 0),
    (30, "v1beta3", Version(1, 11, 1), "3.5.12-0", 0),
    (31, "v1beta4", Version(1, 11, 1), "3.5.15-0", 0),
    (32, "v1beta4", Version(1, 11, 3), "3.5.16-0", 0),
    (33, "v1beta4", Version(1, 12, 0), "3.5.21-0", 0),
    (34, "v1beta4", Version(1, 12, 1), "3.6.5-0", 0),
    (35, "v1beta4", Version(1, 13, 1), "3.6.6-0", 0),
    (36, "v1beta4", Version(1, 14, 2), "3.6.8-0", 0),
    (37, "v1beta4", Version(1, 14, 6), "3.7.0-0", 0),
)
OLDEST_MINOR, NEWEST_MINOR = _ROWS[0][0], _ROWS[-1][0]
# By minor, the patch release that moved to a newer CoreDNS.
_LATER_COREDNS = {30: (5, Version(1, 11, 3)), 31: (1, Version(1, 11, 3))}

# The first and the last minor whose kubeadm accepts each gate.
FEATURE_GATES = {
    "ControlPlaneKubeletLocalMode": (31, 35),
    "EtcdLearnerMode": (27, 32),
    "IPv6DualStack": (OLDEST_MINOR, 23),
    "NodeLocalCRISocket": (32, 36),
    "PublicKeysECDSA": (18, 36),
    "RootlessControlPlane": (22, NEWEST_MINOR),
    "UnversionedKubeletConfigMap": (23, 25),
    "UpgradeAddonsBeforeControlPlane": (28, 30),
    "WaitForAllControlPlaneComponents": (30, 34),
}


RELEASES = {row[0]: Release(*row) for row in _ROWS}


def release_of(version: Version) -> Release:
    """A release newer than the table is taken to be like the newest."""
    if version.release < (1, OLDEST_MINOR):
        raise InputError(f"Kubernetes {version} is older than 1.{OLDEST_MINOR}, the oldest release that is supported.")
    release = RELEASES[version.minor if is_known(version) else NEWEST_MINOR]
    since, coredns = _LATER_COREDNS.get(release.minor, (0, release.coredns))
    return replace(release, coredns=coredns) if version.patch >= since else release


def is_known(version: Version) -> bool:
    return version.major == 1 and version.minor in RELEASES


def unknown_release_warning(version: Version) -> str | None:
    if version.release <= (1, NEWEST_MINOR):
        return None
    return (
        f"Kubernetes {version} is newer than this version of postboot.k8s, which treats it like 1.{NEWEST_MINOR}. "
        "Review the plan with --check --diff, or update the collection."
    )


def default_registry(version: Version) -> str:
    """Where the kubeadm of this version pulls from when `imageRepository` is not set."""
    since = release_of(version).registry_since_patch
    return REGISTRY if since is not None and version.patch >= since else OLD_REGISTRY


class Capability(Enum):
    """What a Kubernetes release can do, with the first minor that can. Code asks for these, and not for numbers."""

    EXPERIMENTAL_PATCHES = 19, "kubeadm takes --experimental-patches."
    SYSTEMD_CGROUP_DRIVER = 21, "kubeadm sets the kubelet's cgroupDriver to systemd."
    PATCHES = 22, "kubeadm takes --patches."
    NO_CLUSTER_STATUS = 22, "kubeadm no longer keeps a ClusterStatus."
    GENERIC_SERVICE_STORAGE = 23, "Services are stored like other kinds, so an apply can insist on absence."
    UNVERSIONED_KUBELET_CONFIG = 24, "The kubelet's ConfigMap has no version in its name."
    KUBELET_PATCHES = 25, "kubeadm patches the kubelet's configuration too."
    WIDE_SKEW_ON_NODES = 25, "A kubelet or kube-proxy may be three minors behind the API server."
    ONE_CONTROL_PLANE_TAINT = 26, "Add-ons no longer tolerate the taint `master`."
    HIGHER_KUBELET_RATES = 27, "The kubelet's default rate limits are ten times as high."
    ADDONS_WITH_CONTROL_PLANE = 28, "`kubeadm upgrade node` writes the add-ons, in its phase control-plane."
    WIDE_SKEW_ON_SERVER = 28, "The API server takes a kubelet that is three minors behind."
    GATED_NFTABLES = 29, "kube-proxy has the mode nftables behind a feature gate."
    NFTABLES = 31, "kube-proxy has the mode nftables."
    ADDON_PHASE = 32, "`kubeadm upgrade node` writes the add-ons in a phase of their own."
    SERVICE_CIDRS = 33, "The API server lists its service ranges as ServiceCIDRs."
    CGROUP_V2_ONLY = 35, "By default, the kubelet does not start on cgroup v1."
    DEPRECATED_IPVS = 35, "kube-proxy's mode ipvs is deprecated."

    def __init__(self, since_minor: int, meaning: str) -> None:
        self.since_minor = since_minor
        self.meaning = meaning

    def is_in(self, version: Version) -> bool:
        return version.release >= (1, self.since_minor)
