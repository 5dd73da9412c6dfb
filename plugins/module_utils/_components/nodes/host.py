"""One machine of the play, as it describes itself."""

from __future__ import annotations

import posixpath
import re
from functools import cached_property
from typing import Any, Protocol

from ..._errors import ClusterError
from ..._etcd.certificates import load_certificates
from ..._formats import goyaml
from ..._formats.images import parse_image
from ..._formats.merge import dig
from ..._formats.versions import Version, find_version, parse_version
from ..._node import layout
from ..._node.requests import Question
from ..._node.survey import Survey
from ..._records import secret_record
from ..kubeadm.mirror_pods import StaticPod, api_endpoint_of
from . import manifests

API_SERVER, ETCD = "kube-apiserver", "etcd"
# In the order in which they restart.
PROGRAMS = (ETCD, API_SERVER, "kube-controller-manager", "kube-scheduler")


class Ask(Protocol):
    """Puts a question to the machine. Planning cannot give it an order."""

    def __call__(self, request: Question, /, **arguments: Any) -> Any: ...


@secret_record
class Host:
    ask: Ask
    survey: Survey

    @cached_property
    def name(self) -> str:
        """Of its Node. The host name may be another."""
        certificates = load_certificates(self.survey.kubelet_certificate) if self.survey.kubelet_certificate else []
        found = re.search(r"CN=system:node:([^,]+)", certificates[0].subject.rfc4514_string()) if certificates else None
        if found is None:
            raise ClusterError(f"{layout.KUBELET_KUBECONFIG} has no certificate of a node. Has this host joined?")
        return found[1]

    def trusts(self, authorities: str | None) -> bool:
        theirs = load_certificates(authorities) if authorities else []
        return any(own in theirs for own in load_certificates(self.survey.authority))

    @cached_property
    def pods(self) -> dict[str, StaticPod]:
        texts = {program: self.manifest(program) for program in PROGRAMS}
        return {program: manifests.load(program, text) for program, text in texts.items() if text}

    def manifest(self, program: str) -> str:
        return self.survey.texts.get(layout.manifest_of(program), "")

    @property
    def is_control_plane(self) -> bool:
        return API_SERVER in self.pods

    @property
    def kubeadm(self) -> Version:
        return parse_version(self.survey.versions["kubeadm"], "The version of kubeadm")

    def installed(self, program: str) -> Version | None:
        return find_version(self.survey.versions[program])

    @property
    def control_plane_version(self) -> Version:
        image = parse_image(self.pods[API_SERVER].container["image"])
        if image.version is None:
            raise ClusterError(f"The image {image} does not tell its version, so kubeadm cannot write this manifest.")
        return image.version

    @property
    def endpoint(self) -> tuple[str, int]:
        found = api_endpoint_of(self.pods[API_SERVER])
        if found is None:
            raise ClusterError(f"{layout.manifest_of(API_SERVER)} does not tell the node's address.")
        return found

    @property
    def certificates(self) -> str:
        return posixpath.dirname(self.pods[API_SERVER].flag("kubelet-client-certificate")) or f"{layout.KUBERNETES}/pki"

    def kubelet_flag(self, name: str) -> str | None:
        words = [part for word in self.survey.kubelet_command for part in word.split("=", 1)]
        return next((value for flag, value in zip(words, [*words[1:], ""]) if flag == f"--{name}"), None)

    def document(self, path: str) -> dict[str, Any]:
        text = self.survey.texts.get(path)
        return goyaml.load_mapping(text, path) if text else {}

    @property
    def runtime_socket(self) -> str | None:
        documents = map(self.document, (layout.KUBELET_INSTANCE_CONFIG, layout.KUBELET_CONFIG))
        configured = (dig(document, "containerRuntimeEndpoint") for document in documents)
        return self.kubelet_flag("container-runtime-endpoint") or next(filter(None, configured), None)
