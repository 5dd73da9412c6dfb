"""Who the members are and how they fare, from what each of them said. Pure logic."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._etcd.gateway import Answer, Gateway
from ..._records import record

_ALARM = re.compile(r"memberID:(\d+)\s+alarm:(\w+)")


@dataclass
class Report:
    """What came back through one gateway."""

    gateway: Gateway
    status: Answer = field(default_factory=dict)
    members: list[Answer] | None = None
    revision: int | None = None
    errors: list[str] = field(default_factory=list)
    # Another member gave its address. It then says nothing on which cluster the task means.
    is_referred: bool = False

    @property
    def member_id(self) -> int:
        return int(self.status.get("header", {}).get("member_id", 0))

    @property
    def cluster_id(self) -> int:
        return int(self.status.get("header", {}).get("cluster_id", 0))

    @property
    def leader(self) -> int:
        return int(self.status.get("leader", 0))

    @property
    def member_ids(self) -> set[int]:
        return {int(entry["ID"]) for entry in self.members or []}


@record
class Member:
    id: int
    # Empty until the member has started once.
    name: str
    peer_urls: tuple[str, ...] = ()
    client_urls: tuple[str, ...] = ()
    is_learner: bool = False
    alarms: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    report: Report | None = field(default=None, compare=False)

    @property
    def is_healthy(self) -> bool:
        return not self.errors and not self.alarms

    @property
    def is_joining(self) -> bool:
        return self.is_learner or not self.name

    @property
    def label(self) -> str:
        return self.name or f"{self.id:x}"

    @property
    def complaint(self) -> str:
        return " ".join([*(f"It raises the alarm {alarm}." for alarm in self.alarms), *self.errors])


@record
class Membership:
    cluster_id: int
    members: tuple[Member, ...]
    leader_id: int
    # A linearizable read succeeded, so etcd can agree on a change.
    has_quorum: bool
    # Answers that belong to no member of this cluster.
    strangers: tuple[str, ...] = ()
    # As many gateways lead to another etcd cluster as to this one.
    is_ambiguous: bool = False

    @property
    def leader(self) -> Member | None:
        return next((member for member in self.members if member.id == self.leader_id), None)

    @property
    def is_healthy(self) -> bool:
        return self.has_quorum and not self.strangers and all(member.is_healthy for member in self.members)


def quorum_of(voters: int) -> int:
    return voters // 2 + 1


def judge(reports: Sequence[Report]) -> Membership:
    """At least one report must hold a member list. The leader of the cluster that most answers name is believed."""
    voters = {(r.cluster_id, r.member_id) for r in reports if r.status and not r.is_referred}
    votes = Counter(cluster for cluster, _ in voters)
    reference = max(
        (report for report in reports if report.members is not None),
        key=lambda r: (votes[r.cluster_id], r.revision is not None, r.leader == r.member_id),
    )
    ours = {r.member_id: r for r in reports if r.status and r.cluster_id == reference.cluster_id}
    alarms = {match for r in ours.values() for text in r.status.get("errors") or [] for match in _ALARM.findall(text)}
    members = []
    for entry in reference.members or []:
        number, name = int(entry["ID"]), entry.get("name", "")
        report = ours.get(number)
        members.append(
            Member(
                number,
                name,
                tuple(entry.get("peerURLs") or ()),
                tuple(entry.get("clientURLs") or ()),
                bool(entry.get("isLearner")),
                tuple(sorted(alarm for owner, alarm in alarms if int(owner) == number)),
                tuple(_errors(report, reference) if report else _silence(entry, reports, reference)),
                report,
            )
        )
    # An alarm outlives the removal of its member, and goes on blocking writes.
    strangers = [
        f"The alarm {alarm} of the former member {int(owner):x} is still raised."
        for owner, alarm in sorted(alarms)
        if int(owner) not in reference.member_ids
    ]
    strangers += [_stranger(r, reference) for r in reports if r.status and r.cluster_id != reference.cluster_id]
    return Membership(
        reference.cluster_id,
        tuple(sorted(members, key=lambda member: (not member.name, member.name, member.id))),
        reference.leader,
        reference.revision is not None,
        tuple(strangers),
        any(count >= votes[reference.cluster_id] for other, count in votes.items() if other != reference.cluster_id),
    )


def _errors(report: Report, reference: Report) -> Iterator[str]:
    yield from report.errors
    yield from (f"It reports: {text}." for text in report.status.get("errors") or [] if not _ALARM.search(text))
    if report.members is not None and report.member_ids != reference.member_ids:
        yield "Its list of members differs from the leader's."


def _silence(entry: Answer, reports: Sequence[Report], reference: Report) -> list[str]:
    if not entry.get("name"):
        return ["It was added, and has not started."]
    tried = [r for r in reports if r.gateway.node == entry["name"] or r.gateway.url in entry.get("clientURLs", ())]
    said = [text for report in tried for text in ([_stranger(report, reference)] if report.status else report.errors)]
    return said or ["No etcd pod or endpoint leads to it."]


def _stranger(report: Report, reference: Report) -> str:
    return (
        f"{report.gateway.label} answers as member {report.member_id:x} of cluster {report.cluster_id:x}; "
        f"the others form cluster {reference.cluster_id:x}."
    )


def describe(membership: Membership) -> dict[str, Any]:
    """As the modules return it."""
    voters = [member for member in membership.members if not member.is_learner]
    spare = sum(member.is_healthy for member in voters) - quorum_of(len(voters))
    return {
        "cluster_id": f"{membership.cluster_id:x}",
        "healthy": membership.is_healthy,
        "has_quorum": membership.has_quorum,
        "failures_tolerated": max(0, spare),
        "leader": membership.leader.label if membership.leader else None,
        "errors": list(membership.strangers),
        "members": [_describe_member(member, membership) for member in membership.members],
    }


def _describe_member(member: Member, membership: Membership) -> dict[str, Any]:
    status = member.report.status if member.report else {}
    return {
        "id": f"{member.id:x}",
        "name": member.name,
        "peer_urls": list(member.peer_urls),
        "client_urls": list(member.client_urls),
        "leader": member.id == membership.leader_id,
        "learner": member.is_learner,
        "healthy": member.is_healthy,
        "alarms": list(member.alarms),
        "errors": list(member.errors),
        "version": status.get("version"),
        "db_size": int(status.get("dbSize", 0)) if status else None,
        "db_size_in_use": int(status.get("dbSizeInUse", 0)) if status else None,
        "revision": int(status["header"].get("revision", 0)) if status else None,
    }
