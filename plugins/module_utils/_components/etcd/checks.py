"""Whether members may go. Pure logic."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from ..._checks import Problem
from ..._formats.values import counted, some
from .membership import Member, Membership, quorum_of


def names(members: Sequence[Member]) -> str:
    return some(member.label for member in members)


def orphans(members: Sequence[Member], keep: Collection[str]) -> list[Member]:
    """A member that is joining is none: kubeadm adds it before its Node is marked as control plane."""
    return [member for member in members if member.name not in keep and not member.is_joining]


def last_member(members: Sequence[Member], leaving: Sequence[Member]) -> Iterator[Problem]:
    if all(member.is_learner or member in leaving for member in members):
        yield Problem(
            f"Without {names(leaving)} etcd would have no voting member, and the cluster's data would be lost.",
            "Add another member first.",
        )


def quorum_now(membership: Membership) -> Iterator[Problem]:
    if not membership.has_quorum:
        yield Problem(
            "etcd has no quorum now, so it cannot agree on any change, not even on removing a dead member.",
            "Start the members that are down, or restore etcd from a snapshot.",
        )


def quorum_after(members: Sequence[Member], leaving: Sequence[Member]) -> Iterator[Problem]:
    staying = [member for member in members if member not in leaving]
    voters = [member for member in staying if not member.is_learner]
    ailing = [member for member in voters if not member.is_healthy]
    joining = [member for member in staying if member.is_joining]
    if not voters or all(member.is_learner for member in leaving):
        return
    if len(voters) - len(ailing) < quorum_of(len(voters)):
        yield Problem(
            f"Without {names(leaving)} etcd would have {counted(len(voters), 'voter')}, of which "
            f"{quorum_of(len(voters))} must be healthy, and only {len(voters) - len(ailing)} would be. "
            + " ".join(f"{member.label}: {member.complaint}" for member in ailing),
            f"First repair or remove {names(ailing)}.",
        )
    elif joining and any(member.is_healthy and not member.is_learner for member in leaving):
        yield Problem(
            f"The etcd member {names(joining)} is still joining, so a healthy voter must not leave now.",
            "Wait until it votes, or remove it by its `id`.",
        )


def healthy_member(leaving: Sequence[Member], connected: Collection[int]) -> Iterator[Problem]:
    alive = [member for member in leaving if member.is_healthy or member.id in connected]
    if alive:
        yield Problem(
            f"Pruning would remove {names(alive)}, which still takes part in etcd.",
            "If it should stay, list it in `keep`. If it should go, remove it with `state: absent`.",
        )
