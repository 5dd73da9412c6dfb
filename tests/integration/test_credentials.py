"""Each way of signing in, against the real server. Where kubectl knows the way too, it must agree."""

import base64
import json
import sys
from pathlib import Path

import pytest
import yaml

from lab.certificates import Authority
from lab.processes import free_ports
from lab.proxy import Proxy
from support.tasks import attempt, refused, run
from support.tunnels import tunnel_to

MODULE = "kube_proxy_state"
EXEC_VERSION = "client.authentication.k8s.io/v1"


def users_of(cluster, **options):
    with cluster.audit() as log:
        run(None, MODULE, **options)
    return {request.user for request in log.requests}


def user_for_kubectl(cluster, kubeconfig):
    with cluster.audit() as log:
        cluster.program("kubectl", "get", "--raw", "/version", env={"KUBECONFIG": str(kubeconfig)})
    return {request.user for request in log.requests}


def save(path, document):
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(document))
    return path


def certificate_for(cluster, name):
    return Authority(files=(cluster.ca, cluster.pki / "ca.key")).issue(name, group="system:masters")


def helper(folder, body):
    """An exec entry whose Python `body` sets `status`. Each call adds a line to the file `calls`."""
    script = folder / "helper"
    script.write_text(
        f"#!{sys.executable}\nimport json, os, sys\nprint(file=open('{folder}/calls', 'a'), flush=True)\n"
        f"calls = len(open('{folder}/calls').read())\n{body}\n"
        f"print(json.dumps(dict(apiVersion='{EXEC_VERSION}', kind='ExecCredential', status=status)))"
    )
    script.chmod(0o755)
    return {"apiVersion": EXEC_VERSION, "command": str(script), "interactiveMode": "Never"}


def test_a_helper_gets_its_arguments_and_is_called_once(cluster, tmp_path):
    body = (
        "assert json.loads(os.environ['KUBERNETES_EXEC_INFO'])['spec']['cluster']['server'] == sys.argv[1]\n"
        "status = {'token': os.environ['LOGIN']}"
    )
    entry = {**helper(tmp_path, body), "command": "./helper", "args": [cluster.url], "provideClusterInfo": True}
    entry["env"] = [{"name": "LOGIN", "value": cluster.token}]
    path = save(tmp_path / "config", cluster.kubeconfig_document({"exec": entry}))
    assert users_of(cluster, kubeconfig=str(path)) == {"admin"}
    assert len((tmp_path / "calls").read_text()) == 1
    assert user_for_kubectl(cluster, path) == {"admin"}


def test_a_helper_may_hand_out_a_certificate(cluster, tmp_path):
    pair = certificate_for(cluster, "carol")
    entry = helper(tmp_path, f"status = {{'clientCertificateData': {pair.cert!r}, 'clientKeyData': {pair.key!r}}}")
    assert users_of(cluster, kubeconfig=cluster.kubeconfig_document({"exec": entry})) == {"carol"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("sys.exit('Your SSO session has expired')", "exited with 1: Your SSO session has expired"),
        ("print('hunter2'); sys.exit()", "printed no ExecCredential"),
        ("status = {}", "neither a token nor a certificate"),
        (None, "cannot be run"),
    ],
)
def test_a_helper_that_fails_is_shown_and_no_request_goes_out(cluster, tmp_path, body, cause):
    entry = helper(tmp_path, body) if body else {"command": str(tmp_path / "missing")}
    with cluster.audit() as log:
        result = attempt(None, MODULE, kubeconfig=cluster.kubeconfig_document({"exec": entry}))
    assert cause in result["msg"]
    assert "hunter2" not in result["msg"]
    assert log.requests == []


@pytest.mark.parametrize("is_announced", [True, False], ids=["announced", "unannounced"])
def test_a_token_that_expires_during_a_wait_is_renewed(cluster, tmp_path, is_announced):
    cluster.add_node("a")
    expiry = "import time\nsoon = time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(time.time() + 2))\n"
    first = "{'token': 'the-first', 'expirationTimestamp': soon}" if is_announced else "{'token': 'the-first'}"
    entry = helper(tmp_path, f"{expiry}status = {first} if calls == 1 else {{'token': '{cluster.token}'}}")
    written = []

    def treat(exchange):
        if exchange.headers["Authorization"] != "Bearer the-first":
            cluster.report_pods("kube-proxy")
        elif is_announced or not written:
            exchange.headers.replace_header("Authorization", f"Bearer {cluster.token}")
        written.extend([exchange] * exchange.is_write)
        exchange.relay()

    with Proxy() as proxy, proxy.treating(treat):
        document = yaml.safe_load(Path(proxy.kubeconfig_for(cluster)).read_text())
        document["users"][0]["user"] = {"exec": entry}
        run(None, MODULE, kubeconfig=document, version="1.34.1", wait_timeout=60)
    assert len((tmp_path / "calls").read_text()) == 2


def test_an_oidc_entry_with_a_token_that_is_still_valid(cluster):
    binding = "--clusterrole=cluster-admin", "--serviceaccount=default:carol"
    cluster.kubectl("create", "serviceaccount", "carol")
    cluster.kubectl("create", "clusterrolebinding", "carol", *binding)
    name = "system:serviceaccount:default:carol"
    cluster.await_permission(name, resourceAttributes={"verb": "get", "resource": "nodes"})
    provider = {"name": "oidc", "config": {"id-token": cluster.kubectl("create", "token", "carol").strip()}}
    assert users_of(cluster, kubeconfig=cluster.kubeconfig_document({"auth-provider": provider})) == {name}


