import json

import pytest

from support.awx import Awx, bearer_token_credential, kubeconfig_credential
from support.fleet import fleet_of
from support.tasks import playbook
from support.upgrades import container, set_image

UP, DOWN = ["blue.shop", "green.bank"], ["down.shop"]


@pytest.fixture
def fleet(cluster_of):
    return fleet_of(cluster_of)


@pytest.fixture
def awx(fleet, tmp_path):
    return Awx(tmp_path, kubeconfig_credential(tmp_path, fleet.management))


def memory_limits(fleet):
    return [container(guest)["resources"]["limits"]["memory"] for guest in (fleet.blue, fleet.green)]


def make_canary(fleet, name):
    fleet.management.patch("Secret", f"{name}-kubeconfig", {"metadata": {"labels": {"canary": "true"}}}, "shop")


def test_plan_and_apply_with_a_bearer_token_go_past_a_guest_that_is_down(fleet, tmp_path):
    awx = Awx(tmp_path, bearer_token_credential(fleet.management))
    stored = awx.sync_inventory()
    plan = awx.launch("Plan clusters")
    assert (plan.changed, plan.failed, memory_limits(fleet)) == (UP, DOWN, ["170Mi", "170Mi"])
    assert "memory: " in plan.output
    applied = awx.launch("Apply to clusters")
    assert (applied.changed, applied.failed, memory_limits(fleet)) == (UP, DOWN, ["256Mi", "256Mi"])
    assert applied.artifacts == plan.artifacts
    assert applied.artifacts["postboot_post_bootstrap"]["green.bank"]["changed"] == ["coredns"]
    for cluster in (fleet.management, fleet.blue, fleet.green):
        assert cluster.token not in f"{stored}{plan}{applied}"


def test_a_canary_that_fails_stops_the_rollout(fleet, awx):
    make_canary(fleet, "down")
    awx.sync_inventory()
    job = awx.launch("Roll out to clusters")
    assert (job.reached, job.failed, memory_limits(fleet)) == (DOWN, DOWN, ["170Mi", "170Mi"])


def test_one_failure_in_a_batch_stops_the_batches_after_it(fleet, awx):
    make_canary(fleet, "blue")
    make_canary(fleet, "down")
    awx.sync_inventory()
    job = awx.launch("Roll out to clusters", rollout_batches=[2, 1])
    assert (job.failed, job.reached, memory_limits(fleet)[1]) == (DOWN, ["blue.shop", "down.shop"], "170Mi")
    job = awx.launch("Roll out to clusters", limit="!down.shop")
    assert (job.failed, memory_limits(fleet)) == ([], ["256Mi", "256Mi"])


def test_upgrade_with_the_optional_questions_left_empty(fleet, awx):
    set_image(fleet.green, "DaemonSet", "kube-proxy", "k8s.gcr.io/kube-proxy:v1.22.4")
    awx.sync_inventory()
    answers = {"postboot_hosts": "green.*", "upgrade_kubernetes_version": "1.23.6", "upgrade_phase": "finish"}
    job = awx.launch("Upgrade clusters", **answers)
    assert "kube_proxy" in job.artifacts["postboot_upgrade"]["green.bank"]["changed"]
    assert container(fleet.green, "DaemonSet", "kube-proxy")["image"] == "k8s.gcr.io/kube-proxy:v1.23.6"


def test_an_audit_in_slices_reports_what_one_job_does(awx):
    awx.sync_inventory()
    whole = awx.launch("Audit clusters")
    assert (whole.failed, whole.changed) == (DOWN, []), whole.output
    artifacts = {}
    for hosts in (UP, DOWN):
        artifacts.update(awx.launch("Audit a slice of the clusters", limit=",".join(hosts)).artifacts)
    merged = awx.launch("Merge audit reports", audit_report_dir=str(awx.project / "merged"), **artifacts)
    assert merged.artifacts["postboot_audit"] == whole.artifacts["postboot_audit"]
    report = json.loads((awx.project / "merged" / "report.json").read_text())
    assert sorted(cluster["name"] for cluster in report["clusters"]) == sorted(UP + DOWN)


def test_an_inventory_that_fails_sends_no_playbook_to_the_default_cluster(fleet, tmp_path):
    inventory, variables = (
        fleet.inventory(tmp_path, label_selector="("),
        {"post_bootstrap_coredns": {"state": "present"}},
    )
    env = {"KUBECONFIG": fleet.management.kubeconfig}
    done = playbook(tmp_path, "postboot.k8s.post_bootstrap", "-i", inventory, variables=variables, env=env)
    assert "no hosts matched" in done.output
    assert fleet.management.names("Deployment") == []
