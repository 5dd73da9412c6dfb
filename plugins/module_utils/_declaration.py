"""Options are dataclasses. Each field also says what Ansible's argument spec does, so that the two cannot differ."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from dataclasses import field, fields
from typing import Any, Literal, TypeVar, get_args

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ._errors import InputError
from ._formats.values import did_you_mean

# Options as a task gives them, before they are validated.
Arguments = Mapping[str, Any]
ArgumentSpec = dict[str, dict[str, Any]]
OptionType = Literal["str", "int", "bool", "path", "raw", "list", "dict"]
Declared = TypeVar("Declared")


def option(kind: OptionType, *, of: type | None = None, choices: Any = None, **spec: Any) -> Any:
    """`of` is the dataclass of a dictionary, or of each entry of a list. `choices` is a Literal or a collection."""
    spec["type"] = kind
    if choices is not None:
        spec["choices"] = list(get_args(choices) or choices)
    if of:
        spec["options"] = argument_spec(of)
    if of and kind == "list":
        spec["elements"] = "dict"
    return field(default_factory=lambda: copy.copy(spec.get("default")), metadata={"spec": spec, "of": of})


def argument_spec(declared: type) -> ArgumentSpec:
    return {entry.name: entry.metadata["spec"] for entry in fields(declared)}


def spellings(spec: ArgumentSpec) -> dict[str, dict[str, Any]]:
    """Each option by its name and by its aliases."""
    return {spelling: entry for name, entry in spec.items() for spelling in (name, *entry.get("aliases", ()))}


def parse(declared: type[Declared], arguments: Arguments) -> Declared:
    """The class may have `constraints`: `mutually_exclusive` and so on, as AnsibleModule takes them."""
    spec = argument_spec(declared)
    unknown = " ".join(_unknown_options(spec, arguments))
    if unknown:
        raise InputError(unknown)
    checked = ArgumentSpecValidator(spec, **getattr(declared, "constraints", {})).validate(dict(arguments))
    if checked.error_messages:
        # Ansible prints an empty choice as nothing.
        errors = "; ".join(checked.error_messages).replace(", , got:", ', "", got:')
        raise InputError(f"Bad options: {errors}")
    return _build(declared, checked.validated_parameters)


def _unknown_options(spec: ArgumentSpec, arguments: Any, path: str = "") -> Iterator[str]:
    if isinstance(arguments, list):
        for entry in arguments:
            yield from _unknown_options(spec, entry, path)
    if not isinstance(arguments, Mapping):
        return
    known = spellings(spec)
    for name, value in arguments.items():
        if name not in known:
            public = [spelling for spelling in known if not spelling.startswith("_")]
            hint = did_you_mean(str(name), public) or " `ansible-doc` lists the options."
            yield f"There is no option `{path}{name}`.{hint}"
        elif "options" in known[name]:
            yield from _unknown_options(known[name]["options"], value, f"{path}{name}.")


def _build(declared: type[Any], values: Arguments) -> Any:
    built = {}
    for entry in fields(declared):
        value = values.get(entry.name)
        inner = entry.metadata["of"]
        if inner and isinstance(value, list):
            value = [_build(inner, item) for item in value]
        elif inner and value is not None:
            value = _build(inner, value)
        built[entry.name] = value
    return declared(**built)
