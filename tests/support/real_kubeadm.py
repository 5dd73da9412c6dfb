"""Compares our knowledge of one release with its real kubeadm. A subclass gives the fixture `version`."""

import subprocess

import pytest
import yaml
from ansible_collections.postboot.k8s.plugins.module_utils._components.coredns.image import kubeadm_image
from ansible_collections.postboot.k8s.plugins.module_utils._components.kubeadm.conversion import convert
from ansible_collections.postboot.k8s.plugins.module_utils._formats.releases import (
    FEATURE_GATES,
    default_registry,
    release_of,
)
from ansible_collections.postboot.k8s.plugins.module_utils._formats.versions import find_version

from lab import binaries

API_VERSIONS = ("v1beta2", "v1beta3", "v1beta4")
_VOLUME = {"name": "audit", "hostPath": "/var/log", "mountPath": "/log", "readOnly": True, "pathType": "Directory"}
_CUSTOMISED = {
    "clusterName": "a",
    "controlPlaneEndpoint": "api.example:6443",
    "imageRepository": "mirror.example/k8s",
    "networking": {"dnsDomain": "k8s.example", "podSubnet": "10.244.0.0/16", "serviceSubnet": "10.96.0.0/12"},
    "apiServer": {"certSANs": ["a.example"], "extraArgs": {"v": "2", "audit-log-path": "-"}, "extraVolumes": [_VOLUME]},
    "controllerManager": {"extraArgs": {"profiling": "false", "cloud-provider": ""}},
    "scheduler": {"extraArgs": {"bind-address": "0.0.0.0"}},
    "etcd": {
        "local": {"dataDir": "/etcd", "imageTag": "3.5.1-0", "extraArgs": {"snapshot-count": "1", "debug": "true"}}
    },
    "dns": {"imageRepository": "dns.example", "imageTag": "v1.8.4"},
}


def without_empty(value):
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := without_empty(item)) != {}}
    return value


class Kubeadm:
    """Only commands that need neither a cluster nor the network."""

    def __init__(self, version, folder):
        self.version, self._path = find_version(version), folder / "kubeadm.yml"
        self._program = binaries.kubernetes(version) / "kubeadm"
        self.release = release_of(self.version)

    def _run(self, *arguments, api_version=None, text=None, **fields):
        header = {"apiVersion": f"kubeadm.k8s.io/{api_version or self.release.api_version}"}
        init = {
            **header,
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": "192.0.2.1"},
            "nodeRegistration": {"name": "a", "criSocket": f"unix://{self._path}.sock"},
        }
        cluster = {**header, "kind": "ClusterConfiguration", "kubernetesVersion": str(self.version), **fields}
        self._path.write_text(f"{yaml.safe_dump(init)}---\n{text or yaml.safe_dump(cluster)}")
        return subprocess.run([self._program, *arguments, self._path], capture_output=True, text=True, timeout=120)

    def images(self, **fields):
        """By name. Empty where kubeadm refuses the configuration."""
        listed = self._run("config", "images", "list", "--config", **fields).stdout.split()
        return {image.rpartition("/")[2].partition(":")[0]: image for image in listed}

    def migrated(self, **fields):
        done = self._run("config", "migrate", "--old-config", **fields)
        assert done.returncode == 0, done.stderr
        assert "unknown field" not in done.stderr
        return next(found for found in yaml.safe_load_all(done.stdout) if found["kind"] == "ClusterConfiguration")


class AgreesWithKubeadm:
    @pytest.fixture
    def kubeadm(self, version, tmp_path):
        return Kubeadm(version, tmp_path)

    def test_api_version(self, kubeadm):
        assert kubeadm.migrated()["apiVersion"] == f"kubeadm.k8s.io/{kubeadm.release.api_version}"

    def test_registry_and_etcd(self, kubeadm):
        assert kubeadm.images()["etcd"] == f"{default_registry(kubeadm.version)}/etcd:{kubeadm.release.etcd}"

    @pytest.mark.parametrize(
        "fields",
        [
            {},
            {"imageRepository": "mirror.example/k8s"},
            {"imageRepository": "registry.k8s.io"},
            {"imageRepository": "k8s.gcr.io"},
            {"dns": {"imageRepository": "dns.example", "imageTag": "v1.8.4"}},
        ],
        ids=["default", "mirror", "new registry", "old registry", "pinned"],
    )
    def test_coredns_image(self, kubeadm, fields):
        assert str(kubeadm_image(fields, kubeadm.version)) == kubeadm.images(**fields)["coredns"]

    def test_feature_gates(self, kubeadm):
        accepted = {gate for gate in FEATURE_GATES if kubeadm.images(featureGates={gate: False})}
        assert accepted == kubeadm.release.feature_gates

    def test_conversion_from_the_previous_api_version(self, kubeadm):
        """Both sides go through kubeadm, which fills in its defaults. From 1.27 to 1.30 it reads one version only."""
        current = kubeadm.release.api_version
        previous = API_VERSIONS[max(API_VERSIONS.index(current) - 1, 0)]
        source = previous if kubeadm.images(api_version=previous) else current
        ours, lost = convert({"apiVersion": f"kubeadm.k8s.io/{source}", **_CUSTOMISED}, current)
        theirs = kubeadm.migrated(api_version=source, **_CUSTOMISED)
        assert lost == []
        assert kubeadm.migrated(**ours) == theirs
        for section in ("controllerManager", "scheduler", "etcd", "networking"):
            assert ours[section] == without_empty(theirs[section])
