"""A role's variables, held to its argument_specs.yml."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.yaml import yaml_load

from ...module_utils._errors import InputError

_ROLES = Path(__file__).parents[3] / "roles"


class RoleSpec:
    """Its methods take the variables without the role's prefix."""

    def __init__(self, role: str) -> None:
        self._prefix = f"{role}_"
        specs = yaml_load((_ROLES / role / "meta" / "argument_specs.yml").read_bytes())
        self._options = specs["argument_specs"]["main"]["options"]

    def with_defaults(self, variables: Mapping[str, Any]) -> dict[str, Any]:
        """Ansible drops a variable whose value is `omit`."""
        own = (name for name in self._options if name.startswith(self._prefix))
        return {**{name.removeprefix(self._prefix): self._options[name].get("default") for name in own}, **variables}

    def check(self, variables: Mapping[str, Any]) -> None:
        named = {self._prefix + name: value for name, value in variables.items()}
        errors = ArgumentSpecValidator(self._options).validate(named).error_messages
        if errors:
            raise InputError(f"Bad variables: {'; '.join(errors)}.")
