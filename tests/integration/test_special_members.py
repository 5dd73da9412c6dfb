"""Members that need more than an apply or a delete: operators, webhooks, Jobs, and fields that cannot change."""

import threading

from lab.processes import wait_until
from support.manifests import WIDGETS, claim, config_map, crd, widget, workload
from support.sets import ADMISSION, addon, fragment, webhook
from support.tasks import attempt, changes_of, converge, refused, run, unchanged


def test_a_resource_goes_while_its_operator_still_runs(cluster):
    run(cluster, "addon", **addon(crd(), widget("one"), workload("operator", "Deployment")))
    cluster.patch("Widget", "one", {"metadata": {"finalizers": ["example.test/clean-up"]}}, api_version=WIDGETS)
    stuck = attempt(cluster, "addon", name="shop", state="absent", wait=False, wait_timeout=1)
    assert "Widget/one (by example.test/clean-up)" in stuck["msg"]
    assert (stuck["failed"], changes_of(stuck)) == (True, ["delete Widget/one"])
    release = {"metadata": {"finalizers": None}}
    operator = threading.Timer(0.5, lambda: cluster.patch("Widget", "one", release, api_version=WIDGETS))
    operator.start()
    assert "delete Deployment/operator" in changes_of(run(cluster, "addon", name="shop", state="absent"))
    operator.join()


def test_a_set_whose_own_webhook_is_down_can_be_fixed_and_removed(cluster, monkeypatch):
    monkeypatch.setattr("ansible_collections.postboot.k8s.plugins.module_utils._kube.transport._FIRST_PAUSE", 0.03)

    def version(tag, **more):
        return addon(webhook(), workload("hook", "Deployment", container={"image": f"a.example/hook:{tag}"}), **more)

    def is_down():
        return attempt(cluster, "addon", check_mode=True, name="probe", definition=config_map("probe")).get("failed")

    run(cluster, "addon", **version(1))
    wait_until(is_down, "the webhook to be in force")
    assert refused(cluster, "addon", **version(2, strict=True))["check"] == "webhook_bypassed"
    assert changes_of(converge(cluster, "addon", **version(2))) == ["update Deployment/hook"]
    assert (
        cluster.get("ValidatingWebhookConfiguration", "own", api_version=ADMISSION)["webhooks"][0]["failurePolicy"]
        == "Fail"
    )
    wait_until(is_down, "the webhook to be in force")
    converge(cluster, "addon", name="shop", state="absent")
    assert not cluster.get("Deployment", "hook")


def test_a_job_that_deletes_itself_runs_once_for_each_content(cluster):
    def job(word):
        pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a.example/a:1", "args": [word]}]}
        return addon(
            fragment("Job", "setup", "batch/v1", spec={"ttlSecondsAfterFinished": 0, "template": {"spec": pod}})
        )

    for word in ("first", "second"):
        assert "create Job/setup" in changes_of(converge(cluster, "addon", **job(word)))
        cluster.delete("Job", "setup", api_version="batch/v1")
        unchanged(cluster, "addon", **job(word))


def test_nobody_is_told_to_delete_a_claim_that_cannot_be_changed(cluster):
    data = claim("data")
    run(cluster, "addon", **addon(data))
    data["spec"]["accessModes"] = ["ReadWriteMany"]
    assert "To delete it would lose its data" in refused(cluster, "addon", **addon(data))["msg"]
    patch = {"target": {"kind": "PersistentVolumeClaim"}, "patch": {"spec": {"accessModes": ["ReadWriteOnce"]}}}
    run(cluster, "addon", **addon(data, patches=[patch]))


def test_a_crd_that_drops_its_stored_version_is_refused_with_a_way_out(cluster):
    run(cluster, "addon", **addon(crd(version="v1alpha1")))
    assert "a release that has both versions" in refused(cluster, "addon", **addon(crd()))["msg"]


def test_the_objects_of_a_crd_are_counted_while_its_conversion_webhook_is_down(cluster):
    definition = crd()
    (stored,) = definition["spec"]["versions"]
    definition["spec"]["versions"].insert(0, {**stored, "name": "v1beta1", "storage": False, "deprecated": True})
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1/"}}
    definition["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    run(cluster, "addon", **addon(definition))
    cluster.create(widget("theirs"))
    assert "would delete Widget/theirs" in refused(cluster, "addon", name="shop", state="absent")["msg"]
    cluster.delete("Widget", "theirs", api_version=WIDGETS)
    assert not converge(cluster, "addon", name="shop", state="absent").get("warnings")
