"""Runs the helm program, apart from the user's own settings, and renders a chart with it."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..._checks import Check
from ..._engine.kinds import defined_by
from ..._errors import InputError, Refusal
from ..._formats.versions import Version
from ..._kube.cluster import Cluster
from ..._kube.objects import Object
from ..._records import record
from ..._sources.documents import objects_in
from ..._sources.files import File
from ..._sources.programs import run_program
from .chart import Chart

LOWEST_HELM = (3, 14)


@record
class Workspace:
    """A private folder for helm's caches and the chart."""

    folder: str

    def store(self, chart: Chart) -> str:
        archive = Path(self.folder, "chart.tgz")
        archive.write_bytes(chart.archive.content)
        return str(archive)

    def run(
        self,
        arguments: Sequence[str],
        values: dict[str, Any] | None = None,
        variables: Mapping[str, str | None] | None = None,
        **how: Any,
    ) -> tuple[bytes, str | None]:
        # A variable such as HELM_KUBETOKEN would outrank the task's connection.
        inherited = [name for name in os.environ if name.startswith("HELM_") and name != "HELM_MAX_HISTORY"]
        own: dict[str, str | None] = {
            **dict.fromkeys(inherited),
            **{f"HELM_{kind}_HOME": self.folder for kind in ("CACHE", "CONFIG", "DATA")},
            "KUBECACHEDIR": self.folder,
            "KUBECONFIG": str(Path(self.folder, "no-kubeconfig")),
        }
        if values is not None:
            # The values may hold keys, so they go through a pipe.
            arguments = [*arguments, "--values=-", *_large_sizes(values)]
        # helm 4 drops, with no error, a last line that has no end and a multiple of 4096 bytes.
        stdin = f"{json.dumps(values, ensure_ascii=False)}\n".encode()
        return run_program(["helm", *arguments], "Cilium's chart", {**own, **(variables or {})}, stdin, **how)


def _large_sizes(values: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """helm reads the numbers of a file as floats, and a chart then prints 1048576 as 1.048576e+06."""
    for key, value in values.items():
        if not re.fullmatch(r"\w+", key):
            continue
        if isinstance(value, dict):
            yield from _large_sizes(value, f"{prefix}{key}.")
        # By its name, a size is no secret, and may stand on a command line.
        elif isinstance(value, int) and value >= 10**6 and key.endswith(("Max", "Size", "Capacity")):
            yield f"--set={prefix}{key}={value}"


@contextmanager
def workspace() -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory(prefix="postboot-helm-") as folder:
        yield Workspace(folder)


def supported_helm() -> tuple[int, int]:
    """The major and minor version of the program. An old one is refused."""
    with workspace() as helm:
        output, complaint = helm.run(["version", "--short"])
    found = re.search(rb"v(\d+)\.(\d+)", output)
    if not found:
        raise InputError(f"`helm version` names no version: {complaint or 'it prints none'}. Install helm again.")
    version = int(found[1]), int(found[2])
    if version < LOWEST_HELM:
        raise Refusal(
            [Check.UNSUPPORTED_VERSION.id],
            f"helm {version[0]}.{version[1]} is too old for this task. "
            f"Install helm {LOWEST_HELM[0]}.{LOWEST_HELM[1]} or later on the host where the task runs.",
        )
    return version


def render(cluster: Cluster, chart: Chart, release: str, namespace: str, values: dict[str, Any]) -> list[Object]:
    """helm does not see the cluster. Hooks are among the objects."""
    coming = defined_by(cluster.forecast.objects.values())
    kinds = [pair for pair in sorted(chart.asked_kinds) if pair in coming or cluster.resource(*pair)]
    served = [*cluster.once(_api_versions), *sorted({version for version, _ in coming}), *map("/".join, kinds)]
    # A vendor's suffix would make it a pre-release, which no chart's range of versions admits.
    kubernetes = Version(cluster.version.major, cluster.version.minor, cluster.version.patch)
    with workspace() as helm:
        arguments = ["template", release, helm.store(chart), f"--namespace={namespace}", f"--kube-version={kubernetes}"]
        arguments += [*(f"--api-versions={api}" for api in served), "--include-crds", "--skip-tests"]
        output, complaint = helm.run(arguments, values)
    if complaint:
        supported_helm()
        raise InputError(f"helm cannot render {chart.archive.name}: {complaint}. Check `helm_values` and the version.")
    return objects_in([File(f"What helm rendered from {chart.archive.name}", output)])


def _api_versions(cluster: Cluster) -> list[str]:
    groups = (cluster.client.read("/apis", "discover the APIs") or {}).get("groups") or []
    return [version["groupVersion"] for group in groups for version in group["versions"]]
