import pytest
import yaml

from lab.kubeadm_upgrade import add_static_pod
from support.real_kubeadm import Kubeadm, without_empty
from support.tasks import converge, diff_lines, refused, run, unchanged

MODULE = "kubeadm_config"
VOLUME = {"name": "audit", "host_path": "/var/log/audit", "mount_path": "/log", "read_only": True}
# Go reads the first three as a boolean or a number unless they are quoted.
AWKWARD = {"a": "y", "b": "1e3", "c": "0o17", "d": "1:30", "e": "", "f": "a: b # c", "g": "{{ 1 + 1 }}"}
MADE_UP = {"ignore_checks": ["unknown_setting"]}


def flags(section):
    stored = section.get("extraArgs") or []
    return list(stored.items()) if isinstance(stored, dict) else [(flag["name"], flag["value"]) for flag in stored]


def store(cluster, **fields):
    text = yaml.safe_dump({**cluster.cluster_configuration(), **fields})
    cluster.patch("ConfigMap", "kubeadm-config", {"data": {"ClusterConfiguration": text}})


def as_kubeadm_reads_it(cluster, folder, version=None):
    """The stored text goes to kubeadm as it is, so that no YAML library of ours stands between."""
    text = cluster.get("ConfigMap", "kubeadm-config")["data"]["ClusterConfiguration"]
    return Kubeadm(version or cluster.version, folder).migrated(text=text)


@pytest.mark.parametrize(("version", "api_version"), [("1.20", "v1beta2"), ("1.23", "v1beta3"), ("1.34", "v1beta4")])
def test_the_real_kubeadm_of_each_api_version_reads_what_we_write(cluster_of, tmp_path, version, api_version):
    cluster = cluster_of(version)
    result = converge(
        cluster,
        MODULE,
        image_repository="mirror.example:5000/k8s/",
        api_server={"extra_args": AWKWARD, "cert_sans": ["API.example", "10.0.0.1"], "extra_volumes": [VOLUME]},
        controller_manager={"extra_args": {"--profiling": False, "kube-api-qps": 50.0}},
        scheduler={"extra_args": {"v": 2}},
        etcd={"image_tag": "3.5.1-0", "extra_args": {"quota-backend-bytes": 8e9}},
        dns={"image_repository": "dns.example", "image_tag": "v1.8.4"},
        config={"networking": {"dnsDomain": "k8s.example"}},
        **MADE_UP,
    )
    read = as_kubeadm_reads_it(cluster, tmp_path)
    assert read["apiVersion"] == result["cluster_configuration"]["apiVersion"] == f"kubeadm.k8s.io/{api_version}"
    assert dict(flags(read["apiServer"])).items() >= AWKWARD.items()
    assert dict(flags(read["controllerManager"])) == {"profiling": "false", "kube-api-qps": "50"}
    assert flags(read["etcd"]["local"]) == [("quota-backend-bytes", "8000000000")]
    assert read["apiServer"]["certSANs"] == ["api.example", "10.0.0.1"]
    assert read["imageRepository"] == "mirror.example:5000/k8s"
    assert read["networking"]["podSubnet"] == "10.244.0.0/16"
    for section in ("dns", "etcd", "networking", "scheduler"):
        assert without_empty(read[section]) == result["cluster_configuration"][section]


@pytest.mark.every_version
def test_what_kubeadm_stored_is_left_as_it_is(cluster):
    result = unchanged(cluster, MODULE, kubernetes_version=cluster.version, api_server={"extra_args": {"gone": None}})
    assert result["cluster_configuration"] == cluster.cluster_configuration()


@pytest.mark.every_version
def test_a_flag_is_set_changed_in_one_line_and_removed(cluster):
    before = flags(cluster.cluster_configuration()["apiServer"])
    converge(cluster, MODULE, api_server={"extra_args": {"event-ttl": "300s"}})
    result = converge(cluster, MODULE, api_server={"extra_args": {"event-ttl": "10s"}})
    key = "value" if cluster.minor >= 31 else "event-ttl"
    assert diff_lines(result, "kubeadm-config") == [f"-{key}: 300s", f"+{key}: 10s"]
    assert flags(cluster.cluster_configuration()["apiServer"]) == [*before, ("event-ttl", "10s")]
    converge(cluster, MODULE, api_server={"extra_args": {"event-ttl": None}})
    assert flags(cluster.cluster_configuration()["apiServer"]) == before


