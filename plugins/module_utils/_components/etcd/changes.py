"""The two writes to etcd. Each is confirmed by reading, so that a lost reply is not taken for a failure."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from ..._errors import ClusterError, PostbootError, Unreachable
from ..._etcd.gateway import Connection, EtcdError, Gateway

_PAUSE = 0.25
# etcd refuses to shrink until its members have been connected for five seconds.
_SETTLING_TIME = 8
_UNSETTLED = "unhealthy cluster"
_REFUSALS = (_UNSETTLED, "not enough started members", "not leader", "bad leader transferee", "permission denied")


def remove_member(member: int, label: str, staying: Sequence[Gateway], timeout: float) -> None:
    def is_gone(connection: Connection) -> bool:
        return all(int(entry["ID"]) != member for entry in connection.members())

    _change(f"remove the etcd member {label}", staying[0], lambda etcd: etcd.remove(member), staying, is_gone, timeout)


def move_leadership(leader: Gateway, member: int, label: str, successor: Gateway, timeout: float) -> None:
    def leads(connection: Connection) -> bool:
        return int(connection.status().get("leader", 0)) == member

    what = f"make {label} etcd's leader"
    _change(what, leader, lambda etcd: etcd.transfer_leadership(member), [successor], leads, timeout)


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
