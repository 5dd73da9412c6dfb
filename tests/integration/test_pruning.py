"""We delete only what we made or adopted whole, and keep data."""

import pytest

from lab.proxy import Proxy
from support.manifests import WIDGETS, claim, config_map, crd, namespace, secret, widget, workload
from support.sets import ANCHOR, addon, apply, content, fragment
from support.tasks import changes_of, converge, refused, run


def test_keys_that_others_put_into_our_object_outlive_it(cluster):
    run(cluster, "addon", **addon(config_map("settings", ours="1")))
    cluster.patch("ConfigMap", "settings", {"data": {"theirs": "2"}})
    assert "theirs" in converge(cluster, "addon", **addon())["warnings"][0]
    assert cluster.get("ConfigMap", "settings")["data"] == {"theirs": "2"}


def database():
    volume = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/srv/db"}}
    mounted = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    login = {**secret("login", password="hunter2"), "metadata": {"name": "login", "namespace": "db"}}
    server = workload("db", "StatefulSet", "db", volumes=mounted)
    return namespace("db"), claim("data", "db"), fragment("PersistentVolume", "disk", spec=volume), login, server


def is_there(cluster, kind, name, place="kube-system"):
    obj = cluster.get(kind, name, place)
    return bool(obj) and "deletionTimestamp" not in obj["metadata"]


def test_a_source_that_was_cut_short_leaves_the_data_until_prune_data(cluster):
    data = [("Namespace", "db"), ("PersistentVolumeClaim", "data", "db"), ("PersistentVolume", "disk")]
    run(cluster, "addon", **addon(*database()))
    assert "set `prune_data: true`" in " ".join(converge(cluster, "addon", **addon())["warnings"])
    assert all(is_there(cluster, *place) for place in [*data, ("Secret", "login", "db")])
    converge(cluster, "addon", **addon(*database()))
    run(cluster, "addon", **addon())
    run(cluster, "addon", **addon(prune_data=True))
    assert not any(is_there(cluster, *place) for place in data[1:])


@pytest.mark.parametrize(
    ("options", "left"), [({}, ["found"]), ({"prune": False}, ["found", "made"]), ({"prune_data": True}, [])]
)
def test_a_removal_deletes_only_the_claims_that_the_set_made(cluster, options, left):
    apply(cluster, claim("found"))
    run(cluster, "addon", **addon(claim("found"), claim("made")))
    run(cluster, "addon", name="shop", state="absent", **options)
    assert [name for name in ("found", "made") if is_there(cluster, "PersistentVolumeClaim", name)] == left


def owned_by(owner, obj):
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"]}
    obj["metadata"]["ownerReferences"] = [{**reference, "uid": owner["metadata"]["uid"]}]
    return obj


@pytest.mark.parametrize("is_direct", [True, False])
def test_the_owner_of_a_claim_is_data_too(cluster, is_direct):
    run(cluster, "addon", **addon(crd(), widget("db")))
    owner = cluster.get("Widget", "db", api_version=WIDGETS)
    if not is_direct:
        owner = cluster.create(owned_by(owner, workload("db", "StatefulSet")))
    cluster.create(owned_by(owner, claim("data")))
    run(cluster, "addon", **addon())
    assert cluster.names("Widget", api_version=WIDGETS) == ["db"]


@pytest.mark.parametrize(
    "mark",
    [
        {"helm.sh/resource-policy": "keep"},
        {"argocd.argoproj.io/sync-options": "ServerSideApply=true,Prune=false"},
        {"kustomize.toolkit.fluxcd.io/prune": "disabled"},
    ],
)
@pytest.mark.parametrize("end", [addon(prune_data=True), {"name": "shop", "state": "absent"}], ids=["pruned", "absent"])
def test_what_is_marked_to_be_kept_stays_whole(cluster, mark, end):
    objects = [claim("data"), config_map("settings")]
    for obj in objects:
        obj["metadata"]["annotations"] = mark
    run(cluster, "addon", **addon(*objects))
    converge(cluster, "addon", **end)
    assert is_there(cluster, "PersistentVolumeClaim", "data")
    # Another set may now name it, and must not drop what the first one left.
    run(cluster, "addon", name="other", definition=config_map("settings", more="1"))
    assert cluster.get("ConfigMap", "settings")["data"] == {"key": "value", "more": "1"}


def test_a_custom_plugin_does_not_lose_its_daemon_set_while_pods_need_it(cluster):
    run(cluster, "network_plugin", name="custom", definition=[ANCHOR, workload("agent")])
    cluster.add_pod("web", "a", "default")
    assert refused(cluster, "network_plugin", name="custom", definition=[ANCHOR])["check"] == "plugin_in_use"
    run(cluster, "network_plugin", name="custom", definition=[ANCHOR, workload("renamed")])


