"""The files of one source, however they came here."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from .._errors import InputError

MAX_BYTES = 32 * 2**20
_SUFFIXES = (".yaml", ".yml", ".json")


class File(NamedTuple):
    # For messages.
    name: str
    content: bytes


def is_url(src: str) -> bool:
    return bool(re.match(r"(?i)https?://", src.strip()))


def too_large(name: str) -> InputError:
    return InputError(f"{name} is larger than {MAX_BYTES >> 20} MiB, the limit for one source.")


def read_path(path: Path, shown: str, read: Callable[[Path], bytes] = Path.read_bytes) -> list[File]:
    """A file, or the manifests in a folder and its subfolders in the order of their names."""
    try:
        names = {path: shown}
        if path.is_dir():
            found = (entry.relative_to(path) for entry in sorted(path.rglob("*")) if not entry.is_dir())
            names = {path / entry: f"{shown.rstrip('/')}/{entry}" for entry in found if is_manifest(entry)}
        if sum(entry.stat().st_size for entry in names) > MAX_BYTES:
            raise too_large(shown)
        return [File(name, read(entry)) for entry, name in names.items()]
    except OSError as error:
        raise InputError(f"{shown} cannot be read: {error.strerror}.") from None


def is_manifest(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not any(part.startswith(".") for part in path.parts)


def clean_checksum(typed: str) -> str:
    match = re.fullmatch(r"(?:sha256:)?\s*([0-9a-f]{64})", typed.strip().lower())
    if not match:
        raise InputError(f'`checksum` "{typed}" is not of the form sha256:<64 hexadecimal digits>.')
    return match[1]


def checksum_of(files: Iterable[File]) -> str:
    return hashlib.sha256(b"".join(file.content for file in files)).hexdigest()


def verify(files: list[File], checksum: str | None, shown: str) -> list[File]:
    if checksum and checksum_of(files) != checksum:
        raise InputError(
            f"{shown} has the checksum sha256:{checksum_of(files)}, not sha256:{checksum}. "
            "Find out why it differs before you change `checksum`."
        )
    return files


def pack(files: Iterable[File]) -> list[list[str]]:
    """As JSON data, in which Ansible finds nothing to template."""
    return [[file.name, base64.b64encode(file.content).decode()] for file in files]


def unpack(packed: Iterable[list[str]]) -> list[File]:
    return [File(name, base64.b64decode(content)) for name, content in packed]
