"""Adoption takes over what the manifest describes, and loses nothing."""

import base64
import copy

import pytest

from support.manifests import config_map, container_in, crd, namespace, secret, text_of, workload
from support.sets import ADMISSION, addon, apply, fragment
from support.tasks import changes_of, converge, diff_lines, refused, run, unchanged


def test_what_was_adopted_whole_is_pruned(cluster):
    apply(cluster, workload("agent"), config_map("settings"))
    run(cluster, "addon", **addon(workload("agent"), config_map("settings")))
    assert changes_of(converge(cluster, "addon", **addon()))[:2] == [
        "delete DaemonSet/agent",
        "delete ConfigMap/settings",
    ]


@pytest.mark.parametrize("verb", ["apply", "create"])
def test_adoption_erases_no_key_label_or_replica_count(cluster, verb):
    web = workload("web", "Deployment")
    scaled = copy.deepcopy(web)
    scaled["spec"]["replicas"] = 12
    scaled["metadata"]["labels"] = {"team": "a"}
    labelled = {**namespace("shop"), "metadata": {"name": "shop", "labels": {"istio-injection": "enabled"}}}
    apply(
        cluster, scaled, labelled, secret("login", password="hunter2"), config_map("aws-auth", mapRoles="a"), verb=verb
    )
    options = addon(web, namespace("shop"), fragment("Secret", "login"), config_map("aws-auth", mapUsers="b"))
    converge(cluster, "addon", **options)
    assert cluster.get("Deployment", "web")["spec"]["replicas"] == 12
    assert cluster.get("Deployment", "web")["metadata"]["labels"]["team"] == "a"
    assert cluster.get("ConfigMap", "aws-auth")["data"] == {"mapRoles": "a", "mapUsers": "b"}
    converge(cluster, "addon", name="shop", state="absent")
    assert cluster.get("Secret", "login")["data"] == {"password": base64.b64encode(b"hunter2").decode()}
    assert cluster.get("ConfigMap", "aws-auth")["data"] == {"mapRoles": "a"}
    assert cluster.get("Namespace", "shop")["metadata"]["labels"]["istio-injection"] == "enabled"
    assert cluster.get("Namespace", "shop")["status"]["phase"] == "Active"


@pytest.mark.parametrize("make", [config_map, secret])
def test_a_key_added_by_hand_does_not_keep_the_keys_that_a_release_drops(cluster, make):
    kind = make("settings")["kind"]
    apply(cluster, make("settings", kept="1", dropped="1"))
    cluster.patch(kind, "settings", {"data": {"theirs": "bWluZQ=="}}, manager="kubectl-edit")
    run(cluster, "addon", **addon(make("settings", kept="1", dropped="1")))
    upgraded = converge(cluster, "addon", **addon(make("settings", kept="2")))
    assert sorted(cluster.get(kind, "settings")["data"]) == ["kept", "theirs"]
    assert [entry["path"] for entry in upgraded["drift"]] == ["/data/theirs"]
    run(cluster, "addon", name="shop", state="absent")
    assert cluster.get(kind, "settings")["data"] == {"theirs": "bWluZQ=="}


def test_a_port_that_kubectl_applied_can_get_another_number(cluster):
    def server(port):
        return workload("server", "Deployment", container={"ports": [{"name": "https", "containerPort": port}]})

    apply(cluster, server(4443))
    converge(cluster, "addon", **addon(server(10250)))
    assert [port["containerPort"] for port in container_in(cluster.get("Deployment", "server"))["ports"]] == [10250]


