"""The steps of the role post_bootstrap, in their order."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from .._components import addon, rbac
from .._components.eks.modules import AWS_NODE, COREDNS, KUBE_PROXY
from .._components.kubeadm import planner as kubeadm
from .._components.kubelet import planner as kubelet
from .._components.network import module as network
from .._formats.merge import dig
from .._module import Module
from .disagreements import disagreements
from .table import Call, Calls, Role, Step, Variables


def _part(name: str, module_name: str, module: Module[Any], **more: Any) -> Step:
    def declared(variables: Variables) -> Sequence[Any]:
        return [] if variables[name] is None else [variables[name]]

    return replace(Step(name, name, module_name, module, name, declared), **more)


def _kube_proxy(goes: bool) -> Callable[[Variables], Sequence[Any]]:
    def declared(variables: Variables) -> Sequence[Any]:
        given = variables["kube_proxy"]
        return [given] if given is not None and (dig(given, "state") == "absent") == goes else []

    return declared


def _deferred_addons(earlier: Calls) -> Iterator[Call]:
    return (call for call in earlier.get("addons", ()) if dig(call.result, "deferred"))


_ADDONS_STEP = _part("addons", "addon", addon.MODULE, declared=lambda variables: variables["addons"] or [])
_KUBE_PROXY_STEP = _part("kube_proxy", "kube_proxy_state", KUBE_PROXY, declared=_kube_proxy(goes=False))

STEPS = (
    _part("kubeadm", "kubeadm_config", kubeadm.MODULE),
    _part("kubelet", "kubelet_config", kubelet.MODULE),
    _part("rbac", "cluster_rbac", rbac.MODULE),
    # Add-ons and most network plugins reach the API server through it.
    _KUBE_PROXY_STEP,
    _ADDONS_STEP,
    _part("aws_node", "aws_node_cni", AWS_NODE),
    _part("network_plugin", "network_plugin", network.MODULE),
    replace(_KUBE_PROXY_STEP, name="kube_proxy_removal", title="kube_proxy removal", declared=_kube_proxy(goes=True)),
    _part("coredns", "coredns", COREDNS),
    Step("late_addons", "addons after the network", "addon", addon.MODULE, "addons", derived=_deferred_addons),
)
POST_BOOTSTRAP = Role("post_bootstrap", STEPS, lambda step: f"post_bootstrap_{step.part}", disagreements)
