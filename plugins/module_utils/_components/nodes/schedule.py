"""Puts the nodes of each cluster in order. It sees only what each node's check has reported."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..._formats.values import some
from ..._records import record
from . import health

# In their order. Ansible runs the waves of a round one after the other, but in an order of its own.
Round = Literal["first_control_plane", "control_planes", "their_kubelets", "first_worker", "workers"]


@record
class Needs:
    """What the check of one node found."""

    node: str
    # The same for all nodes of a cluster, by whichever address it is reached.
    cluster: str
    is_control_plane: bool
    control_plane_turn: bool = False
    kubelet_turn: bool = False
    workers_at_once: int = 1
    target: str | None = None
    proxy_mode: str | None = None
    unhealthy: dict[str, str] = field(default_factory=dict)
    api_servers_behind: list[str] = field(default_factory=list)
    # Why the API server could not be asked.
    outage: str | None = None


@dataclass
class Place:
    """A host's place in the run. Hosts of one wave go side by side."""

    # The hosts of its cluster.
    peers: list[str] = field(default_factory=list)
    refusal: str = ""
    # The one host that does what concerns the whole cluster.
    is_lead: bool = False
    # The host's wave, for each round that it takes part in.
    waves: dict[Round, int] = field(default_factory=dict)


def schedule(checked: Mapping[str, Needs], failed: Mapping[str, set[str]]) -> dict[str, Place]:
    """`failed` has the hosts whose check failed, each with the clusters that it may belong to."""
    places = {}
    for cluster in dict.fromkeys(needs.cluster for needs in checked.values()):
        members = {host: needs for host, needs in checked.items() if needs.cluster == cluster}
        stopped = [host for host, clusters in failed.items() if cluster in clusters]
        refusals = [f"The check of {some(stopped)} failed."] if stopped else list(_refusals(members))
        own = {host: Place(list(members), " ".join(refusals)) for host in members}
        if not refusals:
            _order(members, own)
        places.update(own)
    return places


def _unhealthy(members: Mapping[str, Needs]) -> dict[str, str]:
    return {name: reason for needs in members.values() for name, reason in needs.unhealthy.items()}


def _refusals(members: Mapping[str, Needs]) -> Iterator[str]:
    everyone = list(members.values())
    names = Counter(needs.node for needs in everyone)
    for name in (name for name, count in names.items() if count > 1):
        yield f"{some(host for host in members if members[host].node == name)} are the same Node, {name}."
    for variable, values in {
        "node_rollout_version": {needs.target for needs in everyone},
        "node_rollout_proxy_mode": {needs.proxy_mode for needs in everyone},
    }.items():
        if len(values) > 1:
            yield f"The nodes of this cluster disagree on `{variable}`."
    changing = {needs.node for needs in everyone if needs.control_plane_turn}
    outages = [needs.outage for needs in everyone if needs.outage]
    if outages and not changing:
        yield f"{outages[0]} No node of this play has an expired certificate."
    outside = {node for needs in everyone for node in needs.api_servers_behind} - set(names)
    if outside:
        yield f"The control plane goes first, and {some(sorted(outside))} is not in this play."
    unhealthy = _unhealthy(members)
    # One that is down may be fixed by its own turn.
    if len(unhealthy) > 1 or unhealthy.keys() - changing:
        yield (
            f"The control plane is not healthy ({health.described(unhealthy)}). Fix that first. To go on anyway, set "
            "`ignore_checks: [unhealthy_control_plane]`."
        )


def _order(members: Mapping[str, Needs], places: Mapping[str, Place]) -> None:
    unhealthy = _unhealthy(members)
    hosts = sorted(members, key=lambda host: (members[host].node not in unhealthy, not members[host].is_control_plane))
    places[hosts[0]].is_lead = not any(needs.outage for needs in members.values())
    control_planes = [host for host in hosts if members[host].control_plane_turn]
    kubelets = [host for host in hosts if members[host].kubelet_turn and members[host].is_control_plane]
    workers = [host for host in hosts if members[host].kubelet_turn and not members[host].is_control_plane]
    rounds: dict[Round, list[str]] = {
        "first_control_plane": control_planes[:1],
        "control_planes": control_planes[1:],
        "their_kubelets": kubelets,
        # Alone, so that a setting which fails there reaches no other.
        "first_worker": workers[:1],
        "workers": workers[1:],
    }
    for name, due in rounds.items():
        at_once = min(needs.workers_at_once for needs in members.values()) if name == "workers" else 1
        for position, host in enumerate(due):
            places[host].waves[name] = position // at_once
