"""Input past a limit is refused, by a process that may not take more than 512 MiB."""

import json
import os
import resource
import subprocess
import sys

import pytest

from support.checkout import ROOT, collections_path

CAP = 512 * 2**20
TASK = """
import json, sys
from support.tasks import attempt
print(json.dumps(attempt(None, "addon", name="a", kubeconfig=sys.argv[1], src=sys.argv[2], remote_src=True)))
"""
HEADER = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
DOUBLING = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
TOO_MUCH = {
    "larger than 32 MiB": lambda: HEADER + "#" * 33 * 2**20,
    "more than 10,000 objects": lambda: "---\n".join([HEADER] * 10_001),
    "nested more than 200 levels": lambda: HEADER + "data: " + "[" * 300 + "]" * 300,
    # Newer versions of libyaml have a limit of their own.
    " nest": lambda: HEADER + "data: " + "[" * 1_000_000,
    "aliases expand to more than 16 MiB": lambda: HEADER + DOUBLING,
    "more than 2,000,000 values": lambda: HEADER + "data: [" + "{}," * 3_000_000 + "]",
}


@pytest.mark.parametrize("cause", TOO_MUCH)
def test_a_manifest_past_a_limit(cluster, tmp_path, cause):
    (tmp_path / "a.yml").write_text(TOO_MUCH[cause]())
    with cluster.audit() as log:
        done = subprocess.run(
            [sys.executable, "-c", TASK, cluster.kubeconfig, tmp_path / "a.yml"],
            env={**os.environ, "PYTHONPATH": f"{collections_path()}:{ROOT / 'tests'}"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert done.returncode == 0, done.stderr
    assert cause in json.loads(done.stdout)["msg"]
    assert log.writes == []
