"""What helm is asked to do."""

from __future__ import annotations

import hashlib
import json
from dataclasses import field
from typing import Any

from ...._engine.steps import ChangeAction, Operation, Preview
from ...._errors import ClusterError, InputError, LeftUnfinished
from ...._installed.helm import Release, find_release
from ...._records import record
from ..chart import Chart
from .connection import Helm

_KIND = "HelmRelease"
# The task sends all values. Without these flags, helm would reuse the old ones where none is left.
_UPGRADE = ("--install", "--reset-values")


def dry_run(helm: Helm, chart: Chart, values: dict[str, Any]) -> dict[str, Any]:
    """The record of the revision that an upgrade would make. The chart's `lookup` works, but no admission runs."""
    output, complaint = helm.run("upgrade", [*_UPGRADE, "--dry-run=server", "--output=json"], chart, values)
    if complaint:
        raise InputError(f"helm cannot plan the release {helm.release} from {chart.archive.name}: {complaint}.")
    record: dict[str, Any] = json.loads(output)
    return record


@record
class Upgrade(Operation):
    """Also the first install."""

    helm: Helm = field(compare=False, repr=False)
    release: Release | None
    chart: Chart = field(repr=False)
    values: dict[str, Any] = field(repr=False)
    # The two sides of the diff.
    before: str
    after: str
    is_repair: bool

    @property
    def only_repairs(self) -> bool:
        return self.is_repair

    @property
    def hidden_content(self) -> object:
        files = {path: hashlib.sha256(content).hexdigest() for path, content in self.chart.files.items()}
        return {"chart": files, "values": self.values}

    def preview(self) -> Preview:
        return _preview("update" if self.release else "create", self.helm, self.before, self.after)

    def run(self) -> None:
        _expect_revision(self.helm, self.release.last.number if self.release else None)
        _, complaint = self.helm.run("upgrade", [*_UPGRADE, *self._forcing()], self.chart, self.values)
        complaint = complaint or _unrecorded(self.helm)
        _raise_failure(self.helm, "upgrade" if self.release else "install", complaint, self.release)

    def undo(self) -> None:
        if self.release is None or self.release.deployed is None:
            raise ClusterError(f"The release {self.helm.release} has no good revision to go back to.")
        _expect_revision(self.helm, self.release.last.number + 1)
        # Without a number, helm would take the previous revision, even a failed one.
        good = self.release.deployed.number
        _, complaint = self.helm.run("rollback", [str(good), *self._forcing()])
        complaint = complaint or _unrecorded(self.helm)
        if complaint:
            name = self.helm.release
            raise ClusterError(f"{complaint}. Run `helm rollback {name.name} {good} --namespace {name.namespace}`.")

    def _forcing(self) -> list[str]:
        """A server-side apply would stop at a field that someone has edited. The plan shows that it is reset."""
        is_server_side = self.release and self.release.last.record.get("apply_method") == "ssa"
        return ["--force-conflicts"] if is_server_side and self.helm.major >= 4 else []


@record
class Uninstall(Operation):
    helm: Helm = field(compare=False, repr=False)
    release: Release
    before: str

    def preview(self) -> Preview:
        return _preview("delete", self.helm, self.before, "")

    def run(self) -> None:
        _expect_revision(self.helm, self.release.last.number)
        _raise_failure(self.helm, "uninstall", self.helm.run("uninstall", [])[1], self.release)

    def undo(self) -> None:
        raise ClusterError(f"The release {self.helm.release} is gone, with its history. Install it again.")


def _preview(action: ChangeAction, helm: Helm, before: str, after: str) -> Preview:
    return Preview(action, _KIND, helm.release.name, before, after, helm.release.namespace)


def _expect_revision(helm: Helm, number: int | None) -> None:
    now = find_release(helm.cluster, helm.release)
    if (now.last.number if now else None) != number:
        raise ClusterError(f"Someone else has changed the release {helm.release} meanwhile. See `helm history`.")


def _unrecorded(helm: Helm) -> str | None:
    """helm can exit with 0 although its last write to the release's record has failed."""
    now = find_release(helm.cluster, helm.release)
    return "it wrote the objects, but could not record that" if now and now.last.is_pending else None


def _raise_failure(helm: Helm, verb: str, complaint: str | None, before: Release | None) -> None:
    if complaint is None:
        return
    message = f"helm failed to {verb} the release {helm.release}: {complaint}."
    now = find_release(helm.cluster, helm.release)
    if now is None or (before and now.last == before.last):
        raise ClusterError(message)
    if now.last.status == "failed":
        raise LeftUnfinished(f"{message} Its revision {now.last.number} is recorded as failed.")
    raise LeftUnfinished(f"{message} Its revision {now.last.number} is left as {now.last.status}. Run `{now.way_out}`.")
