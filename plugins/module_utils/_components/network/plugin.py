"""How one network plugin is installed and changed. A new plugin is one subclass, in a file of its own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from typing import ClassVar

from ..._checks import Check
from ..._engine.plan import Plan
from ..._errors import InputError
from ..._formats.merge import section
from ..._formats.ranges import Range
from ..._formats.versions import Version
from ..._installed.networks.found import recognise
from ..._installed.networks.network import Agent, Network
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, Ref, ref
from ..._records import record
from ..._sources.sources import Sources
from .options import NetworkOptions


@record
class Request:
    """What is None or empty here stays as it is installed."""

    cluster: Cluster
    plan: Plan
    options: NetworkOptions
    sources: Sources
    # Of the release to download, if one is needed.
    url: str | None
    live: Agent | None
    pod_cidrs: Sequence[Range]
    encapsulation: str | None
    # What the plugin wants kept in the set's record. An empty text removes a key.
    remember: dict[str, str] = field(default_factory=dict)


class Plugin(ABC):
    network: ClassVar[Network]
    default_version: ClassVar[Version]
    # Where its releases have pulled from.
    registries: ClassVar[tuple[str, ...]]
    # Each spelling, with the one that `encapsulation` returns.
    encapsulations: ClassVar[Mapping[str, str]]
    options: ClassVar[tuple[str, ...]] = ("pod_cidr", "interface", "mtu", "encapsulation")
    # What belongs to an install that we never recorded, besides its DaemonSet: names by kind.
    companions: ClassVar[Mapping[str, tuple[str, ...]]]
    # What only some installs have. It is removed with the plugin, and never pruned by an upgrade.
    optional_parts: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    # Its makers support no upgrade that skips a minor version.
    upgrades_one_minor_at_a_time: ClassVar[bool] = False

    @abstractmethod
    def url(self, version: Version) -> str: ...

    def url_for(self, cluster: Cluster, live: Agent | None, version: Version) -> str:
        """Of the variant that is installed."""
        return self.url(version)

    def default_for(self, server: Version) -> Version:
        """The version of a first install on this Kubernetes."""
        return self.default_version

    def left_behind(self, cluster: Cluster) -> Agent | None:
        """The ConfigMap of an install whose DaemonSet is gone. Its container is empty."""
        return None

    def encapsulation_in_use(self, request: Request, agent: Agent) -> str:
        """After the task."""
        return self.encapsulation(agent)

    @abstractmethod
    def objects(self, request: Request) -> list[Object]:
        """The release, with the installed settings and then the task's."""

    @abstractmethod
    def encapsulation(self, agent: Agent) -> str: ...

    @abstractmethod
    def mtu(self, agent: Agent) -> str:
        """It is "0" where the plugin finds it by itself."""

    def is_generated(self, request: Request, objects: Sequence[Object], target: Ref) -> bool:
        return False

    def is_create_only(self, request: Request, objects: Sequence[Object], target: Ref) -> bool:
        return False

    def finish(self, request: Request, agent: Agent) -> None:  # noqa: B027
        """Checks and steps of its own, after the objects are planned."""

    def agent_in(self, objects: Iterable[Object]) -> Agent:
        """Its parts are those of `objects`, so that editing them edits the manifest."""
        daemon_set = config_map = None
        for obj in objects:
            if obj["kind"] == "ConfigMap" and obj["metadata"]["name"] == self.network.config_map:
                config_map = obj
            elif obj["kind"] == "DaemonSet" and getattr(recognise(obj), "name", None) == self.network.name:
                daemon_set = obj
        if daemon_set is None or config_map is None:
            raise InputError(
                f"These manifests are not {self.network.title}'s: they need a DaemonSet with the container "
                f"{self.network.containers[0]}, and the ConfigMap {self.network.config_map}. "
                "For other manifests, use `name: custom`."
            )
        return Agent(daemon_set, self.network.main_container(daemon_set), section(config_map, "data"))

    def companions_in(self, namespace: str) -> list[Ref]:
        return [ref(kind, name, namespace) for kind, names in self.companions.items() for name in names]

    def optional_parts_in(self, namespace: str) -> list[Ref]:
        return [ref(kind, name, namespace) for kind, names in self.optional_parts.items() for name in names]


def encapsulation_change(request: Request, what: str, old: str, new: str) -> None:
    request.plan.refuse(
        Check.ENCAPSULATION_CHANGE,
        f"{what} would go from the encapsulation {old} to {new}. Pods on different nodes lose touch meanwhile.",
        "Leave `encapsulation` out, or change it in a maintenance window.",
    )
