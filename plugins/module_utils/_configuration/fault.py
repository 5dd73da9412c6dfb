"""What is wrong with a configuration."""

from __future__ import annotations

from dataclasses import field
from typing import Literal

from .._records import record

Program = Literal["kubeadm", "kubelet", "kube-proxy"]
Kind = Literal["unknown_setting", "invalid_setting", "unknown_feature_gate", "unmounted_file"]
Path = tuple[str, ...]


@record
class Fault:
    """Two faults are equal where the same values are wrong in the same way, whatever the version.

    So `set(new) - set(old)` is what an edit or an upgrade brings.
    """

    kind: Kind
    # Keys only, without positions in lists. A flag is (..., "extraArgs", NAME) in every API version.
    paths: tuple[Path, ...]
    # False where the program may well take it: warn, and do not refuse.
    certain: bool
    message: str = field(compare=False)
    remedy: str = field(compare=False)
    # The program starts all the same, without the setting.
    ignored: bool = field(default=False, compare=False)
    # Tells one wrong value from another. It holds only within one process, and must not be shown.
    fingerprint: int = field(default=0, repr=False)


def fingerprint(*values: object) -> int:
    return hash(repr(values))
