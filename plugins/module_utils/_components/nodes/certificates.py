"""The control plane's certificates: their names, and their end."""

from __future__ import annotations

import posixpath

from ..._checks import Check
from ..._etcd.certificates import load_certificates
from ..._formats.merge import clone, section
from ..._formats.values import some
from ..._installed.kubeadm import Document
from ..._node import layout
from ..._node.kubeadm import STAGE
from ..._node.steps import IssueCertificate, RenewCertificates
from ..._records import record
from ..kubeadm.certificate_names import CERTIFICATES, Certificate, added_names
from ..kubeadm.served import names_in
from .change import Change
from .host import API_SERVER, ETCD
from .subject import Subject

_DAY = 24 * 60 * 60
# No program on the node reads the others, such as admin.conf.
_READERS = {
    **dict.fromkeys(("etcd-server", "etcd-peer"), ETCD),
    **dict.fromkeys(("apiserver", "apiserver-etcd-client", "apiserver-kubelet-client"), API_SERVER),
    "front-proxy-client": API_SERVER,
    "controller-manager.conf": "kube-controller-manager",
    "scheduler.conf": "kube-scheduler",
}


@record
class Renewal:
    readers: frozenset[str] = frozenset()
    has_expired: bool = False


def _file_of(name: str) -> str:
    """In the folder of the certificates, and without an ending."""
    return name.replace("etcd-", "etcd/") if name.startswith("etcd-") else name


def renew(subject: Subject, change: Change, document: Document, is_upgrade: bool = False) -> Renewal:
    """An upgrade renews them all, as kubeadm's own does. Many clusters rely on that."""
    host, days = subject.host, subject.options.renew_within_days
    if days is None and not is_upgrade:
        return Renewal()
    configuration = subject.configuration(document)
    report = host.ask("expiry", configuration=configuration)

    def ends_soon(entry: Document) -> bool:
        return not entry["missing"] and entry["residualTime"] <= (days or 0) * _DAY

    present = [entry for entry in report["certificates"] if not entry["missing"]]
    due = [entry for entry in present if (is_upgrade or ends_soon(entry)) and not entry["externallyManaged"]]
    beyond = [entry for entry in present if entry["externallyManaged"]] + (report.get("certificateAuthorities") or [])
    for entry in filter(ends_soon, beyond):
        subject.plan.caution(
            Check.CANNOT_RENEW,
            f"{entry['name']} ends on {entry['expirationDate'][:10]}. It is a CA, or the key of its CA is not here.",
            "Replace it by hand.",
        )
    if not due:
        return Renewal()
    files = []
    for entry in due:
        name = entry["name"]
        own = [f"{host.certificates}/{_file_of(name)}.{kind}" for kind in ("key", "crt")]
        if name.endswith(".conf"):
            own = [f"{layout.KUBERNETES}/{name}"]
        files += own
        change.show(own[-1], f"# Ends on {entry['expirationDate'][:10]}.\n", "# Renewed.\n")
    names = [entry["name"] for entry in due]
    has_expired = any(entry["residualTime"] <= 0 for entry in due)
    change.steps.append(RenewCertificates(configuration, names, files, has_expired))
    if "admin.conf" in names:
        subject.plan.notes.append("Copies of admin.conf keep their old end, so fetch it anew.")
    return Renewal(frozenset(_READERS[name] for name in names if name in _READERS), has_expired)


def issue(subject: Subject, change: Change, document: Document) -> list[str]:
    """Adds the certificates whose names change, and gives the keys of their CAs."""
    host = subject.host
    served = [certificate for certificate in CERTIFICATES if certificate.program in host.pods]
    paths = {certificate: f"{host.certificates}/{_file_of(certificate.name)}.crt" for certificate in served}
    texts = host.ask("certificates", paths=list(paths.values()))
    authorities = []
    for certificate, path in paths.items():
        present = names_in(load_certificates(texts[path])[0]) if texts[path] else set()
        names = _wanted_names(subject, certificate, document, present)
        if present and names != present:
            staged = {**clone(document), "certificatesDir": STAGE}
            section(staged, *certificate.path[:-1])[certificate.path[-1]] = sorted(names)
            file = _file_of(certificate.name)
            change.steps.append(
                IssueCertificate(subject.configuration(staged), certificate.name, host.certificates, file)
            )
            change.show(path, _as_lines(present), _as_lines(names))
            authorities.append(posixpath.join(posixpath.dirname(path), "ca.key"))
    return authorities


def _as_lines(names: set[str]) -> str:
    return "".join(f"{name}\n" for name in sorted(names))


def _wanted_names(subject: Subject, certificate: Certificate, document: Document, present: set[str]) -> set[str]:
    stored = certificate.stored_names(document)
    # Kubeconfigs keep an endpoint after another is stored, so its name never counts as taken back.
    endpoint = certificate.stored_names({"controlPlaneEndpoint": document.get("controlPlaneEndpoint")})
    subject.record.note_names(certificate.name, stored - endpoint)
    unstored = added_names(present - stored, document, subject.host.name, subject.host.endpoint[0])
    dropped = unstored
    if subject.options.hand_edits == "keep":
        dropped = unstored & subject.record.names(certificate.name)
    if unstored - dropped:
        subject.plan.advise(
            Check.HAND_EDIT,
            f"The certificate {certificate.name} keeps {some(sorted(unstored - dropped), 12)}, which is not stored.",
            "Store it, or drop it with `node_rollout_hand_edits: remove`.",
        )
    return (present | stored) - dropped
