"""Who we are to the API server: a token, a client certificate, or what an exec helper hands out."""

from __future__ import annotations

import base64
import json
import os
import re
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import field, replace
from datetime import datetime
from typing import Any

from .._errors import CredentialError
from .._formats.merge import dig
from .._records import record
from .._redaction import Redactor
from . import official
from .endpoint import Endpoint
from .kubeconfig import read_file, read_pem

__all__ = ["Credentials", "Identity", "read_pem"]

EXEC_TIMEOUT = 60
_RENEW_EARLY = 10
_TOKEN_FILE_LIFE = 60


@record
class Identity:
    authorization: str | None = field(default=None, repr=False)
    cert: str | None = field(default=None, repr=False)
    key: str | None = field(default=None, repr=False)
    renew_at: float = float("inf")


class Credentials:
    """Fetched once, and again only when they expire or the server rejects them."""

    def __init__(self, endpoint: Endpoint, redactor: Redactor, warn: Callable[[str], None]) -> None:
        self._user = endpoint.user
        self._cluster = endpoint.cluster
        self._redactor = redactor
        self._oidc = None
        if dig(self._user, "auth-provider", "name") == "oidc":
            # It needs urllib3, which a controller that only ships modules need not have.
            from .oidc import OidcLogin

            self._oidc = OidcLogin(dig(self._user, "auth-provider", "config") or {}, endpoint.home, redactor, warn)
        self._lock = threading.Lock()
        self._identity: Identity | None = None

    @property
    def renewable(self) -> bool:
        return any(self._user.get(name) for name in ("exec", "tokenFile", "auth-provider"))

    def current(self) -> Identity:
        with self._lock:
            if self._identity is None or time.time() >= self._identity.renew_at:
                self._identity = self._fetch()
            return self._identity

    def discard(self, rejected: Identity) -> None:
        with self._lock:
            if self._identity is rejected:
                self._identity = None

    def _fetch(self) -> Identity:
        user = self._user
        identity = Identity(cert=read_pem(user, "client-certificate"), key=read_pem(user, "client-key"))
        if user.get("tokenFile"):
            token = self._token_from_file()
            return replace(identity, authorization=self._bearer(token), renew_at=time.time() + _TOKEN_FILE_LIFE)
        if user.get("token"):
            return replace(identity, authorization=self._bearer(user["token"]))
        if user.get("username") and user.get("password"):
            login = base64.b64encode(f"{user['username']}:{user['password']}".encode()).decode()
            return replace(identity, authorization=f"Basic {login}")
        if self._oidc:
            token = self._oidc.token()
            # With a clock that is far ahead, even a new token looks old. It is not renewed for each request.
            renew_at = max(self._oidc.renew_at, time.time() + _RENEW_EARLY / 2)
            return replace(identity, authorization=self._bearer(token), renew_at=renew_at)
        if user.get("auth-provider"):
            return replace(identity, authorization=self._bearer(official.provider_token(user, self._cluster)))
        if user.get("exec") and not identity.cert:
            return self._from_helper(user["exec"])
        return identity

    def _token_from_file(self) -> str:
        """As for kubectl, a `token` beside it stands in while the file is missing or empty."""
        spare = str(self._user.get("token") or "")
        try:
            return read_file(self._user["tokenFile"], "The token file").strip() or spare
        except CredentialError:
            if not spare:
                raise
            return spare

    def _bearer(self, token: object) -> str:
        text = re.sub(r"(?i)^bearer\s+", "", str(token).strip())
        self._redactor.hide(text)
        if not re.fullmatch(r"[!-~]+", text):
            raise CredentialError("The token is empty, or holds spaces, line breaks or other stray characters.")
        return f"Bearer {text}"

    def _from_helper(self, helper: dict[str, Any]) -> Identity:
        output = self._run_helper(helper)
        try:
            status = json.loads(output)["status"]
            token, cert, key = (status.get(name) for name in ("token", "clientCertificateData", "clientKeyData"))
            expiry = status.get("expirationTimestamp")
            expires = _timestamp(expiry) if expiry else float("inf")
        except (ValueError, KeyError, TypeError, AttributeError):
            raise CredentialError(f"The credential helper {helper['command']} printed no ExecCredential.") from None
        if not token and not cert:
            raise CredentialError(f"The credential helper {helper['command']} gave neither a token nor a certificate.")
        renew_at = expires - min(_RENEW_EARLY, (expires - time.time()) / 2)
        return Identity(self._bearer(token) if token else None, cert, key, renew_at)

    def _run_helper(self, helper: dict[str, Any]) -> str:
        command = dig(helper, "command")
        if not command:
            raise CredentialError("The kubeconfig's `exec` entry has no command.")
        variables = {str(entry["name"]): str(entry.get("value", "")) for entry in helper.get("env") or []}
        for name, value in variables.items():
            if re.search("SECRET|TOKEN|PASSWORD|KEY", name.upper()):
                self._redactor.hide(value)
        try:
            done = subprocess.run(
                [command, *map(str, helper.get("args") or [])],
                env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": json.dumps(self._exec_info(helper))},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=EXEC_TIMEOUT,
                check=False,
            )
        except OSError as error:
            hint = helper.get("installHint") or "Install it where the task runs."
            raise CredentialError(f"The credential helper {command} cannot be run: {error.strerror}. {hint}") from None
        except subprocess.TimeoutExpired:
            raise CredentialError(f"The credential helper {command} gave no answer in {EXEC_TIMEOUT} s.") from None
        if done.returncode:
            raise CredentialError(
                f"The credential helper {command} exited with {done.returncode}: {done.stderr.strip()[-2000:]}"
            )
        return done.stdout

    def _exec_info(self, helper: dict[str, Any]) -> dict[str, Any]:
        spec: dict[str, Any] = {"interactive": False}
        if helper.get("provideClusterInfo"):
            shared = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")
            spec["cluster"] = {name: self._cluster[name] for name in shared if name in self._cluster}
            ca = read_pem(self._cluster, "certificate-authority")
            if ca:
                spec["cluster"]["certificate-authority-data"] = base64.b64encode(ca.encode()).decode()
            for extension in self._cluster.get("extensions") or []:
                if extension.get("name") == "client.authentication.k8s.io/exec":
                    spec["cluster"]["config"] = extension.get("extension")
        return {"apiVersion": helper.get("apiVersion"), "kind": "ExecCredential", "spec": spec}


def _timestamp(text: str) -> float:
    return datetime.strptime(re.sub(r"\.\d+", "", text), "%Y-%m-%dT%H:%M:%S%z").timestamp()