def test_a_repeated_flag_keeps_its_order_and_needs_v1beta4(cluster, old_cluster):
    options = {"scheduler": {"extra_args": {"issuer": ["b", "a"]}, "extra_envs": {"GOGC": 50}}, **MADE_UP}
    converge(cluster, MODULE, **options)
    scheduler = cluster.cluster_configuration()["scheduler"]
    assert flags(scheduler) == [("issuer", "b"), ("issuer", "a")]
    assert scheduler["extraEnvs"] == [{"name": "GOGC", "value": "50"}]
    assert refused(old_cluster, MODULE, **options)["check"] == "lossy_conversion"


def test_unknown_fields_other_keys_and_labels_survive(cluster):
    store(cluster, fromTheFuture={"a": [1]})
    cluster.patch("ConfigMap", "kubeadm-config", {"data": {"note": "mine"}, "metadata": {"labels": {"team": "a"}}})
    converge(cluster, MODULE, scheduler={"extra_args": {"v": 2}})
    stored = cluster.get("ConfigMap", "kubeadm-config")
    assert (stored["data"]["note"], stored["metadata"]["labels"]) == ("mine", {"team": "a"})
    assert cluster.cluster_configuration()["fromTheFuture"] == {"a": [1]}


def test_replace_clears_the_named_sections_but_for_what_other_modules_own(cluster):
    dns = {"disabled": True, "imageTag": "v1.12.1"}
    extra = {"extraArgs": [{"name": "v", "value": "2"}]}
    store(cluster, dns=dns, apiServer={**extra, "certSANs": ["a"]}, scheduler=extra)
    converge(cluster, MODULE, strategy="replace", api_server={"extra_args": {"v": 1}}, dns={}, etcd={})
    stored = cluster.cluster_configuration()
    assert stored["apiServer"] == {"extraArgs": [{"name": "v", "value": "1"}]}
    assert (stored["scheduler"], stored["dns"], stored["etcd"]) == (extra, dns, {"local": {"dataDir": "/var/lib/etcd"}})


def test_an_external_etcd_has_no_image(cluster):
    store(cluster, etcd={"external": {"endpoints": ["https://etcd.example:2379"]}})
    assert "external" in unchanged(cluster, MODULE, etcd={"image_tag": "3.5.1-0"})["warnings"][0]


def test_the_next_minor_converts_unless_a_value_would_be_lost(cluster_of, tmp_path):
    cluster = cluster_of("1.30")
    store(cluster, apiServer={"timeoutForControlPlane": "7m", "extraArgs": {"v": "1", "event-ttl": "2h"}})
    result = refused(cluster, MODULE, kubernetes_version="1.31.4")
    assert result["check"] == "lossy_conversion"
    assert "apiServer.timeoutForControlPlane" in result["msg"]
    converge(cluster, MODULE, kubernetes_version="1.31.4", config={"apiServer": {"timeoutForControlPlane": None}})
    assert cluster.cluster_configuration()["apiVersion"] == "kubeadm.k8s.io/v1beta4"
    assert flags(as_kubeadm_reads_it(cluster, tmp_path, "1.31.4")["apiServer"]) == [("event-ttl", "2h"), ("v", "1")]


def test_an_endpoint_leaves_the_cluster_status(cluster_of):
    cluster = cluster_of("1.20")
    unchanged(cluster, MODULE, remove_api_endpoints=["cp-9"])
    converge(cluster, MODULE, remove_api_endpoints=["cp-1"])
    assert cluster.document("kubeadm-config", "ClusterStatus")["apiEndpoints"] == {}
    cluster.patch("ConfigMap", "kubeadm-config", {"data": {"ClusterStatus": None}})
    assert "no key ClusterStatus" in refused(cluster, MODULE, remove_api_endpoints=["cp-1"])["msg"]
    unchanged(cluster_of(), MODULE, remove_api_endpoints=["cp-1"])


def test_nodes_that_run_other_flags_are_pending(cluster):
    for node, command in (("cp-1", ["kube-apiserver"]), ("cp-2", ["kube-apiserver", "--event-ttl=10s"])):
        cluster.add_node(node, control_plane=True)
        container = {"name": "kube-apiserver", "image": "registry.k8s.io/kube-apiserver:v1.34.3", "command": command}
        labels = {"component": "kube-apiserver", "tier": "control-plane"}
        cluster.add_pod(f"kube-apiserver-{node}", node, labels=labels, container=container)
    (pending,) = run(cluster, MODULE, api_server={"extra_args": {"event-ttl": "10s"}})["pending"]
    assert pending["node"] == "cp-1"
    assert "event-ttl" in pending["reason"]


