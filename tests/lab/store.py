"""The etcd behind a lab API server. Putting its keys back resets a cluster far quicker than a restart."""

import base64
import json
import urllib.error
import urllib.request

from lab import binaries
from lab.processes import Server, free_ports

# The API server keeps these up to date by itself.
_SELF_MANAGED = ("apiregistration.k8s.io/", "flowschemas/", "leases/", "masterleases/", "prioritylevelconfigurations/")
_MAX_OPERATIONS = 100
_PAGE_SIZE = 1000


def _encoded(text):
    return base64.b64encode(text.encode()).decode()


def _decoded(text):
    return base64.b64decode(text).decode()


class Store:
    def __init__(self, folder):
        client, peer = (f"http://127.0.0.1:{port}" for port in free_ports(2))
        self.url = client
        flags = {
            "data-dir": folder / "etcd",
            "listen-client-urls": client,
            "advertise-client-urls": client,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
            "unsafe-no-fsync": "true",
        }
        self.server = Server(binaries.etcd(), flags, folder / "etcd.log")

    def _call(self, path, body):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self.url}/v3/{path}", json.dumps(body).encode(), timeout=60) as reply:
            return json.load(reply)

    def _entries(self):
        page = {"key": _encoded("/registry/"), "range_end": _encoded("/registry0"), "limit": _PAGE_SIZE}
        while True:
            try:
                listed = self._call("kv/range", page)
            except urllib.error.HTTPError as error:
                # The gateway answers 429 in place of a reply of more than 4 MiB.
                if error.code != 429 or page["limit"] == 1:
                    raise
                page["limit"] //= 2
                continue
            yield from listed.get("kvs", [])
            if not listed.get("more"):
                return
            page["key"] = _encoded(_decoded(listed["kvs"][-1]["key"]) + "\0")

    def snapshot(self):
        return {
            entry["key"]: entry["value"]
            for entry in self._entries()
            if not _decoded(entry["key"]).removeprefix("/registry/").startswith(_SELF_MANAGED)
        }

    def compact(self):
        """Drops all history, as the API server has etcd do every five minutes."""
        revision = self._call("kv/put", {"key": _encoded("/lab")})["header"]["revision"]
        self._call("kv/compaction", {"revision": revision, "physical": True})

    def restore(self, snapshot):
        now = self.snapshot()
        operations = [{"request_delete_range": {"key": key}} for key in now if key not in snapshot]
        operations += [
            {"request_put": {"key": key, "value": value}} for key, value in snapshot.items() if now.get(key) != value
        ]
        for start in range(0, len(operations), _MAX_OPERATIONS):
            self._call("kv/txn", {"success": operations[start : start + _MAX_OPERATIONS]})
