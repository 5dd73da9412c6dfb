"""`make demo`: plan, converge and converge again, on a real API server that kubeadm filled."""

import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from lab import binaries
from lab.control_plane import ControlPlane
from support.checkout import ROOT
from support.tasks import ansible_environment

STEPS = (
    ("The plan. Nothing is written.", ["--check", "--diff"]),
    ("The run.", []),
    ("The same again.", []),
)


def network_plugin(name):
    if name == "bridge":
        return {"name": "custom", "src": str(ROOT / "examples" / "bridge-network.yml")}
    return {"name": name}


def main(network):
    variables = yaml.safe_load((ROOT / "examples" / "kubeadm.yml").read_text())
    variables["post_bootstrap_network_plugin"] = network_plugin(network)
    print(f"Starting etcd and kube-apiserver {binaries.default_version()} on loopback.", flush=True)
    with ControlPlane() as cluster, tempfile.TemporaryDirectory() as folder:
        Path(folder, "cluster.yml").write_text(yaml.safe_dump(variables, sort_keys=False))
        print(f"\n$ cat cluster.yml\n{Path(folder, 'cluster.yml').read_text()}")
        environment = ansible_environment(
            KUBECONFIG=cluster.kubeconfig,
            ANSIBLE_NOCOLOR=int(not sys.stdout.isatty()),
            ANSIBLE_DISPLAY_SKIPPED_HOSTS=0,
        )
        if network == "cilium":
            environment["PATH"] += f":{binaries.helm().parent}"
        for title, flags in STEPS:
            command = ["ansible-playbook", "postboot.k8s.post_bootstrap", "-e", "@cluster.yml", *flags]
            print(f"# {title}\n$ {' '.join(command)}", flush=True)
            with cluster.audit() as log:
                code = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL).returncode
            if code:
                return code
            writes = sum(not request.dry_run for request in log.writes)
            print(f"# The API server's audit log has {len(log.requests)} requests, and {writes} of them wrote.\n")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
