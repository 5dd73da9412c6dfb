"""The member that a task names. A match is always of the whole value."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from ..._errors import InputError
from ..._formats.values import server_url
from ..._records import record
from .membership import Member
from .options import SELECTORS, MemberOptions


@record
class Selector:
    option: str
    value: str

    def __str__(self) -> str:
        return f"{self.option} {self.value}"

    def find(self, members: Sequence[Member]) -> Member | None:
        found = [member for member in members if self.value in self._spellings(member)]
        if len(found) > 1:
            ids = ", ".join(f"{member.id:x}" for member in found)
            raise InputError(f"Several etcd members have the {self}: {ids}. Name one by its `id`.")
        return found[0] if found else None

    def _spellings(self, member: Member) -> Sequence[str]:
        if self.option == "id":
            # etcdctl prints hexadecimal in tables, and decimal in JSON.
            return f"{member.id:x}", str(member.id)
        return [_address(url) for url in member.peer_urls] if self.option == "peer_url" else [member.name]


def _address(url: str) -> str:
    return url.lower().rstrip("/").rpartition("://")[2]


def selector_of(options: MemberOptions) -> Selector:
    option = next(name for name in SELECTORS if getattr(options, name) is not None)
    value = str(getattr(options, option)).strip()
    if not value:
        raise InputError(f"`{option}` is empty. Name the member.")
    if option == "id":
        digits = re.fullmatch(r"(?:0x)?0*([0-9a-f]{1,16}|\d{17,20})", value.lower())
        if not digits or isinstance(options.id, (bool, float)):
            raise InputError(f'`id` "{value}" is not a member id. Give it in quotes, such as "8e9e05c52164694d".')
        value = digits[1]
    elif option == "peer_url":
        url = server_url(value, "`peer_url`")
        if urlsplit(url).port is None:
            raise InputError(f'`peer_url` "{value}" has no port. Give all of it, such as https://10.0.0.2:2380.')
        value = _address(url)
    return Selector(option, value)
