"""The three writes to EKS. botocore keeps one request token across its retries."""

from __future__ import annotations

import json
import time
from dataclasses import field, replace
from typing import Any, Literal

from ..._engine.steps import Operation, Preview
from ..._errors import ClusterError, RolloutFailed
from ..._formats import goyaml
from ..._kube.objects import Ref
from ..._records import record
from .api import Addon, Eks, Release

# What EKS does with fields that someone has edited in the cluster.
Conflicts = Literal["NONE", "PRESERVE", "OVERWRITE"]
KIND = "EksAddon"
PAUSE = 2.0


def _shown(release: Release, role: str | None = None) -> str:
    entry = {"version": release.version, "configuration": release.values}
    return goyaml.dump({**entry, "role": role} if role else entry)


def _request(release: Release, conflicts: Conflicts, role: str | None = None) -> dict[str, Any]:
    """EKS drops a role that an update leaves out. It keeps pod identities that are left out, so we never send them."""
    request = {
        "addonVersion": release.version,
        "configurationValues": json.dumps(release.values, sort_keys=True),
        "resolveConflicts": conflicts,
    }
    return {**request, "serviceAccountRoleArn": role} if role else request


@record
class CreateAddon(Operation):
    name: str
    release: Release
    conflicts: Conflicts
    eks: Eks = field(compare=False, repr=False)

    def preview(self) -> Preview:
        after = _shown(self.release)
        if self.conflicts == "OVERWRITE":
            after += "# EKS takes over the objects that are there, and resets every field that the add-on sets.\n"
        return Preview("create", KIND, self.name, "", after)

    def run(self) -> None:
        self.eks.about("create_addon", self.name, **_request(self.release, self.conflicts))

    def undo(self) -> None:
        raise ClusterError(f"The new EKS add-on {self.name} stays. To remove it, use `state: absent`.")


@record
class UpdateAddon(Operation):
    live: Addon
    release: Release
    # What a rollback sends: the stored release, with the values that this update takes from edits by hand.
    running: Release
    workload: Ref
    timeout: float
    eks: Eks = field(compare=False, repr=False)
    # The edits by hand that EKS may reset. With none, it keeps them all.
    overwritten: tuple[str, ...] = ()
    # The ids that EKS gave to what we sent.
    sent: list[str] = field(default_factory=list, compare=False, repr=False)

    @property
    def workloads(self) -> tuple[Ref, ...]:
        return (self.workload,)

    def preview(self) -> Preview:
        before = _shown(self.running, self.live.role)
        after = _shown(self.release, self.live.role)
        after += "".join(f"# EKS overwrites {edit}.\n" for edit in self.overwritten)
        if before == after:
            after += "# Sent again, because the last update failed or the cluster does not show it.\n"
        return Preview("update", KIND, self.live.name, before, after)

    def run(self) -> None:
        # EKS has no precondition. This read leaves only a moment in which someone's change could be lost.
        if self.eks.addon(self.live.name) != self.live:
            raise ClusterError(f"Someone changed the EKS add-on {self.live.name} while this task ran. Run again.")
        self._send(self.release)

    def undo(self) -> None:
        name = self.live.name
        if self.running == self.release:
            raise ClusterError(f"EKS keeps no earlier configuration of the add-on {name}. Give one that works.")
        # A failed update may have stored a part of what it was sent.
        both = (self.live.release, self.release)
        ours = [replace(self.live, release=Release(one.version, other.values)) for one in both for other in both]
        if self.eks.addon(name) not in ours:
            raise ClusterError(f"Someone else has changed the EKS add-on {name} since, and their change stays.")
        self._send(self.running)
        deadline = time.monotonic() + self.timeout
        while state := self.progress():
            if time.monotonic() > deadline:
                raise ClusterError(f"After {self.timeout:g} s, {state}. Follow it with `aws eks describe-addon`.")
            time.sleep(PAUSE)

    def progress(self) -> str | None:
        """The update's own status counts. That of the add-on can be ACTIVE before it starts, and after it fails."""
        name = self.live.name
        reply = self.eks.call("describe_update", name=self.eks.cluster, addonName=name, updateId=self.sent[-1])
        update = reply["update"]
        title = f"update {self.sent[-1]} of the EKS add-on {name}"
        if update["status"] in ("Failed", "Cancelled"):
            causes = [f"{error.get('errorCode')}: {error.get('errorMessage')}" for error in update.get("errors", ())]
            raise RolloutFailed(f"The {title} ended as {update['status']} ({'; '.join(causes) or 'no cause given'}).")
        return None if update["status"] == "Successful" else f"the {title} is in progress"

    def _send(self, release: Release) -> None:
        request = _request(release, "OVERWRITE" if self.overwritten else "PRESERVE", self.live.role)
        reply = self.eks.about("update_addon", self.live.name, **request)
        self.sent.append(reply["update"]["id"])


@record
class DeleteAddon(Operation):
    """Its objects stay. The plan's later steps delete them, with the checks and exceptions of any other removal."""

    live: Addon
    eks: Eks = field(compare=False, repr=False)

    def preview(self) -> Preview:
        return Preview("delete", KIND, self.live.name, _shown(self.live.release, self.live.role))

    def run(self) -> None:
        self.eks.about("delete_addon", self.live.name, preserve=True)

    def undo(self) -> None:
        raise ClusterError(f"The EKS add-on {self.live.name} was deleted. Create it again with `state: present`.")
