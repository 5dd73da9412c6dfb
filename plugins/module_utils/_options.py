"""The options that every module has, and what a module is made of."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._checks import CHECKS
from ._engine.plan import Plan
from ._kube.cluster import Cluster
from ._kube.endpoint import ALIASES

Options = Mapping[str, Any]
ArgumentSpec = dict[str, dict[str, Any]]

CONNECTION: ArgumentSpec = {
    "kubeconfig": {"type": "raw"},
    "context": {"type": "str"},
    "host": {"type": "str"},
    "api_key": {"type": "str", "no_log": True},
    "ca_cert": {"type": "str", "aliases": [ALIASES["ca_cert"]]},
    "client_cert": {"type": "str", "aliases": [ALIASES["client_cert"]]},
    "client_key": {"type": "str", "aliases": [ALIASES["client_key"]], "no_log": True},
    "validate_certs": {"type": "bool", "aliases": [ALIASES["validate_certs"]]},
    "proxy": {"type": "str"},
    "no_proxy": {"type": "str"},
    "impersonate_user": {"type": "str"},
    "impersonate_groups": {"type": "list", "elements": "str"},
    "in_cluster": {"type": "bool", "default": False},
    "kubeconfig_secret": {
        "type": "dict",
        "no_log": False,
        "options": {
            "name": {"type": "str", "required": True},
            "namespace": {"type": "str", "default": "default"},
            "key": {"type": "str", "no_log": False},
        },
    },
    "connect_timeout": {"type": "int", "default": 30},
    "request_timeout": {"type": "int", "default": 30},
    "on_unreachable": {"type": "str", "choices": ["fail", "skip"], "default": "fail"},
}
# Modules that only read take these too, so that one `postboot_connection` serves the whole action group.
BEHAVIOUR: ArgumentSpec = {
    "wait": {"type": "bool", "default": True},
    "wait_timeout": {"type": "int", "default": 300},
    "rollback": {"type": "bool", "default": True},
    "ignore_checks": {"type": "list", "elements": "str", "default": [], "choices": ["all", *CHECKS]},
}
PRIVATE: ArgumentSpec = {
    # For roles: "ROLE/STEP". The action plugin turns it into `_planned`, the same result of the step before.
    "_step": {"type": "str"},
    "_planned": {"type": "list", "elements": "dict"},
    # For roles: dictionaries of options, which the action plugin spreads. Ansible warns of a templated `args`.
    "_options": {"type": "list", "elements": "dict"},
}

# A version is "raw", so that we can tell when YAML has made a number of it.
VERSION = {"type": "raw"}
PRESENCE = {"type": "str", "choices": ["present", "absent"], "default": "present"}


@dataclass(frozen=True)
class Module:
    options: ArgumentSpec
    plan: Callable[[Cluster, Options], Plan]
    # `mutually_exclusive`, `required_if` and so on, as AnsibleModule takes them.
    constraints: Mapping[str, Any] = field(default_factory=dict)
    # Options that can hold secrets among harmless text. They are left out of `invocation`, where `no_log` would
    # also blank every word of them in the results.
    unlogged: Sequence[str] = ()

    @property
    def argument_spec(self) -> ArgumentSpec:
        return {**CONNECTION, **BEHAVIOUR, **PRIVATE, **self.options}
