"""Lets helm reach the cluster as the task does, with no credential on its command line or left on disk."""

from __future__ import annotations

import base64
import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlsplit

from ...._errors import InputError
from ...._installed.helm import ReleaseName
from ...._kube.cluster import Cluster
from ...._kube.credentials import Credentials, read_pem
from ...._kube.endpoint import Endpoint
from ...._records import record
from ...._sources.programs import TIMEOUT
from ..chart import Chart
from ..helm import workspace

_IMPERSONATION = ("as", "as-uid", "as-groups", "as-user-extra")
# The task has decided on the proxy already. In a pod, the last two would name the cluster that hosts it.
_UNSET = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "KUBERNETES_MASTER", "KUBERNETES_SERVICE_HOST")


@record
class Helm:
    """The program, for one release of one cluster."""

    cluster: Cluster
    release: ReleaseName
    major: int
    # For a hook, and for the objects of an uninstall to go.
    timeout: int

    def run(
        self, verb: str, arguments: Sequence[str], chart: Chart | None = None, values: dict[str, Any] | None = None
    ) -> tuple[bytes, str | None]:
        """Its output, and what it said if it failed."""
        with workspace() as helm, _private_file(_kubeconfig(self.cluster), helm.folder) as (path, descriptor):
            command = [verb, self.release.name, *([helm.store(chart)] if chart else []), *arguments]
            command += [f"--namespace={self.release.namespace}", f"--timeout={self.timeout}s"]
            variables = {**dict.fromkeys(_UNSET), "KUBECONFIG": path}
            return helm.run(command, values, variables, timeout=self.timeout + TIMEOUT, open_files=[descriptor])


@contextmanager
def _private_file(content: dict[str, Any], folder: str) -> Iterator[tuple[str, int]]:
    """On Linux it has no name, so that even a killed task leaves nothing. Elsewhere helm could read that only once."""
    is_linux = sys.platform == "linux"
    make: Any = tempfile.TemporaryFile if is_linux else tempfile.NamedTemporaryFile
    with make(dir=folder) as file:
        file.write(json.dumps(content).encode())
        file.flush()
        yield f"/dev/fd/{file.fileno()}" if is_linux else file.name, file.fileno()


def _kubeconfig(cluster: Cluster) -> dict[str, Any]:
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "task",
        "contexts": [{"name": "task", "context": {"cluster": "task", "user": "task"}}],
        "clusters": [{"name": "task", "cluster": _server(cluster.client.transport.endpoint)}],
        "users": [{"name": "task", "user": _user(cluster)}],
    }


def _server(endpoint: Endpoint) -> dict[str, Any]:
    entry = {
        "server": endpoint.url,
        "tls-server-name": endpoint.server_name,
        "insecure-skip-tls-verify": not endpoint.verify,
        "certificate-authority-data": _encoded(endpoint.ca) if endpoint.verify else None,
        "proxy-url": _proxy_url(endpoint),
    }
    return {key: value for key, value in entry.items() if value}


def _proxy_url(endpoint: Endpoint) -> str | None:
    if not endpoint.proxy:
        return None
    headers = endpoint.proxy_headers
    if headers and headers.basic_auth:
        raise InputError("helm cannot send `proxy_headers.basic_auth`. Use `proxy_headers.proxy_basic_auth`.")
    url = urlsplit(endpoint.proxy.replace("socks5h://", "socks5://"))
    if headers and headers.proxy_basic_auth:
        login = ":".join(quote(part, safe="") for part in headers.proxy_basic_auth.split(":", 1))
        url = url._replace(netloc=f"{login}@{url.netloc.rpartition('@')[2]}")
    return url.geturl()


def _user(cluster: Cluster) -> dict[str, Any]:
    """The credential that the task holds now, so that helm runs no helper and renews no login."""
    transport = cluster.client.transport
    user = transport.endpoint.user
    scheme, _, credential = dict(transport.headers()).get("Authorization", "").partition(" ")
    cert = read_pem(user, "client-certificate")
    key = read_pem(user, "client-key")
    if user.get("exec") and not cert and not credential:
        identity = Credentials(transport.endpoint, cluster.redactor, lambda warning: None).current()
        cert = identity.cert
        key = identity.key
    entry = {name: user.get(name) for name in _IMPERSONATION}
    entry.update({"client-certificate-data": _encoded(cert), "client-key-data": _encoded(key)})
    if scheme == "Basic":
        entry.update(username=user["username"], password=user["password"])
    else:
        entry["token"] = credential
    return {name: value for name, value in entry.items() if value}


def _encoded(pem: str | None) -> str | None:
    return pem and base64.b64encode(pem.encode()).decode()