def test_a_client_certificate_in_every_form(cluster, tmp_path):
    pair = certificate_for(cluster, "carol")
    cert, key = map(str, pair.write(tmp_path / "carol"))
    encoded = {"client-certificate-data": pair.cert, "client-key-data": pair.key}
    inline = cluster.kubeconfig_document(
        {name: base64.b64encode(pem.encode()).decode() for name, pem in encoded.items()}
    )
    for options in (
        {"kubeconfig": inline},
        {"kubeconfig": json.dumps(inline)},
        {"host": cluster.url, "ca_cert": str(cluster.ca), "client_cert": cert, "client_key": key},
        {"host": cluster.url, "ssl_ca_cert": cluster.ca.read_text(), "cert_file": pair.cert, "key_file": pair.key},
    ):
        assert users_of(cluster, **options) == {"carol"}


def test_several_files_merge_as_for_kubectl_and_each_has_its_own_relative_paths(cluster, tmp_path, monkeypatch):
    first = {
        "current-context": "lab",
        "users": [{"name": "lab", "user": {"client-certificate": "carol.crt", "client-key": "carol.key"}}],
    }
    second = {**cluster.kubeconfig_document({"token": cluster.token}), "current-context": "other"}
    second["clusters"][0]["cluster"] = {"server": cluster.url, "certificate-authority": "ca.crt"}
    paths = [tmp_path / "missing", save(tmp_path / "a" / "config", first), save(tmp_path / "b" / "config", second)]
    certificate_for(cluster, "carol").write(tmp_path / "a" / "carol")
    (tmp_path / "b" / "ca.crt").write_text(cluster.ca.read_text())
    monkeypatch.setenv("KUBECONFIG", ":".join(map(str, paths)))
    assert users_of(cluster) == user_for_kubectl(cluster, ":".join(map(str, paths))) == {"carol"}


def test_a_kubeconfig_from_windows(cluster, tmp_path):
    (tmp_path / "config").write_text(cluster.kubeconfig.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert users_of(cluster, kubeconfig=str(tmp_path / "config")) == {"admin"}


def test_a_job_credential_counts_unless_a_kubeconfig_is_named(cluster, monkeypatch):
    for name, value in {"HOST": cluster.url, "API_KEY": cluster.token, "SSL_CA_CERT": str(cluster.ca)}.items():
        monkeypatch.setenv(f"K8S_AUTH_{name}", value)
    assert users_of(cluster) == {"admin"}
    monkeypatch.setenv("K8S_AUTH_HOST", f"127.0.0.1:{free_ports(1)[0]}")
    assert users_of(cluster, kubeconfig=str(cluster.kubeconfig), connect_timeout=0) == {"admin"}
    assert "`kubeconfig` is empty" in attempt(None, MODULE, kubeconfig="")["msg"]


def test_tls_server_name(cluster):
    document = cluster.kubeconfig_document({"token": cluster.token}, f"https://localhost:{cluster.port}")
    assert "is not trusted" in attempt(None, MODULE, kubeconfig=document)["msg"]
    document["clusters"][0]["cluster"]["tls-server-name"] = "kubernetes.default"
    assert users_of(cluster, kubeconfig=document) == {"admin"}


def test_a_certificate_for_another_address_is_not_trusted(cluster):
    document = cluster.kubeconfig_document({"token": cluster.token}, cluster.url)
    document["clusters"][0]["cluster"]["tls-server-name"] = "192.0.2.7"
    message = attempt(None, MODULE, kubeconfig=document)["msg"]
    assert "is not trusted" in message
    assert "192.0.2.7" in message


def test_an_unverified_connection_gets_a_warning(cluster):
    result = run(None, MODULE, host=cluster.url, api_key=cluster.token, validate_certs=False)
    assert "is not verified" in result["warnings"][0]


def test_a_wrong_token_fails_at_once_and_is_not_skipped(cluster):
    with cluster.audit() as log:
        result = attempt(cluster, MODULE, api_key="wrong-token", on_unreachable="skip")
    assert result["failed"]
    assert "rejected the credentials" in result["msg"]
    assert log.writes == []


def test_a_denied_request_names_the_permission(cluster):
    message = refused(cluster, MODULE, impersonate_user=cluster.user_with())["msg"]
    assert 'cannot get resource "daemonsets" in API group "apps" in the namespace "kube-system"' in message


@pytest.mark.parametrize("source", ["kubeconfig", "option", "environment"])
def test_a_proxy_sees_the_connect_and_its_login(cluster, monkeypatch, source):
    document = cluster.kubeconfig_document({"token": cluster.token}, "https://api.invalid:6443")
    document["clusters"][0]["cluster"]["tls-server-name"] = "kubernetes"
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "localhost,127.0.0.1,.example")
    with tunnel_to(cluster.port) as tunnel:
        url = tunnel.url.replace("//", "//carol:p%40ss@")
        if source == "kubeconfig":
            document["clusters"][0]["cluster"]["proxy-url"] = url
        elif source == "environment":
            monkeypatch.setenv("HTTPS_PROXY", url)
        assert users_of(cluster, kubeconfig=document, proxy=url if source == "option" else None) == {"admin"}
    assert set(tunnel.asked) == {("api.invalid:6443", f"Basic {base64.b64encode(b'carol:p@ss').decode()}")}


@pytest.mark.parametrize(
    ("no_proxy", "is_proxied"),
    [("a.example, 127.0.0.1", False), ("127.0.0.0/8", False), ("*", False), ("127.0.0.1:1", True), ("27.0.0.1", True)],
)
def test_no_proxy(cluster, no_proxy, is_proxied):
    with tunnel_to(cluster.port) as tunnel:
        run(cluster, MODULE, proxy=tunnel.url, no_proxy=no_proxy)
    assert bool(tunnel.asked) == is_proxied
