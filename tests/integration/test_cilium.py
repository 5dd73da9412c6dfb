import base64
import json
import os

import jsonschema
import pytest

from lab import binaries
from support.manifests import package_chart, variables_in, web_server, workload
from support.tasks import changes_of, converge, refused, run, unchanged

EVERY_OPTION = {
    "pod_cidr": "10.244.0.0/16,fd00:10::/104",
    "interface": "eth0,eth1",
    "mtu": 1400,
    "encapsulation": "native",
    "kube_proxy_replacement": True,
    "image_registry": "mirror.test:5000",
}


@pytest.fixture(autouse=True)
def helm_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{binaries.helm().parent}:{os.environ['PATH']}")


@pytest.fixture
def cilium(tmp_path):
    return {"name": "cilium", "src": package_chart(tmp_path)}


def settings(cluster):
    return cluster.get("ConfigMap", "cilium-config")["data"]


def certificates(cluster, name="hubble-server-certs"):
    return cluster.get("Secret", name)["data"]


def assert_every_option(cluster):
    assert settings(cluster).items() >= {
        ("cluster-pool-ipv4-cidr", "10.244.0.0/16"),
        ("cluster-pool-ipv6-cidr", "fd00:10::/104"),
        ("devices", "eth0 eth1"),
        ("mtu", "1400"),
        ("routing-mode", "native"),
        ("ipv4-native-routing-cidr", "10.244.0.0/16"),
        ("kube-proxy-replacement", "true"),
    }
    variables = variables_in(cluster.get("DaemonSet", "cilium"), "cilium-agent")
    assert (variables["KUBERNETES_SERVICE_HOST"], variables["KUBERNETES_SERVICE_PORT"]) == (
        "127.0.0.1",
        str(cluster.port),
    )


def live_through_an_upgrade(cluster, old, new):
    converge(cluster, "network_plugin", name="cilium", **old, **EVERY_OPTION)
    first = certificates(cluster)
    unchanged(cluster, "network_plugin", name="cilium", **old)

    result = converge(cluster, "network_plugin", name="cilium", **old, helm_values={"extraConfig": {"ours": "on"}})
    assert {"update ConfigMap/cilium-config", "update DaemonSet/cilium"} <= set(changes_of(result))
    assert certificates(cluster) == first

    result = converge(cluster, "network_plugin", name="cilium", **new)
    assert result["version"] == "v1.20.0"
    assert [image for image in result["images"] if not image.startswith("mirror.test:5000/")] == []
    assert_every_option(cluster)
    assert settings(cluster)["ours"] == "on"
    assert (certificates(cluster)["ca.crt"], certificates(cluster) == first) == (first["ca.crt"], False)
    assert first["tls.key"] not in json.dumps(result)

    converge(cluster, "network_plugin", name="cilium", **new, helm_values={"extraConfig": None})
    assert "ours" not in settings(cluster)
    converge(cluster, "network_plugin", name="cilium", state="absent")
    assert (cluster.names("DaemonSet"), cluster.names("Secret", "kube-system")) == (["kube-proxy"], [])


def test_the_small_chart_from_install_to_removal(cluster, tmp_path):
    files = {f"/cilium-{tag}.tgz": open(package_chart(tmp_path, tag), "rb").read() for tag in ("1.19.6", "1.20.0")}  # noqa: SIM115
    with web_server(files) as server:
        live_through_an_upgrade(cluster, *({"version": tag, "mirror": server.url} for tag in ("1.19.6", "v1.20.0")))
    assert len(server.asked) == 2


@pytest.fixture
def real_charts(upstream):
    charts = [upstream / "cilium" / tag / f"cilium-{tag}.tgz" for tag in ("1.19.6", "1.20.0")]
    if not all(chart.exists() for chart in charts):
        pytest.skip("POSTBOOT_UPSTREAM lacks Cilium's charts. `make upstream` fetches them.")
    return [{"src": str(chart)} for chart in charts]


def test_the_real_chart_from_install_to_removal(cluster, real_charts):
    live_through_an_upgrade(cluster, *real_charts)


