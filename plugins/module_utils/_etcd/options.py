"""The options that say how etcd is reached."""

from __future__ import annotations

from .._declaration import option
from .._options import CommonOptions
from .._records import record, secret_record


@record
class CaSecret:
    name: str = option("str", required=True)
    namespace: str | None = option("str")


@secret_record
class EtcdOptions(CommonOptions):
    etcd_endpoints: list[str] | None = option("list", elements="str")
    etcd_ca_cert: str | None = option("str")
    etcd_ca_key: str | None = option("str", no_log=True)
    etcd_client_cert: str | None = option("str")
    etcd_client_key: str | None = option("str", no_log=True)
    etcd_ca_secret: CaSecret | None = option("dict", of=CaSecret, no_log=False)
    etcd_timeout: int = option("int", default=10)
