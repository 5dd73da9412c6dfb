import pytest
import yaml

from support import judges
from support.audits import add_flannel
from support.manifests import config_map, container_in, workload
from support.tasks import changes_of, converge, diff_lines, refused, run, unchanged

MODULE = "kube_proxy_state"
PARTS = [
    ("DaemonSet", "kube-proxy"),
    ("ConfigMap", "kube-proxy"),
    ("ServiceAccount", "kube-proxy"),
    ("Role", "kube-proxy"),
    ("RoleBinding", "kube-proxy"),
    ("ClusterRoleBinding", "kubeadm:node-proxier"),
]
DIGEST = "sha256:" + "ab" * 32


def daemon_set(cluster):
    return cluster.get("DaemonSet", "kube-proxy")


def image(cluster):
    return container_in(daemon_set(cluster))["image"]


def set_image(cluster, reference, manager="lab"):
    pod = {"containers": [{"name": "kube-proxy", "image": reference}]}
    cluster.patch("DaemonSet", "kube-proxy", {"spec": {"template": {"spec": pod}}}, manager=manager, strategic=True)


def configuration(cluster):
    return cluster.document("kube-proxy", "config.conf")


@pytest.mark.every_version
def test_what_kubeadm_installed_is_left_as_it_is(cluster):
    unchanged(cluster, MODULE, state="present", version=cluster.version)


@pytest.mark.every_version
def test_a_new_mode_is_one_line_and_one_rollout(cluster):
    before = configuration(cluster)
    result = converge(cluster, MODULE, mode="ipvs")
    assert changes_of(result) == ["update ConfigMap/kube-proxy", "update DaemonSet/kube-proxy"]
    assert [line for line in diff_lines(result, "ConfigMap/kube-system/kube-proxy") if "mode" in line] == [
        '-mode: ""',
        "+mode: ipvs",
    ]
    assert configuration(cluster) == {**before, "mode": "ipvs"}
    assert daemon_set(cluster)["metadata"]["generation"] == 2


def test_a_new_version_keeps_the_mode_and_what_others_added(cluster):
    run(cluster, MODULE, mode="ipvs")
    sidecar = {"containers": [{"name": "exporter", "image": "registry.example/exporter:1"}]}
    cluster.patch("DaemonSet", "kube-proxy", {"spec": {"template": {"spec": sidecar}}}, strategic=True)
    result = converge(cluster, MODULE, version="1.34.1")
    assert changes_of(result) == ["update DaemonSet/kube-proxy"]
    assert container_in(daemon_set(cluster), "kube-proxy")["image"] == "registry.k8s.io/kube-proxy:v1.34.1"
    assert container_in(daemon_set(cluster), "exporter")["image"] == "registry.example/exporter:1"
    assert configuration(cluster)["mode"] == "ipvs"


def test_config_merges_and_null_removes(cluster):
    converge(cluster, MODULE, config={"conntrack": {"maxPerCore": 0}, "nodePortAddresses": ["10.0.0.0/8", "::/0"]})
    converge(cluster, MODULE, config={"conntrack": {"min": 5}, "nodePortAddresses": ["primary"], "winkernel": None})
    stored = configuration(cluster)
    assert (stored["conntrack"]["maxPerCore"], stored["conntrack"]["min"]) == (0, 5)
    assert stored["nodePortAddresses"] == ["primary"]
    assert "winkernel" not in stored


@pytest.mark.parametrize(
    ("before", "options", "after"),
    [
        ("docker.io/dev/kube-proxy:v1.34.1", {"version": "v1.34.2+build1"}, "docker.io/dev/kube-proxy:v1.34.2_build1"),
        ("a.example/kube-proxy:v1.34.1", {"version": "1.34.2", "image_repository": ""}, "a.example/kube-proxy:v1.34.2"),
        ("a.example/b/kube-proxy:v1.34.1", {"image_repository": "m:5000/k8s/"}, "m:5000/k8s/kube-proxy:v1.34.1"),
        (f"a.example/kube-proxy@{DIGEST}", {"image_repository": "m.example"}, f"m.example/kube-proxy@{DIGEST}"),
        (f"a.example/kube-proxy@{DIGEST}", {"image": "b.example/proxy:v1.34.0"}, "b.example/proxy:v1.34.0"),
        (
            "a.example/kube-proxy:v1.33.0-eksbuild.2",
            {"version": "1.34.0-eksbuild.1"},
            "a.example/kube-proxy:v1.34.0-eksbuild.1",
        ),
    ],
)
def test_the_image(cluster, before, options, after):
    set_image(cluster, before)
    converge(cluster, MODULE, **options)
    assert image(cluster) == after


