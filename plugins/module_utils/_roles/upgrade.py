"""The steps of the role upgrade, in their order. The first works out the options of the others."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._components import rbac
from .._components.eks.modules import COREDNS, KUBE_PROXY
from .._components.kubeadm import planner as kubeadm
from .._components.kubelet import planner as kubelet
from .._components.upgrade import planner as checks
from .._formats.merge import dig
from .._module import Module
from .table import Call, Calls, Role, Step

_VARIABLES = ("kubernetes_version", "phase", "skip", "image_repository", "coredns_version", "kubeadm", "eks")


def _following(name: str, module_name: str, module: Module[Any], way_out: str = "") -> Step:
    def derived(earlier: Calls) -> Iterator[Call]:
        options = dig(earlier["checks"][0].result, "steps", name)
        if options is not None:
            yield Call(options)

    return Step(name, name, module_name, module, derived=derived, way_out=way_out)


STEPS = (
    Step("checks", "checks", "", checks.MODULE, declared=lambda given: [{name: given[name] for name in _VARIABLES}]),
    _following("kubeadm", "kubeadm_config", kubeadm.MODULE),
    _following("addon_records", "kubeadm_config", kubeadm.MODULE),
    _following("kubelet", "kubelet_config", kubelet.MODULE),
    _following("rbac", "cluster_rbac", rbac.MODULE),
    _following("kube_proxy", "kube_proxy_state", KUBE_PROXY, checks.way_out("kube_proxy")),
    _following("coredns", "coredns", COREDNS, checks.way_out("coredns")),
)
UPGRADE = Role("upgrade", STEPS, lambda step: "The variables upgrade_*")