@pytest.mark.parametrize("converged_first", [True, False])
def test_fields_leave_a_restored_object_as_they_would_the_original(cluster, converged_first):
    def version(*names):
        variables = [{"name": name, "value": "1"} for name in names]
        return addon(
            workload("agent", container={"env": variables}), config_map("settings", **dict.fromkeys(names, "1"))
        )

    run(cluster, "addon", **version("OLD", "KEPT"))
    for kind, name in (("DaemonSet", "agent"), ("ConfigMap", "settings")):
        backup = cluster.kubectl("-n", "kube-system", "get", kind, name, "-o", "yaml")
        cluster.delete(kind, name)
        cluster.kubectl("create", "-f", "-", stdin=backup)
    if converged_first:
        run(cluster, "addon", **version("OLD", "KEPT"))
    converge(cluster, "addon", **version("KEPT"))
    assert container_in(cluster.get("DaemonSet", "agent"))["env"] == [{"name": "KEPT", "value": "1"}]
    assert cluster.get("ConfigMap", "settings")["data"] == {"KEPT": "1"}


def test_an_exported_service_keeps_its_address(cluster):
    exported = cluster.kubectl("-n", "kube-system", "get", "service", "kube-dns", "-o", "yaml")
    cluster.delete("Service", "kube-dns")
    converge(cluster, "addon", name="dns", definition=exported)
    assert cluster.get("Service", "kube-dns")["spec"]["clusterIP"] == "10.96.0.10"
    moved = run(cluster, "addon", name="dns", definition=exported.replace("10.96.0.10", "10.96.0.11"))
    assert "keeps its address 10.96.0.10" in moved["warnings"][0]


def setup_job(tag):
    template = workload("setup", container={"image": f"a.example/setup:{tag}"}, restartPolicy="Never")["spec"][
        "template"
    ]
    return fragment("Job", "setup", "batch/v1", spec={"template": template})


def test_an_adopted_job_has_no_drift_and_its_upgrade_is_refused_briefly(cluster):
    apply(cluster, setup_job(1))
    run(cluster, "addon", **addon(setup_job(1)))
    assert unchanged(cluster, "addon", **addon(setup_job(1)))["drift"] == []
    message = refused(cluster, "addon", **addon(setup_job(2)))["msg"]
    assert "spec.template: field is immutable" in message
    assert "delete it, and run again" in message


@pytest.mark.parametrize("is_in_the_set", [True, False])
def test_replicas_that_a_manifest_gives_up_for_an_autoscaler_stay(cluster, is_in_the_set):
    web = workload("web", "Deployment")
    run(cluster, "addon", **addon({**web, "spec": {**web["spec"], "replicas": 12}}))
    spec = {"maxReplicas": 20, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}
    autoscaler = fragment("HorizontalPodAutoscaler", "web", "autoscaling/v1", spec=spec)
    if not is_in_the_set:
        cluster.create(autoscaler)
    options = addon(workload("web", "Deployment", hostPID=True), *[autoscaler] * is_in_the_set)
    converge(cluster, "addon", **options)
    assert cluster.get("Deployment", "web")["spec"]["replicas"] == 12
    cluster.kubectl("-n", "kube-system", "scale", "deployment/web", "--replicas=7")
    unchanged(cluster, "addon", **options)


def test_adoption_does_not_unbind_a_volume(cluster):
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/srv"}}
    binding = {"name": "data", "namespace": "shop"}
    apply(cluster, fragment("PersistentVolume", "data", spec={**spec, "claimRef": binding}))
    converge(cluster, "addon", **addon(fragment("PersistentVolume", "data", spec=spec)))
    assert cluster.get("PersistentVolume", "data")["spec"]["claimRef"] == binding