@pytest.mark.parametrize(
    ("options", "check"),
    [
        ({"kubernetes_version": "1.36.0"}, "version_skew"),
        ({"kubernetes_version": "1.33.4"}, "version_skew"),
        ({"feature_gates": {"EtcdLearnerMode": True}}, "unknown_feature_gate"),
        ({"api_server": {"extra_args": {"audit-log-max-age": 30}}}, "unknown_setting"),
        ({"etcd": {"extra_args": {"quota-backend-bytes": "8GB"}}}, "invalid_setting"),
        ({"api_server": {"extra_args": {"audit-policy-file": "/srv/a"}}}, "unmounted_file"),
        ({"config": {"etcd": {"local": {"dataDir": "/data"}}}}, "disruptive_change"),
        ({"config": {"networking": {"serviceSubnet": "10.0.0.0/16"}}, "strict": True}, "disruptive_change"),
        ({"config": {"networking": {"dnsDomain": "a.example"}}, "strict": True}, "disruptive_change"),
        ({"config": {"controlPlaneEndpoint": None}, "strict": True}, "disruptive_change"),
    ],
)
def test_checks(cluster, options, check):
    assert refused(cluster, MODULE, **options)["check"] == check


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kubernetes_version": 1.3}, "Quote it"),
        ({"kubernetes_version": "1.34"}, "lacks a patch number"),
        ({"dns": {"image_tag": 1.1}}, "Quote it"),
        ({"api_server": {"extra_args": {"v=2": ""}}}, "name: value"),
        ({"api_server": {"extra_args": {"v": {"a": 1}}}}, "must be text"),
        ({"api_server": {"cert_sans": ["https://a"]}}, "neither a DNS name nor an IP address"),
        ({"feature_gates": {"RootlessControlPlane": "maybe"}}, "true or false"),
        ({"config": {"networking": {"podSubnets": "10.0.0.0/8"}}}, "Did you mean podSubnet?"),
        ({"config": {"networking": {"podSubnet": "10.0.0.0"}}}, "must be a range"),
        ({"config": {"kubernetesVersion": "v1.35.0"}}, "Use `kubernetes_version`"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cluster, options, cause):
    assert cause in refused(cluster, MODULE, **options)["msg"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a: 1\n b: 2\n", "line 2"), ("", "is empty"), ("- a", "not a YAML mapping"), (None, "has no key")],
)
def test_a_malformed_config_map_is_refused(cluster, text, cause):
    cluster.patch("ConfigMap", "kubeadm-config", {"data": {"ClusterConfiguration": text}})
    assert cause in refused(cluster, MODULE, scheduler={"extra_args": {"v": 2}})["msg"]


def test_a_cluster_without_kubeadm_is_refused(bare_cluster):
    assert "kubeadm did not make this cluster" in refused(bare_cluster, MODULE)["msg"]


def test_a_volume_that_only_the_pods_have_is_advice(cluster):
    mounts = [{"name": "patched", "mountPath": "/srv"}]
    container = {"name": "kube-apiserver", "image": "registry.k8s.io/kube-apiserver:v1.34.3", "volumeMounts": mounts}
    labels = {"component": "kube-apiserver", "tier": "control-plane"}
    cluster.add_pod("api", "cp-1", labels=labels, container=container, volumes=[{"name": "patched", "emptyDir": {}}])
    result = run(cluster, MODULE, api_server={"extra_args": {"audit-policy-file": "/srv/a"}}, strict=True)
    assert "Unless a kubeadm patch adds that volume" in result["warnings"][0]


def test_a_new_pod_range_is_pending_on_every_run_and_gets_no_command(cluster):
    add_static_pod(cluster, "cp-1", "kube-controller-manager", "--cluster-cidr=10.244.0.0/16")
    for _ in range(2):
        (pending,) = run(cluster, MODULE, config={"networking": {"podSubnet": "10.8.0.0/16"}})["pending"]
        assert "Do not run kubeadm" in pending["reason"]
    assert run(cluster, MODULE, config={"networking": {"podSubnet": "10.244.0.0/16"}}, strict=True)["pending"] == []


def test_a_login_in_a_variable_is_not_in_the_diff(cluster):
    variables = {"HTTPS_PROXY": "http://user:hunter2@proxy.example:3128"}
    result = run(cluster, "kubeadm_config", api_server={"extra_envs": variables})
    assert "+value: http://********(new)@proxy.example:3128" in diff_lines(result, "/kubeadm-config")
