"""Merges a user's settings into a component's stored configuration, in the types that the component reads."""

from __future__ import annotations

import re
from typing import Any

from .._errors import InputError
from .merge import merge
from .values import as_boolean, as_text


def merge_settings(stored: dict[str, Any], change: dict[str, Any], what: str) -> dict[str, Any]:
    """A stored value shows its field's type. So a templated "110" becomes 110, and "many" is refused."""
    merged: dict[str, Any] = merge(stored, _conform(stored, change, what))
    return merged


def _conform(stored: Any, value: Any, what: str) -> Any:
    if value is None:
        return None
    if isinstance(value, dict) and (stored is None or isinstance(stored, dict)):
        if what.endswith(".featureGates"):
            stored = dict.fromkeys(value, True)
        return {key: _conform((stored or {}).get(key), item, f"{what}.{key}") for key, item in value.items()}
    if stored is None or type(stored) is type(value):
        return value
    if isinstance(stored, bool):
        return as_boolean(value, f"`{what}`")
    if isinstance(stored, str):
        if re.fullmatch(r"(\d+(\.\d+)?(h|m|s|ms))+", stored) and stored.endswith("s"):
            raise InputError(f'`{what}` is a duration, and needs a unit, as in "{value}s".')
        return as_text(value, f"`{what}`")
    if isinstance(stored, (int, float)) and re.fullmatch(r"-?\d+(\.\d+)?", str(value).strip()):
        return float(value) if "." in str(value) else int(value)
    expected = "a dictionary" if isinstance(stored, dict) else "a list" if isinstance(stored, list) else "a number"
    raise InputError(f"`{what}` must be {expected}.")