def test_the_real_chart_is_adopted_with_its_settings_and_certificates(cluster, real_charts):
    chart = real_charts[1]["src"]
    values = "--set=ipam.mode=kubernetes,MTU=1300,tunnelProtocol=geneve"
    rendered = cluster.program(binaries.helm(), "template", "cilium", chart, "--namespace=kube-system", values)
    cluster.kubectl("apply", "-f", "-", stdin=rendered)
    before = settings(cluster), certificates(cluster)
    converge(cluster, "network_plugin", name="cilium", src=chart)
    assert (settings(cluster), certificates(cluster)) == before


def test_our_values_fit_the_real_schema(cluster, cilium, upstream, tmp_path, monkeypatch):
    recorder = tmp_path / "helm"
    recorder.write_text(f'#!/bin/sh\ntee {tmp_path}/values.json | {binaries.helm()} "$@"\n')
    recorder.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    schema = json.loads((upstream / "cilium/1.20.0/values.schema.json").read_text())

    def unknown(values, known):
        for key, value in values.items():
            if key not in known["properties"]:
                yield key
            elif isinstance(value, dict):
                yield from unknown(value, known["properties"][key])

    for options in (EVERY_OPTION, {}, {"encapsulation": "geneve"}):
        run(cluster, "network_plugin", **cilium, **options)
        values = json.loads((tmp_path / "values.json").read_text())
        jsonschema.validate(values, schema)
        # The chart documents this one in a comment, so its schema lacks it.
        assert set(unknown(values, schema)) <= {"devices"}


def test_a_later_certificate_comes_from_the_installed_ca(cluster, cilium):
    run(cluster, "network_plugin", **cilium)
    converge(cluster, "network_plugin", **cilium, helm_values={"hubble": {"relay": {"enabled": True}}})
    assert certificates(cluster, "hubble-relay-certs")["ca.crt"] == certificates(cluster)["ca.crt"]
    cluster.delete("Secret", "cilium-ca")
    converge(cluster, "network_plugin", **cilium)
    assert certificates(cluster)["ca.crt"] == certificates(cluster, "cilium-ca")["ca.crt"]


def test_kube_proxy_goes_only_after_a_ready_replacement_with_a_direct_address(cluster, cilium):
    def refusal():
        result = refused(cluster, "kube_proxy_state", state="absent")
        assert result["check"] == "no_replacement"
        return result["msg"]

    cluster.report_pods("kube-proxy")
    run(cluster, "network_plugin", **cilium)
    assert "nothing replaces it" in refusal()
    cluster.patch("ConfigMap", "cilium-config", {"data": {"kube-proxy-replacement": "true"}})
    assert "direct address" in refusal()
    run(cluster, "network_plugin", **cilium, kube_proxy_replacement=True)
    cluster.report_pods("cilium", ready=0)
    assert "0 of 1 pods are available" in refusal()
    cluster.report_pods("cilium")
    converge(cluster, "kube_proxy_state", state="absent")
    assert refused(cluster, "network_plugin", **cilium, kube_proxy_replacement=False)["check"] == "no_replacement"


def test_another_plugin_stops_it_unless_it_is_chained(cluster, cilium):
    cluster.create(workload("calico-node"))
    assert "Calico" in refused(cluster, "network_plugin", **cilium)["msg"]
    converge(cluster, "network_plugin", **cilium, helm_values={"extraConfig": {"cni-chaining-mode": "generic-veth"}})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"helm_values": {"tunnel": "vxlan"}}, "tunnel is no longer a value"),
        ({"mtu": 1400, "helm_values": {"MTU": 1300}}, "`helm_values.MTU` and another option disagree"),
        ({"api_server": "10.96.0.1:443"}, "only through a service proxy"),
        ({"src": __file__}, "one chart archive"),
        ({"helm_values": {"ipam": {"operator": {"clusterPoolIPv4PodCIDRList": ["10.0.0.0/8"]}}}}, "service range"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cluster, cilium, options, cause):
    assert cause in refused(cluster, "network_plugin", **{**cilium, **options})["msg"]


def test_a_missing_helm_is_named(cluster, cilium, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs the program helm" in refused(cluster, "network_plugin", **cilium)["msg"]


def test_values_stay_out_of_the_result(cluster, cilium):
    result = run(cluster, "network_plugin", **cilium, helm_values={"azure": {"clientSecret": "first-password"}})
    assert "first-password" in base64.b64decode(certificates(cluster, "postboot-cilium-values")["values"]).decode()
    assert "first-password" not in json.dumps(result)
