"""Clients that keep calling while a test changes the cluster under them."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass

from lab.api import ApiFailure
from lab.processes import wait_until

from .images import BUSYBOX

_SERVE = "echo hello >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"
# Each request is a DNS look-up and a new connection. The limit is below the resolver's 5 s, so a retry hides nothing.
_CALL = """while sleep 0.1; do
    if [ "$(timeout 3 wget -qO- http://web 2>/dev/null)" = hello ]; then echo ok; else echo failed; fi
done"""


@dataclass
class Tally:
    failed: int = 0
    total: int = 0


def is_ready(obj):
    conditions = obj.get("status", {}).get("conditions", [])
    return any((condition["type"], condition["status"]) == ("Ready", "True") for condition in conditions)


class ServiceProbe:
    """A pod that calls a Service by its name, from the moment that this first works."""

    def __init__(self, cluster):
        self._cluster = cluster
        service = {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]}
        cluster.create({"kind": "Service", "metadata": {"name": "web", "namespace": "default"}, "spec": service})
        self._start("web", f"mkdir -p /tmp; {_SERVE}")
        self._start("probe", _CALL)
        wait_until(lambda: "ok" in self.answers(), "the probe's first answer", pause=0.5)

    def answers(self):
        return self._cluster.request("GET", f"{self._cluster.path('Pod', 'probe', 'default')}/log").split()

    @contextmanager
    def counting(self):
        """Once the block has ended, the tally covers it and 20 requests after it."""
        tally, start = Tally(), len(self.answers())
        yield tally
        end = len(self.answers()) + 20
        wait_until(lambda: len(self.answers()) >= end, "the probe's next requests", pause=0.5)
        answers = self.answers()[start:]
        tally.failed, tally.total = answers.count("failed"), len(answers)

    def _start(self, name, script):
        spec = {"containers": [{"name": name, "image": BUSYBOX, "command": ["sh", "-c", script]}]}
        metadata = {"name": name, "namespace": "default", "labels": {"app": name}}
        self._cluster.create({"kind": "Pod", "metadata": metadata, "spec": spec})
        wait_until(lambda: is_ready(self._cluster.get("Pod", name, "default")), f"pod {name}", pause=0.5)


@contextmanager
def api_writes(cluster):
    """Tallies writes to the API server, each of which needs etcd's quorum."""
    tally, done = Tally(), threading.Event()
    name = cluster.create({"kind": "ConfigMap", "metadata": {"generateName": "probe-"}})["metadata"]["name"]

    def write():
        while not done.wait(0.1):
            tally.total += 1
            try:
                cluster.patch("ConfigMap", name, {"data": {"count": str(tally.total)}})
            except (ApiFailure, ConnectionError):
                tally.failed += 1

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield tally
    finally:
        done.set()
        writer.join()
