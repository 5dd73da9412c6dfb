"""What a converged run may ask of the server, and that it finds drift all the same."""

import pytest
import yaml

from support.checkout import ROOT
from support.manifests import container_in, crd
from support.tasks import playbook


@pytest.fixture
def job(cluster, upstream, tmp_path):
    """The benchmark's, converged."""
    cluster.kubectl("apply", "-f", upstream / "aws-vpc-cni/v1.23.0/aws-k8s-cni.yaml")
    cluster.kubectl("wait", "--for=condition=established", "crd", "--all")
    variables = yaml.safe_load((ROOT / "tests/benchmark/same_job.yml").read_text())
    calico = str(upstream / "calico/v3.32.1/calico.yaml")
    variables.update(kubeconfig=str(cluster.kubeconfig), calico_manifest=calico, pod_cidr="10.244.0.0/16")

    def run():
        with cluster.audit() as log:
            play = playbook(tmp_path, "postboot.k8s.post_bootstrap", variables=variables)
        return play.recap()["changed"], log

    assert run()[0] == 5
    return run


def test_few_reads_find_all_drift_whatever_else_is_installed(cluster, job):
    changed, plain = job()
    assert (changed, plain.writes) == (0, [])
    assert len(plain.requests) <= 60
    for number in range(10):
        cluster.create(crd(group=f"unrelated-{number}.example.test"))
    assert len(job()[1].requests) == len(plain.requests)

    def managed():
        return {
            "image": container_in(cluster.get("DaemonSet", "calico-node"))["image"],
            "settings": cluster.get("ConfigMap", "calico-config")["data"],
            "rules": cluster.get("ClusterRole", "calico-node")["rules"],
            "schema": cluster.get("CustomResourceDefinition", "ippools.crd.projectcalico.org")["spec"],
            "subnet": [config["spec"] for config in cluster.list("ENIConfig")],
            "mode": cluster.document("kube-proxy", "config.conf")["mode"],
            "dns": container_in(cluster.get("Deployment", "coredns"))["image"],
        }

    before = managed()
    cluster.kubectl("-n", "kube-system", "set", "image", "daemonset/calico-node", "calico-node=a.example/node:v3.32.1")
    schema = '[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/disabled"}]'
    cluster.kubectl("patch", "crd", "ippools.crd.projectcalico.org", "--type=json", "-p", schema)
    cluster.patch("ConfigMap", "calico-config", {"data": {"typha_service_name": None}})
    cluster.delete("ENIConfig", "us-west-2a")
    marks = {
        key: cluster.get("ClusterRole", "calico-node")["metadata"][key] for key in ("name", "labels", "annotations")
    }
    cluster.delete("ClusterRole", "calico-node")
    cluster.create({"kind": "ClusterRole", "metadata": marks})
    cluster.kubeadm_phase("addon", "all")
    assert all(value != before[name] for name, value in managed().items())
    assert job()[0] == 4
    assert managed() == before