@pytest.mark.parametrize("writes", range(3))
def test_two_versions_at_once_leave_no_orphan(cluster, writes):
    """The narrower version runs whole, just before one of the wider one's writes."""
    run(cluster, "addon", **addon())
    turns = iter(range(10))

    def treat(exchange):
        if exchange.is_write and next(turns, None) == writes:
            run(cluster, "addon", **addon())
        exchange.relay()

    with Proxy() as proxy, proxy.treating(treat):
        run(None, "addon", kubeconfig=proxy.kubeconfig_for(cluster), **addon(workload("agent")))
    assert changes_of(run(cluster, "addon", **addon()))[0] == "delete DaemonSet/agent"


def test_a_snapshot_is_data(cluster):
    definition = crd("VolumeSnapshot", "snapshot.storage.k8s.io", "Namespaced")
    definition["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, for a test"}
    snapshot = fragment("VolumeSnapshot", "nightly", "snapshot.storage.k8s.io/v1", spec={"source": {}})
    run(cluster, "addon", **addon(definition, snapshot))
    assert "its data would be lost" in run(cluster, "addon", **addon(definition))["warnings"][0]
    assert cluster.names("VolumeSnapshot", api_version=snapshot["apiVersion"]) == ["nightly"]


@pytest.mark.parametrize("is_of_release_1_0", [False, True])
def test_a_copy_of_a_member_is_no_member(cluster, is_of_release_1_0):
    run(cluster, "addon", **addon(secret("login", password="hunter2")))
    copied = content(cluster.get("Secret", "login"))
    if is_of_release_1_0:
        for mark in ("tenure", "member", "keys"):
            del copied["metadata"]["annotations"][f"postboot.k8s/{mark}"]
    for name, place in (("login-backup", "kube-system"), ("login", "default")):
        cluster.create({**copied, "metadata": {**copied["metadata"], "name": name, "namespace": place}})
    converge(cluster, "addon", name="shop", state="absent")
    assert not cluster.get("Secret", "login")
    assert cluster.get("Secret", "login-backup")["data"] == copied["data"]
    assert cluster.get("Secret", "login", "default")["data"] == copied["data"]


@pytest.mark.parametrize("key", ["ours", "upgraded"])
def test_a_restored_member_is_pruned_but_not_the_keys_of_others_in_it(cluster, key):
    options = addon(config_map("settings", ours="1"), config_map("plain"))
    run(cluster, "addon", **options)
    cluster.patch("ConfigMap", "settings", {"data": {"theirs": "2"}})
    backup = cluster.kubectl("-n", "kube-system", "get", "configmap", "settings", "plain", "-o", "yaml")
    cluster.kubectl("delete", "-f", "-", stdin=backup)
    cluster.kubectl("create", "-f", "-", stdin=backup)
    result = run(cluster, "addon", **addon(config_map("settings", **{key: "1"})))
    assert "delete ConfigMap/plain" in changes_of(result)
    assert cluster.get("ConfigMap", "settings")["data"] == {key: "1", "theirs": "2"}
    converge(cluster, "addon", **addon())
    assert cluster.get("ConfigMap", "settings")["data"] == {"theirs": "2"}


def test_a_member_that_was_given_an_owner_is_still_removed(cluster):
    run(cluster, "addon", **addon(config_map("settings")))
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "coredns"}
    owner["uid"] = cluster.get("ConfigMap", "coredns")["metadata"]["uid"]
    cluster.patch("ConfigMap", "settings", {"metadata": {"ownerReferences": [owner]}})
    assert changes_of(converge(cluster, "addon", **addon())) == ["delete ConfigMap/settings"]


@pytest.mark.parametrize(
    "marks",
    [
        {"annotations": {"argocd.argoproj.io/tracking-id": "web:/ConfigMap:kube-system/settings"}},
        {"labels": {"kustomize.toolkit.fluxcd.io/name": "web"}},
    ],
    ids=["Argo CD", "Flux"],
)
def test_what_a_gitops_tool_has_taken_over_stays(cluster, marks):
    run(cluster, "addon", **addon(config_map("settings"), fragment("ConfigMap", "exported", metadata=marks)))
    cluster.patch("ConfigMap", "settings", {"metadata": marks}, manager="tool")
    assert "applies it, and leaves the set" in converge(cluster, "addon", **addon())["warnings"][0]
    assert cluster.get("ConfigMap", "settings")["data"] == {"key": "value"}
    assert not cluster.get("ConfigMap", "exported")


def test_what_helm_has_taken_over_can_be_left_to_it(cluster):
    run(cluster, "addon", **addon(config_map("settings")))
    cluster.patch("ConfigMap", "settings", {"metadata": {"annotations": {"meta.helm.sh/release-name": "web"}}})
    label = "applyset.kubernetes.io/part-of"
    assert f"remove its label {label}" in refused(cluster, "addon", name="shop", state="absent")["msg"]
    cluster.kubectl("-n", "kube-system", "label", "configmap", "settings", f"{label}-")
    converge(cluster, "addon", name="shop", state="absent")
    assert cluster.get("ConfigMap", "settings")["data"] == {"key": "value"}
