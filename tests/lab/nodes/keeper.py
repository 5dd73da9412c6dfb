"""Runs one node until standard input closes, and then removes its cgroups and its folder.

It is a process of its own, so that this happens even when the tests are killed.
"""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
# A node is dozens of processes. With the default weight, it would get the CPU time of one.
_CPU_WEIGHT = 8 * 1024


def own_cgroups():
    """This process's folder in each cgroup v1 hierarchy, by the hierarchy's controllers."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {names: CGROUPS / names.removeprefix("name=") / path.lstrip("/") for _, names, path in lines if names}


def _create(cgroup):
    cgroup.mkdir()
    for inherited in ("cpuset.cpus", "cpuset.mems"):
        if (cgroup / inherited).exists():
            (cgroup / inherited).write_text((cgroup.parent / inherited).read_text())
    if (cgroup / "cpu.shares").exists():
        (cgroup / "cpu.shares").write_text(str(_CPU_WEIGHT))


def _remove(cgroup):
    """A cgroup stays busy for a moment after its last process has ended."""
    for _ in range(300):
        if not cgroup.exists():
            return
        with suppress(OSError):
            for folder in sorted(cgroup.glob("**/"), reverse=True):
                folder.rmdir()
        time.sleep(0.1)
    raise RuntimeError(f"{cgroup} is still in use.")


def keep(folder):
    cgroups = {names: parent / folder.name for names, parent in own_cgroups().items()}

    def join():
        for cgroup in cgroups.values():
            (cgroup / "cgroup.procs").write_text("0")

    try:
        for cgroup in cgroups.values():
            _create(cgroup)
        namespaces = ("--net", "--mount", "--uts", "--ipc", "--pid", "--cgroup", "--kill-child")
        boot = Path(__file__).with_name("boot.sh")
        subprocess.run(["unshare", *namespaces, "sh", boot, folder, *cgroups], preexec_fn=join, check=True)
    finally:
        shutil.rmtree(folder)
        for cgroup in cgroups.values():
            _remove(cgroup)


if __name__ == "__main__":
    keep(Path(sys.argv[1]))
