"""Waits until the operator has carried out its Installation."""

from __future__ import annotations

import time
from dataclasses import field

from ...._engine.rollout import remaining
from ...._engine.steps import Watch
from ...._errors import ClusterError, RolloutFailed
from ...._formats.values import some
from ...._formats.versions import Version
from ...._installed.networks.tigera import AGENT, INSTALLATION, Tigera, Trouble, troubles
from ...._kube.cluster import Cluster
from ...._records import record

# The operator is degraded for a while in most healthy installs. It tries again every 30 s.
DEGRADED_GRACE = 60
_REJECTIONS = (
    "ImageSetError",
    "InvalidConfigurationError",
    "MigrationError",
    "ResourceValidationError",
    "UpgradeError",
)
# A pod that is only slow to get ready is a PodFailure too.
_POD_FAILURES = ("crash looping", "failed to pull")


@record
class AwaitCalico(Watch):
    version: Version
    is_barrier: bool = False
    # Why going back would do harm. None where it would not.
    no_way_back: str | None = None
    _first_seen: dict[Trouble, float] = field(default_factory=dict, compare=False, repr=False)

    @property
    def has_way_back(self) -> bool:  # type: ignore[override]
        return self.no_way_back is None

    def state(self, cluster: Cluster) -> str | None:
        installation = cluster.client.get(INSTALLATION)
        if installation is None:
            raise ClusterError(f"{INSTALLATION} was deleted while we waited for it. Run again to restore it.")
        found = list(troubles(cluster))
        self._fail_if_lasting(found)
        if found:
            # The cause comes first: the other components wait for the one that is degraded.
            return some(sorted(found, key=lambda trouble: trouble.reason is None), 3)
        # An upgrade changes no generation, so until now the status may have been the old operator's.
        running = Tigera(None, installation, None).running_version
        if running != self.version:
            return f"{INSTALLATION} reports {running or 'no version'}, and not yet {self.version}"
        agent = cluster.client.get(AGENT)
        return f"{AGENT}: {remaining(agent)}" if agent and remaining(agent) else None

    def _fail_if_lasting(self, found: list[Trouble]) -> None:
        now = time.monotonic()
        since = {trouble: self._first_seen.get(trouble, now) for trouble in found if _is_failure(trouble)}
        self._first_seen.clear()
        self._first_seen.update(since)
        lasting = [trouble for trouble, start in since.items() if now - start >= DEGRADED_GRACE]
        if not lasting:
            return
        message = f"The operator cannot carry out {INSTALLATION}: {some(lasting, 3)}."
        if self.no_way_back:
            raise ClusterError(
                f"{message} It is left in place, because {self.no_way_back}. Fix the cause, and run again."
            )
        raise RolloutFailed(message)


def _is_failure(trouble: Trouble) -> bool:
    if trouble.reason == "PodFailure":
        return any(words in trouble.text for words in _POD_FAILURES)
    return trouble.reason in _REJECTIONS