@pytest.mark.parametrize("is_adopted_first", [True, False])
def test_a_conversion_webhook_goes_with_the_bundle_that_its_controller_filled_in(cluster, is_adopted_first):
    old = crd()
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1/"}}
    old["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    apply(cluster, old)
    place = {"kind": old["kind"], "name": old["metadata"]["name"], "api_version": old["apiVersion"]}
    filled = {"webhook": {"clientConfig": {"caBundle": base64.b64encode(cluster.ca.read_bytes()).decode()}}}
    cluster.patch(**place, patch={"spec": {"conversion": filled}}, manager="cainjector")
    if is_adopted_first:
        run(cluster, "addon", **addon(old))
    converge(cluster, "addon", **addon(crd()))
    assert cluster.get(**place)["spec"]["conversion"] == {"strategy": "None"}


def test_adoption_drops_a_webhook_whose_bundle_a_controller_filled_in(cluster):
    def release(*names):
        common = {"admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Ignore"}
        webhooks = [{"name": name, "clientConfig": {"url": "https://127.0.0.1:1/"}, **common} for name in names]
        return fragment("ValidatingWebhookConfiguration", "own", ADMISSION, webhooks=webhooks)

    names = "stays.example.test", "goes.example.test"
    place = {"kind": "ValidatingWebhookConfiguration", "name": "own", "api_version": ADMISSION}
    bundle = base64.b64encode(cluster.ca.read_bytes()).decode()
    apply(cluster, release(*names))
    filled = [{"name": name, "clientConfig": {"caBundle": bundle}} for name in names]
    cluster.patch(**place, patch={"webhooks": filled}, manager="cainjector", strategic=True)
    converge(cluster, "addon", **addon(release(names[0])))
    (left,) = cluster.get(**place)["webhooks"]
    assert (left["name"], left["clientConfig"]["caBundle"]) == (names[0], bundle)


@pytest.mark.parametrize("port", [80, 81], ids=["alone", "beside a port that moves"])
def test_check_mode_shows_that_adoption_drops_a_variable_that_was_edited(cluster, port):
    def release(number, *names):
        variables = [{"name": name, "value": "1"} for name in names]
        return workload("agent", container={"env": variables, "ports": [{"name": "web", "containerPort": number}]})

    apply(cluster, release(80, "A", "B"))
    cluster.kubectl("-n", "kube-system", "set", "env", "daemonset/agent", "B=edited")
    cluster.kubectl("-n", "kube-system", "set", "env", "daemonset/agent", "C=added")
    predicted = run(cluster, "addon", check_mode=True, **addon(release(port, "A")))
    converge(cluster, "addon", **addon(release(port, "A")))
    assert [entry["name"] for entry in container_in(cluster.get("DaemonSet", "agent"))["env"]] == ["A", "C"]
    assert [line for line in diff_lines(predicted, "/agent") if "edited" in line or "added" in line] == [
        "-value: edited"
    ]


def test_adoption_from_a_server_side_apply_drops_a_whole_probe(cluster):
    probed = workload("agent", container={"livenessProbe": {"exec": {"command": ["true"]}}})
    cluster.kubectl("apply", "--server-side", "-f", "-", stdin=text_of(probed))
    predicted = run(cluster, "addon", check_mode=True, **addon(workload("agent")))
    converge(cluster, "addon", **addon(workload("agent")))
    assert "livenessProbe" not in container_in(cluster.get("DaemonSet", "agent"))
    assert "-livenessProbe:" in [line.replace("-- ", "-") for line in diff_lines(predicted, "/agent")]


@pytest.mark.parametrize("verb", [["apply", "--server-side"], ["create"]], ids=["server-side", "created"])
def test_the_defaults_of_a_csi_driver_do_not_make_it_shared(cluster, verb):
    def driver(**spec):
        return fragment("CSIDriver", "nfs.example.test", "storage.k8s.io/v1", spec=spec)

    whole = driver(attachRequired=False, volumeLifecycleModes=["Persistent"], fsGroupPolicy="File")
    cluster.kubectl(*verb, "-f", "-", stdin=text_of(whole))
    for manifest, left in ((driver(fsGroupPolicy="File"), ["nfs.example.test"]), (whole, [])):
        run(cluster, "addon", **addon(manifest))
        converge(cluster, "addon", **addon())
        assert cluster.names("CSIDriver", api_version="storage.k8s.io/v1") == left
