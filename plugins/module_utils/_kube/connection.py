"""The options that say which cluster is meant, and how to sign in to it."""

from __future__ import annotations

from typing import Any, Literal

from .._declaration import option
from .._errors import InputError
from .._records import record, secret_record

OnUnreachable = Literal["fail", "skip"]
# Without one of these, a task goes to the current context of the default kubeconfig.
NAMING_A_CLUSTER = ("kubeconfig", "context", "host", "kubeconfig_secret", "in_cluster")


@record
class KubeconfigSecret:
    name: str = option("str", required=True)
    namespace: str = option("str", default="default")
    key: str | None = option("str", no_log=False)


@secret_record
class ProxyHeaders:
    proxy_basic_auth: str | None = option("str", no_log=True)
    basic_auth: str | None = option("str", no_log=True)
    user_agent: str | None = option("str")


@secret_record
class Connection:
    kubeconfig: Any = option("raw")
    context: str | None = option("str")
    host: str | None = option("str")
    api_key: str | None = option("str", no_log=True)
    ca_cert: str | None = option("str", aliases=["ssl_ca_cert"])
    client_cert: str | None = option("str", aliases=["cert_file"])
    client_key: str | None = option("str", aliases=["key_file"], no_log=True)
    validate_certs: bool | None = option("bool", aliases=["verify_ssl"])
    proxy: str | None = option("str")
    no_proxy: str | None = option("str")
    proxy_headers: ProxyHeaders | None = option("dict", of=ProxyHeaders, no_log=True)
    persist_config: bool | None = option("bool")
    impersonate_user: str | None = option("str")
    impersonate_groups: list[str] | None = option("list", elements="str")
    in_cluster: bool = option("bool", default=False)
    kubeconfig_secret: KubeconfigSecret | None = option("dict", of=KubeconfigSecret, no_log=False)
    connect_timeout: int = option("int", default=30)
    request_timeout: int = option("int", default=30)
    on_unreachable: OnUnreachable = option("str", choices=OnUnreachable, default="fail")

    def __post_init__(self) -> None:
        if self.connect_timeout < 0:
            raise InputError("`connect_timeout` must be a positive number of seconds.")
        if self.request_timeout < 1:
            raise InputError("`request_timeout` must be a positive number of seconds.")
