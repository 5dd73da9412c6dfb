"""Whose object is this?"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Literal

from .._checks import Problem
from .._formats.merge import dig
from .._formats.values import some
from .._kube.objects import Object, annotations_of, labels_of
from .._records import record
from .fields import APPLIED_DIGEST, entries_of
from .marks import PART_OF
from .plan import Plan

# By the names of an add-on's objects.
_MODULES_FOR_EKS = {
    **dict.fromkeys(("aws-node", "amazon-vpc-cni", "eniconfigs.crd.k8s.amazonaws.com"), "aws_node_cni"),
    **dict.fromkeys(("kube-proxy", "kube-proxy-config", "eks:kube-proxy"), "kube_proxy_state"),
    **dict.fromkeys(("coredns", "kube-dns", "system:coredns"), "coredns"),
}


@record
class Owner:
    tool: Literal["helm", "eks", "operator", "applyset"]
    description: str
    remedy: str


def foreign_owner(obj: Object | None, our_applysets: Collection[str] = ()) -> Owner | None:
    """The label `managed-by: Helm` alone is no sign: manifests that were rendered from a chart carry it too."""
    annotations = annotations_of(obj)
    if "meta.helm.sh/release-name" in annotations:
        release = f"{annotations.get('meta.helm.sh/release-namespace', '')}/{annotations['meta.helm.sh/release-name']}"
        return Owner("helm", f"the Helm release {release.lstrip('/')}", "Change it with `helm upgrade`.")
    if any(entry.get("manager") == "eks" for entry in entries_of(obj)):
        return Owner("eks", "an EKS managed add-on", _eks_remedy(dig(obj, "metadata", "name")))
    for owner in dig(obj, "metadata", "ownerReferences") or []:
        if owner.get("controller"):
            name = f"{owner['kind']}/{owner['name']}"
            return Owner("operator", f"the operator that manages {name}", f"Change {name} instead.")
    applyset = labels_of(obj).get(PART_OF)
    if applyset and applyset not in our_applysets:
        by = "another task of this collection" if APPLIED_DIGEST in annotations else "another tool"
        remedy = f"Change it there, or release it by removing its label {PART_OF}."
        return Owner("applyset", f"the ApplySet {applyset}, which {by} applies", remedy)
    return None


def _eks_remedy(name: str) -> str:
    if name in _MODULES_FOR_EKS:
        return f"Change it with `managed_by: eks` and `eks: {{cluster: NAME}}`, options of {_MODULES_FOR_EKS[name]}."
    return (
        "Set this in the add-on's configuration (`configurationValues`), or stop EKS from managing it with "
        "`aws eks delete-addon --preserve`."
    )


def ownership_conflicts(plan: Plan) -> Iterator[Problem]:
    owned: dict[Owner, dict[str, None]] = {}
    for write in plan.writes:
        owner = foreign_owner(write.before, plan.applysets)
        if owner and write.after is None and labels_of(write.before).get(PART_OF) in plan.applysets:
            owner = replace(owner, remedy=f"To leave an object to that owner, remove its label {PART_OF}.")
        if owner:
            owned.setdefault(owner, {})[str(write.ref)] = None
    for owner, names in owned.items():
        yield Problem(f"{some(names)} belong{'s' if len(names) == 1 else ''} to {owner.description}.", owner.remedy)
