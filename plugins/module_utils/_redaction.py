"""Keeps credentials and Secret values out of messages."""

from __future__ import annotations

import base64
import contextlib
import re
from typing import Any

HIDDEN = "********"
# Shorter values, such as "1" or "true", are not told apart from the words around them.
_SHORTEST_SECRET = 5
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]+@")
_URL_SECRET = re.compile(r"([?&][\w-]*(?:token|sig|key|credential|password)[\w-]*=)[^&\s]+", re.IGNORECASE)


class Redactor:
    def __init__(self) -> None:
        self._secrets: set[str] = set()

    def hide(self, secret: object) -> None:
        if isinstance(secret, str) and len(secret.strip()) >= _SHORTEST_SECRET:
            self._secrets.add(secret.strip())

    def hide_secret_data(self, obj: dict[str, Any] | None) -> None:
        """The API server quotes values when it rejects them."""
        if obj and obj.get("kind") == "Secret":
            for encoded in (obj.get("data") or {}).values():
                self.hide(encoded)
                with contextlib.suppress(ValueError, TypeError):
                    self.hide(base64.b64decode(encoded).decode())

    def scrub(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, HIDDEN)
        return _URL_SECRET.sub(rf"\1{HIDDEN}", _URL_LOGIN.sub(f"{HIDDEN}@", text))
