"""Renders a chart archive with the helm program, which never sees the cluster."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from ..._errors import InputError
from ..._formats.versions import Version
from ..._kube.cluster import Cluster
from ..._kube.objects import Object
from ..._sources.documents import objects_in
from ..._sources.files import File
from ..._sources.programs import run_program


def render(cluster: Cluster, chart: File, release: str, namespace: str, values: dict[str, Any]) -> list[Object]:
    groups = (cluster.client.read("/apis", "discover the APIs") or {}).get("groups") or []
    served = ",".join(version["groupVersion"] for group in groups for version in group["versions"])
    # A vendor's suffix would make it a pre-release, which no chart's range of versions admits.
    kubernetes = Version(cluster.version.major, cluster.version.minor, cluster.version.patch)
    with tempfile.TemporaryDirectory(prefix="postboot-helm-") as folder:
        archive = Path(folder, "chart.tgz")
        archive.write_bytes(chart.content)
        command = ["helm", "template", release, str(archive), f"--namespace={namespace}", "--values=-"]
        command += [f"--kube-version={kubernetes}", f"--api-versions={served}", "--include-crds", "--skip-tests"]
        variables = {f"HELM_{kind}_HOME": folder for kind in ("CACHE", "CONFIG", "DATA")}
        # The values may hold keys, so they go through a pipe.
        output, complaint = run_program(
            command, f"The chart of {release}", {**variables, "KUBECONFIG": os.devnull}, json.dumps(values).encode()
        )
    if complaint:
        raise InputError(f"helm cannot render {chart.name}: {complaint}. Check `helm_values` and the version.")
    return objects_in([File(f"What helm rendered from {chart.name}", output)])
