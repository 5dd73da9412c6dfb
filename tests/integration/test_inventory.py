import json

import pytest
import yaml

from support.fleet import CLUSTER_NAME, add_secret, fleet_of, inventory_file
from support.tasks import attempt, converge, playbook, refused


@pytest.fixture
def fleet(cluster_of):
    return fleet_of(cluster_of)


def listed(folder, path, **env):
    env = {"ANSIBLE_INVENTORY_UNPARSED_FAILED": "1", **env}
    playbook(folder, "--list", "-i", path, "--output", "out.json", env=env, program="ansible-inventory")
    text = (folder / "out.json").read_text()
    return json.loads(text, object_hook=lambda obj: obj.get("__ansible_unsafe", obj))


def failure(folder, path):
    env = {"ANSIBLE_INVENTORY_UNPARSED_FAILED": "1"}
    return " ".join(playbook(folder, "--list", "-i", path, env=env, code=1, program="ansible-inventory").output.split())


def kubeconfig_with(folder, *contexts):
    document = {
        "clusters": [{"name": "one", "cluster": {"server": "https://me:hunter2@127.0.0.1:1"}}],
        "users": [{"name": "admin", "user": {"token": "hunter2"}}],
        "contexts": [{"name": name, "context": {"cluster": "one", "user": "admin"}} for name in contexts],
    }
    (folder / "config").write_text(yaml.safe_dump(document))


def test_guests_are_found_page_by_page_without_contact_or_credentials(fleet, tmp_path):
    for name in ("blue-ca", "blue-user-kubeconfig"):
        add_secret(fleet.management, "shop", name, labels={CLUSTER_NAME: "blue"})
    add_secret(fleet.management, "shop", "ci-kubeconfig")
    path = fleet.inventory(
        tmp_path,
        page_size=2,
        compose={"title": "postboot_cluster.name | upper"},
        groups={"kit": "postboot_cluster.source == 'kit'"},
        keyed_groups=[{"key": "postboot_cluster.namespace", "prefix": "team"}],
    )
    with fleet.management.audit() as management, fleet.blue.audit() as blue, fleet.green.audit() as green:
        inventory = listed(tmp_path, path)
    assert inventory["clusters"]["hosts"] == ["green.bank", "blue.shop", "down.shop"]
    assert (inventory["kit"]["hosts"], inventory["team_shop"]["hosts"]) == (["green.bank"], ["blue.shop", "down.shop"])
    assert blue.requests + green.requests == []
    assert [request.verb for request in management.requests if request.resource == "secrets"] == ["list"] * 3
    host = inventory["_meta"]["hostvars"]["blue.shop"]
    assert host.pop("ansible_python_interpreter")
    assert host == {
        "ansible_connection": "local",
        "title": "BLUE",
        "postboot_cluster": {
            "name": "blue",
            "source": "cluster_api",
            "namespace": "shop",
            "labels": {CLUSTER_NAME: "blue"},
        },
        "postboot_connection": {
            "connect_timeout": 1,
            "kubeconfig": str(fleet.management.kubeconfig),
            "kubeconfig_secret": {"name": "blue-kubeconfig", "namespace": "shop"},
        },
    }


def test_namespaces_and_a_selector_narrow_the_list_which_needs_no_other_right(fleet, tmp_path):
    user = fleet.management.user_with({"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]})
    options = {"namespaces": ["shop"], "label_selector": f"{CLUSTER_NAME} notin (down)"}
    with fleet.management.audit() as log:
        inventory = listed(tmp_path, fleet.inventory(tmp_path, connection={"impersonate_user": user}, **options))
    assert inventory["clusters"]["hosts"] == ["blue.shop"]
    assert all("/namespaces/shop/" in request.uri for request in log.requests if request.resource == "secrets")


def test_contexts_become_hosts_whose_names_stay_text(tmp_path):
    arn, braces = "arn:aws:eks:eu-west-1:1:cluster/prod", "prod-{{ 6 * 7 }}"
    kubeconfig_with(tmp_path, arn, braces, "dev")
    path = inventory_file(tmp_path, kubeconfig="config", contexts=["*prod*"])
    hosts = listed(tmp_path.parent, path)["_meta"]["hostvars"]
    assert list(hosts) == ["arn_aws_eks_eu-west-1_1_cluster_prod", "prod-___6___7___"]
    assert hosts["prod-___6___7___"]["postboot_connection"] == {
        "kubeconfig": str(tmp_path / "config"),
        "context": braces,
    }
    assert "hunter2" not in str(hosts)
    show = {
        "hosts": "clusters",
        "gather_facts": False,
        "tasks": [{"debug": {"msg": "{{ postboot_connection.context }}"}}],
    }
    assert braces in playbook(tmp_path, [show], "-i", path).output


def test_a_kubeconfig_from_the_environment_is_not_pinned(tmp_path):
    kubeconfig_with(tmp_path, "arn:cluster/prod")
    path = inventory_file(tmp_path, hostname="postboot_cluster.context.split('/')[-1]")
    hosts = listed(tmp_path, path, KUBECONFIG=tmp_path / "config")["_meta"]["hostvars"]
    assert hosts["prod"]["postboot_connection"] == {"context": "arn:cluster/prod"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"contexts": ["prod"]}, 'has no context like "prod"'),
        ({"contxts": ["a"]}, "is no option"),
        ({"context": "a"}, "needs `source: secrets`"),
        ({"connection": {"api_key": "a"}}, "cannot hold `api_key`"),
        ({"connection": {"on_unreachable": "go"}}, "fail, skip"),
        ({"hostname": "postboot_cluster.name"}, "would both be the host one"),
    ],
)
def test_a_bad_inventory_file_is_refused(tmp_path, options, message):
    kubeconfig_with(tmp_path, "a", "b")
    assert message in failure(tmp_path, inventory_file(tmp_path, kubeconfig="config", **options))


def through(fleet, name, namespace="shop", **secret):
    location = {"name": name, "namespace": namespace, **secret}
    return {"kubeconfig": str(fleet.management.kubeconfig), "kubeconfig_secret": location, "connect_timeout": 1}


def test_a_module_reaches_a_guest_by_either_convention(fleet):
    with fleet.management.audit() as log:
        converge(fleet.blue, "coredns", replicas=3, **through(fleet, "blue-kubeconfig"))
        converge(fleet.green, "coredns", replicas=4, **through(fleet, "green-kube-admin-config", "bank"))
    assert log.writes == []
    assert [guest.get("Deployment", "coredns")["spec"]["replicas"] for guest in (fleet.blue, fleet.green)] == [3, 4]


def test_a_guest_that_is_down_fails_or_is_skipped(fleet):
    failed = attempt(None, "coredns", **through(fleet, "down-kubeconfig"))
    assert (failed["failed"], failed["reachable"]) == (True, False)
    skipped = attempt(None, "coredns", on_unreachable="skip", **through(fleet, "down-kubeconfig"))
    assert (skipped.get("failed"), skipped["reachable"], len(skipped["warnings"])) == (None, False, 1)


def test_a_secret_that_cannot_be_used_is_named(fleet, tmp_path):
    def message(name, **secret):
        return refused(fleet.management, "coredns", state="present", **through(fleet, name, **secret))["msg"]

    assert "Secret/shop/gone is not in the management cluster" in message("gone")
    assert "Its keys are: value" in message("blue-kubeconfig", key="other")
    helper = {
        "exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [str(tmp_path / "ran")]}
    }
    add_secret(fleet.management, "shop", "helper", kubeconfig=fleet.blue.kubeconfig_document(helper))
    assert "uses `exec`" in message("helper")
    assert not (tmp_path / "ran").exists()
