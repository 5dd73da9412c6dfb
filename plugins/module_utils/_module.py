"""What a module is made of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from ._declaration import ArgumentSpec, argument_spec
from ._engine.plan import Plan
from ._kube.cluster import Cluster
from ._options import CommonOptions
from ._records import record

Options = TypeVar("Options", bound=CommonOptions)


@record
class Interface(Generic[Options]):
    """What Ansible needs to know of a module."""

    options: type[Options]

    @property
    def argument_spec(self) -> ArgumentSpec:
        return argument_spec(self.options)

    @property
    def unlogged(self) -> Sequence[str]:
        return self.options.unlogged


@record
class Module(Interface[Options]):
    plan: Callable[[Cluster, Options], Plan]