@pytest.mark.parametrize(
    ("before", "options", "cause"),
    [
        (f"a.example/kube-proxy@{DIGEST}", {"version": "1.34.3"}, "pinned by digest"),
        ("a.example/kube-proxy", {"image_repository": "m.example"}, "has no tag"),
        ("a.example/kube-proxy:v1.33.0-eksbuild.2", {"version": "1.34.3"}, "never guess"),
    ],
)
def test_an_image_that_cannot_be_worked_out(cluster, before, options, cause):
    set_image(cluster, before)
    assert cause in refused(cluster, MODULE, **options)["msg"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mode": "nftable"}, 'must be one of: iptables, ipvs, nftables, "", got: nftable'),
        ({"config": {"mode": "iptable"}}, "Did you mean iptables?"),
        ({"config": {"mode": ["ipvs"]}}, "must be text"),
        ({"config": {"clientConnection": "a"}, "api_server": "a.example:1"}, "Keep it"),
        ({"mode": "ipvs", "config": {"mode": "iptables"}}, "disagree"),
        ({"version": 1.3}, "Quote it"),
        ({"version": "latest"}, "is not a version"),
        ({"version": "2.0.0"}, "not a Kubernetes version"),
        ({"image_repository": "%%%"}, "host[:port][/path]"),
        ({"image_repository": "https://mirror.example"}, "takes no scheme"),
        ({"image": "a.example/b:1", "version": "1.34.3"}, "mutually exclusive"),
        ({"api_server": "http://a.example:6443", "strict": True}, "only HTTPS"),
        ({"api_server": "not an address"}, "not an address"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cluster, options, cause):
    assert cause in refused(cluster, MODULE, **options)["msg"]


def store_configuration(cluster, **fields):
    text = yaml.safe_dump({**configuration(cluster), **fields})
    cluster.patch("ConfigMap", "kube-proxy", {"data": {"config.conf": text}})


def test_text_from_a_template_is_stored_in_the_type_of_its_field(cluster):
    config = {"conntrack": {"maxPerCore": "65536"}, "ipvs": {"strictARP": "True"}, "oomScoreAdj": "-998"}
    converge(cluster, MODULE, config=config, strict=True)
    stored = configuration(cluster)
    assert (stored["conntrack"]["maxPerCore"], stored["oomScoreAdj"]) == (65536, -998)
    assert stored["ipvs"]["strictARP"] is True
    assert judges.verdict("kube-proxy", cluster.version, stored).outcome == "accepted"


def test_a_patch_gets_the_checks_of_config(cluster):
    text = yaml.safe_dump({**configuration(cluster), "oomScoreAdj": 5000})
    patch = {"target": {"kind": "ConfigMap"}, "patch": {"data": {"config.conf": text}}}
    assert refused(cluster, MODULE, patches=[patch])["check"] == "invalid_setting"


def test_an_old_fault_warns_and_can_be_removed(cluster):
    store_configuration(cluster, strictArp=True)
    (warning,) = converge(cluster, MODULE, mode="ipvs", strict=True)["warnings"]
    assert "Already stored" in warning
    assert "warnings" not in converge(cluster, MODULE, config={"strictArp": None})


def test_a_new_version_is_refused_a_gate_that_it_has_dropped(cluster):
    set_image(cluster, "registry.k8s.io/kube-proxy:v1.31.4")
    store_configuration(cluster, featureGates={"KubeProxyDrainingTerminatingNodes": True, "CPUManager": True})
    assert refused(cluster, MODULE, version=cluster.version)["check"] == "unknown_feature_gate"
    converge(cluster, MODULE, version=cluster.version, config={"featureGates": None})


def test_the_cluster_cidr_is_kubeadms_or_the_plugins(cluster):
    other = {"clusterCIDR": "10.32.0.0/16"}
    assert refused(cluster, MODULE, config=other, strict=True)["check"] == "cidr_mismatch"
    run(cluster, MODULE, config={**other, "detectLocalMode": "NodeCIDR"}, strict=True, check_mode=True)
    assert "10.244.0.0/16" in converge(cluster, MODULE, config=other)["warnings"][0]
    assert "cidr_mismatch" in unchanged(cluster, MODULE, config=other, strict=True)["warnings"][0]
    add_flannel(cluster, "10.32.0.0/16")
    for text in ("10.244.0.0/16,fd00::/56", "10.32.0.0/16"):
        assert "warnings" not in converge(cluster, MODULE, config={"clusterCIDR": text}, strict=True)


def test_kube_proxy_keeps_a_kubeconfig_that_it_can_read(cluster):
    config = {"clientConnection": {"kubeconfig": "/etc/kubernetes/proxy.conf"}}
    assert refused(cluster, MODULE, config=config)["check"] == "unmounted_file"
    assert refused(cluster, MODULE, config={"clientConnection": None}, strict=True)["check"] == "setting_mismatch"
    container = {"name": "kube-proxy", "volumeMounts": [{"name": "host", "mountPath": "/etc/kubernetes/"}]}
    pod = {"containers": [container], "volumes": [{"name": "host", "hostPath": {"path": "/etc/kubernetes"}}]}
    patch = {"target": {"kind": "DaemonSet"}, "patch": {"spec": {"template": {"spec": pod}}}}
    converge(cluster, MODULE, config=config, patches=[patch], strict=True)


def test_a_broken_configuration_is_refused_with_its_line(cluster):
    cluster.patch("ConfigMap", "kube-proxy", {"data": {"config.conf": "kind: A\nmode: a: b\n"}})
    message = refused(cluster, MODULE, mode="ipvs")["msg"]
    assert "config.conf of ConfigMap/kube-system/kube-proxy is not valid YAML: line 2" in message


@pytest.mark.parametrize("version", ["1.35.0", "1.30.9"])
def test_version_skew_can_be_overridden(cluster, version):
    assert refused(cluster, MODULE, version=version)["check"] == "version_skew"
    assert "version_skew (ignored)" in run(cluster, MODULE, version=version, ignore_checks=["all"])["warnings"][0]
    assert image(cluster).endswith(version)


def test_a_mode_that_this_version_lacks(old_cluster):
    assert "would not start in mode nftables" in refused(old_cluster, MODULE, mode="nftables")["msg"]


def test_nftables_is_refused_where_it_would_cut_a_node_off(cluster):
    cluster.add_node("a", address="10.99.0.11")
    result = refused(cluster, MODULE, mode="nftables")
    assert result["check"] == "cidr_overlap"
    assert "10.99.0.11" in result["msg"]


def test_rules_that_kube_proxy_does_not_clear_are_pending(cluster):
    cluster.add_node("a")
    assert [entry["node"] for entry in run(cluster, MODULE, mode="ipvs", wait=False)["pending"]] == ["a"]


@pytest.mark.every_version
def test_an_install_from_nothing_equals_kubeadms(cluster_of):
    cluster = cluster_of()
    theirs = daemon_set(cluster)["spec"]["template"]["spec"]
    cluster = cluster_of(state="bare")
    assert "not installed" in unchanged(cluster, MODULE, mode="ipvs")["msg"]
    converge(cluster, MODULE, state="present", api_server="api.example:6443")
    ours = daemon_set(cluster)["spec"]["template"]["spec"]
    for field in ("hostNetwork", "serviceAccountName", "priorityClassName", "volumes"):
        assert ours[field] == theirs[field]
    for field in ("image", "command", "securityContext", "volumeMounts"):
        assert ours["containers"][0][field] == theirs["containers"][0][field]
    kubeconfig = cluster.document("kube-proxy", "kubeconfig.conf")
    assert kubeconfig["clusters"][0]["cluster"]["server"] == "https://api.example:6443"
    account = "--as=system:serviceaccount:kube-system:kube-proxy"
    assert cluster.kubectl("auth", "can-i", "list", "services", account).strip() == "yes"


@pytest.mark.every_version
def test_removal_leaves_nothing_and_can_be_undone(cluster):
    converge(cluster, MODULE, state="absent")
    assert [part for part in PARTS if cluster.get(*part)] == []
    assert [event["reason"] for event in cluster.list("Event", "kube-system")].count("DeletedKubeProxy") == 1
    assert cluster.cluster_configuration().get("proxy") == ({"disabled": True} if cluster.minor >= 31 else None)
    converge(cluster, MODULE, state="present")
    assert [part for part in PARTS if cluster.get(*part)] == PARTS
    assert not cluster.cluster_configuration().get("proxy")
    assert configuration(cluster)["clusterCIDR"] == "10.244.0.0/16"


def test_a_running_kube_proxy_needs_a_replacement(cluster):
    cluster.add_node("a")
    cluster.report_pods("kube-proxy")
    assert refused(cluster, MODULE, state="absent")["check"] == "no_replacement"
    result = run(cluster, MODULE, state="absent", ignore_checks=["no_replacement"])
    assert [entry["node"] for entry in result["pending"]] == ["a"]


def test_an_eks_add_on_is_left_to_eks(cluster):
    set_image(cluster, "a.example/kube-proxy:v1.34.0-eksbuild.2", manager="eks")
    result = refused(cluster, MODULE, version="v1.34.1-eksbuild.1")
    assert result["check"] == "foreign_owner"
    assert "add-on" in result["msg"]


def test_the_layout_of_eks_is_edited_in_place(bare_cluster):
    mount = {"name": "config", "mountPath": "/var/lib/kube-proxy-config/"}
    container = {"command": ["kube-proxy", "--config=/var/lib/kube-proxy-config/config"], "volumeMounts": [mount]}
    volume = {"name": "config", "configMap": {"name": "kube-proxy-config"}}
    bare_cluster.create(workload("kube-proxy", container=container, volumes=[volume]))
    bare_cluster.create(config_map("kube-proxy-config", config="kind: KubeProxyConfiguration\nmode: iptables\n"))
    result = converge(bare_cluster, MODULE, mode="ipvs")
    assert changes_of(result) == ["update ConfigMap/kube-proxy-config", "update DaemonSet/kube-proxy"]
    assert bare_cluster.document("kube-proxy-config", "config")["mode"] == "ipvs"
