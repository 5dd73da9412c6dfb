"""Independent requests, side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from .wire import PARALLEL_REQUESTS

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Each worker needs a connection, and its handshake costs as much as several requests.
_FEW_ITEMS = 12
_WORKERS_FOR_FEW = 3


def in_parallel(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """After a failure nothing more is started, what is under way finishes, and the first error is raised."""
    listed = list(items)
    if len(listed) < 2:
        return [work(item) for item in listed]
    errors: list[BaseException] = []

    def unless_failed(item: Item) -> Any:
        if errors:
            return None
        try:
            return work(item)
        except BaseException as error:
            errors.append(error)
            return None

    workers = PARALLEL_REQUESTS if len(listed) > _FEW_ITEMS else _WORKERS_FOR_FEW
    with ThreadPoolExecutor(workers) as pool:
        outcomes = list(pool.map(unless_failed, listed))
    if errors:
        raise errors[0]
    return outcomes
