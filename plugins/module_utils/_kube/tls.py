"""TLS contexts from PEM text."""

from __future__ import annotations

import ssl
import tempfile

from .._errors import CredentialError
from .._records import secret_record

# ssl.VERIFY_X509_PARTIAL_CHAIN, which has that name from Python 3.10.
_PARTIAL_CHAIN = 0x80000


@secret_record
class Trust:
    """How a server is verified, and the certificate that we show it."""

    ca: str | None
    cert: str | None = None
    key: str | None = None
    verify: bool = True
    server_name: str | None = None


def client_context(ca: str | None, cert: str | None, key: str | None, verify: bool = True) -> ssl.SSLContext:
    """Without `ca`, the system's authorities are trusted."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    # As in Go, a CA that is given is trusted even if it is an intermediate one.
    context.verify_flags |= _PARTIAL_CHAIN
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif ca:
        try:
            context.load_verify_locations(cadata=ca.encode("ascii", "ignore").decode())
        except (ssl.SSLError, ValueError):
            raise CredentialError("The CA certificate is not a PEM certificate.") from None
    else:
        context.load_default_certs()
    if bool(cert) != bool(key):
        raise CredentialError("A client certificate and its key must be given together.")
    if cert and key:
        _load_identity(context, cert, key)
    return context


def _load_identity(context: ssl.SSLContext, cert: str, key: str) -> None:
    # OpenSSL loads a key only from a path. These files have no name, so even a killed process leaves nothing behind.
    with tempfile.TemporaryFile() as cert_file, tempfile.TemporaryFile() as key_file:
        for file, pem in ((cert_file, cert), (key_file, key)):
            file.write(pem.encode())
            file.seek(0)
        try:
            context.load_cert_chain(f"/dev/fd/{cert_file.fileno()}", f"/dev/fd/{key_file.fileno()}", password=b"")
        except ssl.SSLError:
            raise CredentialError(
                "The client certificate and key cannot be loaded: they must be PEM, unencrypted, and belong together."
            ) from None
