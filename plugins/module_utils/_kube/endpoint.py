"""Turns the connection options, the environment and a kubeconfig into one address and one user."""

from __future__ import annotations

import base64
import os
from dataclasses import field, replace
from typing import Any

from .._declaration import argument_spec
from .._errors import CredentialError
from .._formats.values import as_boolean, server_url
from .._records import record
from . import kubeconfig
from .connection import Connection, ProxyHeaders
from .kubeconfig import Selection, UserHome, read_pem
from .proxies import proxy_for

_FROM_ENVIRONMENT = (
    *("kubeconfig", "context", "host", "api_key", "proxy", "no_proxy", "impersonate_user", "impersonate_groups"),
    *("validate_certs", "ca_cert", "client_cert", "client_key", "persist_config"),
)
_SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


@record
class Endpoint:
    """`cluster` and `user` are in a kubeconfig's spelling."""

    cluster: dict[str, Any] = field(repr=False)
    user: dict[str, Any] = field(repr=False)
    proxy: str | None = field(default=None, repr=False)
    # None where no kubeconfig was used.
    context: str | None = None
    proxy_headers: ProxyHeaders | None = None
    # Where renewed tokens are saved.
    home: UserHome | None = None

    @property
    def url(self) -> str:
        return str(self.cluster["server"])

    @property
    def uses_tls(self) -> bool:
        return self.url.lower().startswith("https:")

    @property
    def server_name(self) -> str | None:
        return self.cluster.get("tls-server-name") or None

    @property
    def verify(self) -> bool:
        return not as_boolean(self.cluster.get("insecure-skip-tls-verify") or False, "insecure-skip-tls-verify")

    @property
    def ca(self) -> str | None:
        return read_pem(self.cluster, "certificate-authority")


def resolve(options: Connection) -> Endpoint:
    settings = _with_environment(options)
    chosen = _base(settings)
    cluster = chosen.cluster
    user = chosen.user
    if settings.host:
        cluster["server"] = settings.host
    if settings.validate_certs is not None:
        cluster["insecure-skip-tls-verify"] = not as_boolean(settings.validate_certs, "validate_certs")
    elif settings.ca_cert:
        cluster["insecure-skip-tls-verify"] = False
    if settings.api_key or settings.client_cert:
        # The server would prefer the kubeconfig's certificate to the token that was asked for.
        user = {name: value for name, value in user.items() if name.startswith("as")}
    _override_pem(cluster, "certificate-authority", settings.ca_cert)
    _override_pem(user, "client-certificate", settings.client_cert)
    _override_pem(user, "client-key", settings.client_key)
    for option, name in (("api_key", "token"), ("impersonate_user", "as"), ("impersonate_groups", "as-groups")):
        if getattr(settings, option):
            user[name] = getattr(settings, option)
    return _endpoint(replace(chosen, user=user), settings)


def resolve_guest(config: kubeconfig.Kubeconfig, options: Connection) -> Endpoint:
    """Of the options, which reach the management cluster, only the proxy settings carry over."""
    only_context = next(iter(config.contexts)) if len(config.contexts) == 1 else None
    return _endpoint(config.select(only_context), _with_environment(options))


def _ignores_environment(options: Connection) -> bool:
    """One job credential must not send a whole fleet to one cluster."""
    return bool(options.kubeconfig or options.context or options.in_cluster)


def _variables(options: Connection) -> dict[str, str]:
    """For each option that the task leaves out, the variable that is set for it."""
    spec = argument_spec(Connection)
    found: dict[str, str] = {}
    for name in _FROM_ENVIRONMENT:
        for spelling in (name, *spec[name].get("aliases", ())):
            variable = f"K8S_AUTH_{spelling.upper()}"
            if getattr(options, name) is None and os.environ.get(variable):
                found.setdefault(name, variable)
    return found


def _header_variables(options: Connection) -> dict[str, str]:
    """The same for the parts of `proxy_headers`."""
    names = argument_spec(ProxyHeaders) if options.proxy_headers is None else {}
    variables = {name: f"K8S_AUTH_PROXY_HEADERS_{name.upper()}" for name in names}
    return {name: variable for name, variable in variables.items() if os.environ.get(variable)}


def ignored_variables(options: Connection) -> list[str]:
    if not _ignores_environment(options):
        return []
    return [*_variables(options).values(), *_header_variables(options).values()]


def _with_environment(options: Connection) -> Connection:
    for name in ("kubeconfig", "context", "host"):
        # An empty variable must not send the task to whichever cluster is the default.
        if getattr(options, name) is not None and not getattr(options, name):
            raise CredentialError(f"`{name}` is empty. Give it a value, or leave it out.")
    if _ignores_environment(options):
        return options
    values: dict[str, Any] = {name: os.environ[variable] for name, variable in _variables(options).items()}
    if "impersonate_groups" in values:
        values["impersonate_groups"] = [group.strip() for group in values["impersonate_groups"].split(",")]
    headers = {name: os.environ[variable] for name, variable in _header_variables(options).items()}
    if headers:
        values["proxy_headers"] = ProxyHeaders(**headers)
    return replace(options, **values)


def _base(settings: Connection) -> Selection:
    if settings.in_cluster:
        host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
        if not host or not port:
            raise CredentialError("`in_cluster` is set, but the task does not run in a pod.")
        server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
        cluster = {"server": server, "certificate-authority": f"{_SERVICE_ACCOUNT}/ca.crt"}
        return Selection(cluster, {"tokenFile": f"{_SERVICE_ACCOUNT}/token"})
    if settings.kubeconfig:
        return kubeconfig.from_option(settings.kubeconfig).select(settings.context)
    if settings.host and not settings.context and (settings.api_key or settings.client_cert):
        return Selection({}, {})
    try:
        return kubeconfig.from_files(kubeconfig.default_paths()).select(settings.context)
    except CredentialError as error:
        raise CredentialError(f"{error} To use another, set `kubeconfig`, or `host` with `api_key`.") from None


def _override_pem(entry: dict[str, Any], name: str, value: str | None) -> None:
    if value and "-----BEGIN" in value:
        entry[f"{name}-data"] = base64.b64encode(value.encode()).decode()
    elif value:
        entry.update({name: value, f"{name}-data": None})


def _endpoint(chosen: Selection, settings: Connection) -> Endpoint:
    url = server_url(str(chosen.cluster.get("server") or ""), "The cluster's server")
    named_proxy = str(settings.proxy or chosen.cluster.get("proxy-url") or "")
    may_save = settings.persist_config is None or as_boolean(settings.persist_config, "persist_config")
    return Endpoint(
        cluster={**chosen.cluster, "server": url},
        user=chosen.user,
        proxy=proxy_for(url, named_proxy, settings.no_proxy),
        context=chosen.context,
        proxy_headers=settings.proxy_headers,
        home=chosen.home if may_save else None,
    )
