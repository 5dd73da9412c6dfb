"""Calls to one etcd member. The gateway spells 64-bit numbers as text, and leaves out zero values."""

from __future__ import annotations

import base64
import http.client
import io
import json
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from .._errors import CredentialError, PostbootError, Unreachable
from .._records import record
from .certificates import is_only_for_servers

if TYPE_CHECKING:
    from urllib3.util.ssltransport import SSLTransport

Answer = dict[str, Any]
_ACTIVE_PEER = re.compile(r'^etcd_network_active_peers\{.*Remote="([0-9a-f]+)".*\} 1$', re.MULTILINE)
_NEEDS_A_USER = re.compile(r"CommonName of client sending|etcdserver: (permission denied|user name )")


class EtcdError(PostbootError):
    """etcd answered with an error."""


class _Stream(io.RawIOBase):
    """A TLS session in the shape that http.client wants, whether a socket or a port-forward carries it."""

    def __init__(self, tls: SSLTransport) -> None:
        self._tls = tls

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> Any:
        return self._tls.recv_into(buffer)

    def sendall(self, data: bytes) -> None:
        self._tls.sendall(data)

    def makefile(self, mode: str) -> io.BufferedReader[Any]:
        return io.BufferedReader(_Stream(self._tls))


class Connection:
    def __init__(self, label: str, host: str, tls: SSLTransport) -> None:
        self._label = label
        self._tls = tls
        self._http = http.client.HTTPConnection(host, 2379)
        self._http.auto_open = False
        self._http.sock = _Stream(tls)

    def status(self) -> Answer:
        """Also a learner, and a member without a leader, answer this. Alarms are among its `errors`."""
        return self._call("maintenance/status", {})

    def members(self) -> list[Answer]:
        return list(self._call("cluster/member/list", {}).get("members") or [])

    def agreed_revision(self) -> int:
        """A linearizable read, which succeeds only while a quorum works."""
        answer = self._call("kv/range", {"key": base64.b64encode(b"health").decode(), "count_only": True})
        return int(answer["header"].get("revision", 0))

    def active_peers(self) -> frozenset[int]:
        """The members that this one exchanges Raft messages with."""
        _, metrics = self._request("GET", "/metrics", None)
        return frozenset(int(peer, 16) for peer in _ACTIVE_PEER.findall(metrics))

    def remove(self, member: int) -> None:
        self._call("cluster/member/remove", {"ID": str(member)})

    def transfer_leadership(self, member: int) -> None:
        """Only the leader takes this."""
        self._call("maintenance/transfer-leadership", {"targetID": str(member)})

    def _request(self, method: str, path: str, body: bytes | None) -> tuple[int, str]:
        self._http.request(method, path, body, {"Content-Type": "application/json"})
        response = self._http.getresponse()
        return response.status, response.read().decode(errors="replace")

    def _call(self, path: str, body: Answer) -> Answer:
        status, text = self._request("POST", f"/v3/{path}", json.dumps(body).encode())
        if status != 200:
            self._explain_closed_gateway(status, text)
        try:
            answer = dict(json.loads(text))
        except (ValueError, TypeError):
            raise EtcdError(
                f"{self._label} answered HTTP {status}, and not as etcd's JSON gateway does: {text.strip()[:120]!r}. "
                "It must be the client port of etcd 3.4 or later, with `enable-grpc-gateway` on."
            ) from None
        if status != 200:
            raise EtcdError(f"{self._label} says: {answer.get('message') or answer.get('error') or status}.")
        return answer

    def _explain_closed_gateway(self, status: int, text: str) -> None:
        """Two setups of a healthy etcd keep us out of its JSON gateway, while etcdctl gets in."""
        if _NEEDS_A_USER.search(text):
            raise EtcdError(
                f"{self._label} has authentication on (`etcdctl auth enable`), and its JSON gateway then takes no "
                "certificate as a user's login. This collection cannot manage such an etcd: use etcdctl."
            )
        served: Any = self._tls.getpeercert(True)
        if status == 503 and "etcdserver:" not in text and is_only_for_servers(served):
            raise EtcdError(
                f"The certificate of {self._label} is only for servers, but etcd's JSON gateway also signs in to etcd "
                "with it. Issue it again for both `server auth` and `client auth`, as kubeadm does, and restart etcd."
            )


@record
class Gateway:
    """The way to one member."""

    label: str
    host: str
    dial: Callable[[], AbstractContextManager[Any]]
    context: ssl.SSLContext
    # One of the two: the member's address, or the node whose etcd pod the way leads through.
    url: str | None = None
    node: str | None = None

    @contextmanager
    def open(self) -> Iterator[Connection]:
        from urllib3.util.ssltransport import SSLTransport

        tls = None
        try:
            with self.dial() as carrier:
                tls = SSLTransport(carrier, self.context, self.host)
                yield Connection(self.label, self.host, tls)
        except ssl.SSLCertVerificationError as error:
            raise CredentialError(
                f"The certificate of {self.label} is not trusted: {error.verify_message.rstrip('.')}. "
                "Check the address, and give etcd's own CA, which is not the cluster's."
            ) from None
        except (OSError, http.client.HTTPException) as error:
            if isinstance(error, ssl.SSLError) and re.search("CERTIFICATE|UNKNOWN_CA|DECRYPT_ERROR", str(error)):
                raise CredentialError(
                    f"{self.label} rejected the client certificate ({error.reason}). "
                    "etcd's CA must have signed it for `client auth`, and the clocks must agree."
                ) from None
            # With TLS 1.3 the rejection comes after the handshake, and the reset can overtake it.
            hint = " It may have rejected the client certificate." if tls and isinstance(error, ConnectionError) else ""
            cause = getattr(error, "strerror", None) or error
            raise Unreachable(f"{self.label} does not answer: {cause}.{hint}") from None
