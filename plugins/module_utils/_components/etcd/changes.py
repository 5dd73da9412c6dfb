"""The two writes to etcd. Each is confirmed by reading, so that a lost reply is not taken for a failure."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import field

from ..._engine.steps import Operation, Preview
from ..._errors import ClusterError, PostbootError, Unreachable
from ..._etcd.gateway import Connection, EtcdError, Gateway
from ..._formats import goyaml
from ..._records import record

_PAUSE = 0.25
# etcd refuses to shrink until its members have been connected for five seconds.
_SETTLING_TIME = 8
_UNSETTLED = "unhealthy cluster"
_REFUSALS = (_UNSETTLED, "not enough started members", "not leader", "bad leader transferee", "permission denied")


@record
class RemoveMember(Operation):
    id: int
    name: str
    label: str
    peer_urls: tuple[str, ...]
    timeout: float
    # Of the members that stay.
    gateways: Sequence[Gateway] = field(compare=False, repr=False)

    def preview(self) -> Preview:
        entry = {"id": f"{self.id:x}", "name": self.name, "peer_urls": list(self.peer_urls)}
        return Preview("delete", "EtcdMember", self.label, goyaml.dump(entry))

    def run(self) -> None:
        def is_gone(connection: Connection) -> bool:
            return all(int(entry["ID"]) != self.id for entry in connection.members())

        what = f"remove the etcd member {self.label}"
        _change(what, self.gateways[0], lambda etcd: etcd.remove(self.id), self.gateways, is_gone, self.timeout)

    def undo(self) -> None:
        raise ClusterError(f"etcd never takes the removed member {self.label} back. Reset its node, and join it again.")


@record
class Voter:
    id: int
    label: str
    gateway: Gateway = field(compare=False, repr=False)


@record
class MoveLeadership(Operation):
    leader: Voter
    successor: Voter
    timeout: float

    def preview(self) -> Preview:
        before = f"leader: {self.leader.label}\n"
        return Preview("update", "EtcdLeader", "leader", before, f"leader: {self.successor.label}\n")

    def run(self) -> None:
        successor = self.successor

        def leads(connection: Connection) -> bool:
            return int(connection.status().get("leader", 0)) == successor.id

        def transfer(connection: Connection) -> None:
            connection.transfer_leadership(successor.id)

        what = f"make {successor.label} etcd's leader"
        _change(what, self.leader.gateway, transfer, [successor.gateway], leads, self.timeout)

    def undo(self) -> None:
        MoveLeadership(self.successor, self.leader, self.timeout).run()


def _change(
    what: str,
    gateway: Gateway,
    write: Callable[[Connection], None],
    witnesses: Sequence[Gateway],
    is_done: Callable[[Connection], bool],
    timeout: float,
) -> None:
    """Raises Unreachable only where the outcome is unknown."""
    failure = _send(what, gateway, write)
    deadline = time.monotonic() + timeout
    while failure and not any(_holds(witness, is_done) for witness in witnesses):
        if any(refusal in str(failure) for refusal in _REFUSALS):
            raise ClusterError(f"Cannot {what}. {failure} Look at the members with etcd_info, and run again.")
        if time.monotonic() > deadline:
            raise Unreachable(f"The request to {what} got no clear answer. {failure}")
        time.sleep(_PAUSE)


def _send(what: str, gateway: Gateway, write: Callable[[Connection], None]) -> PostbootError | None:
    deadline = time.monotonic() + _SETTLING_TIME
    while True:
        is_sent = False
        try:
            with gateway.open() as connection:
                is_sent = True
                write(connection)
        except PostbootError as error:
            if not is_sent:
                raise ClusterError(f"Cannot {what}. {error} Run again when it answers.") from None
            if not (isinstance(error, EtcdError) and _UNSETTLED in str(error)) or time.monotonic() > deadline:
                return error
            time.sleep(2 * _PAUSE)
        else:
            return None


def _holds(gateway: Gateway, is_done: Callable[[Connection], bool]) -> bool:
    try:
        with gateway.open() as connection:
            return is_done(connection)
    except PostbootError:
        return False
