"""Release numbers, as users type them and as servers and image tags report them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from .._errors import InputError

_VERSION = re.compile(r"[vV]?(\d{1,4})\.(\d{1,4})\.(\d{1,6})([-+_][0-9A-Za-z.+_-]+)?", re.ASCII)
_MINOR_ONLY = re.compile(r"[vV]?\d+\.\d+")


@dataclass(frozen=True, order=True)
class Version:
    """X.Y.Z. A suffix (`-rc.1`, `-eksbuild.2`, `+k3s1`) is kept for printing, and takes no part in comparing."""

    major: int
    minor: int
    patch: int = 0
    suffix: str = field(default="", compare=False)

    @property
    def release(self) -> tuple[int, int]:
        return self.major, self.minor

    @property
    def bare(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}{self.suffix}"

    def __str__(self) -> str:
        return f"v{self.bare}"


def find_version(text: str | None) -> Version | None:
    """The version that a tag or a stored field spells, if it spells one."""
    match = _VERSION.fullmatch(str(text).strip())
    return Version(int(match[1]), int(match[2]), int(match[3]), match[4] or "") if match else None


def parse_version(value: object, what: str) -> Version:
    """`what` names the option or field in an error."""
    if isinstance(value, (int, float)):
        raise InputError(
            f"{what} reached us as the number {value}, because YAML reads an unquoted 1.30 as 1.3. "
            'Quote it, and give all three parts, as in "1.30.2".'
        )
    text = str(value).strip()
    version = find_version(text)
    if version:
        return version
    if _MINOR_ONLY.fullmatch(text):
        raise InputError(f'{what} "{text}" lacks a patch number. Give all three parts, as in "{text}.0".')
    raise InputError(f'{what} "{text}" is not a version. Write it as X.Y.Z, with or without a leading "v".')


def parse_kubernetes_version(value: object, what: str) -> Version:
    version = parse_version(value, what)
    if version.major != 1:
        raise InputError(f'{what} "{value}" is not a Kubernetes version: those start with "1.".')
    return version
