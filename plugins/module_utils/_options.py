"""The options that every module has."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from ._checks import Check
from ._declaration import option
from ._errors import InputError
from ._kube.connection import Connection
from ._records import record, secret_record

Presence = Literal["present", "absent"]


def version_option(**spec: Any) -> Any:
    """A version is "raw", so that we can tell when YAML has made a number of it."""
    return option("raw", **spec)


@record
class Behaviour:
    """Modules that only read take these too, so that one `postboot_connection` serves the whole action group."""

    wait: bool = option("bool", default=True)
    wait_timeout: int = option("int", default=300)
    rollback: bool = option("bool", default=True)
    ignore_checks: list[str] = option(
        "list", elements="str", default=[], choices=["all", *(check.id for check in Check)]
    )
    strict: bool = option("bool", default=False)


@secret_record
class CommonOptions(Connection, Behaviour):
    # For roles: the run and the step that this task is. The action plugin takes it out.
    _part: dict[str, Any] | None = option("dict")
    # From the action plugin: what an approved plan holds for this host, as the `steps` of each server.
    _approved: dict[str, Any] | None = option("dict")
    # For roles: dictionaries of options, which the action plugin spreads. Ansible warns of a templated `args`.
    _options: list[dict[str, Any]] | None = option("list", elements="dict")

    # Options that can hold secrets among harmless text. They are left out of `invocation`, where `no_log` would
    # also blank every word of them in the results.
    unlogged: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.wait_timeout < 0:
            raise InputError("`wait_timeout` must be a positive number of seconds.")
