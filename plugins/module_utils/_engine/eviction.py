"""Evicts a pod, which unlike a delete honours its disruption budget."""

from __future__ import annotations

import time
from dataclasses import field

from .._errors import ApiError, ClusterError
from .._formats.merge import dig
from .._kube.client import JSON, Client, path_of
from .._kube.objects import BUILT_IN, Ref
from .._records import record
from .steps import Operation, Preview

_PAUSE = 2


@record
class Eviction(Operation):
    pod: Ref
    uid: str
    client: Client = field(compare=False)
    # By time.monotonic(). All evictions of a drain share it.
    deadline: float = field(compare=False)

    def preview(self) -> Preview:
        return Preview("delete", "Pod", self.pod.name, "# Runs on the node.\n", "", self.pod.namespace)

    def run(self) -> None:
        while obstacle := self.obstacle(dry_run=False):
            if time.monotonic() >= self.deadline:
                raise ClusterError(f"{self.pod} cannot be evicted: {obstacle}. Fix that, or raise `wait_timeout`.")
            time.sleep(_PAUSE)

    def undo(self) -> None:
        raise ClusterError(f"{self.pod} is evicted. Only its controller can make it anew.")

    def obstacle(self, dry_run: bool) -> str | None:
        """Asks once. It gives the server's reason if that may pass, and raises any other."""
        body = {
            "apiVersion": "policy/v1" if self.client.discover("policy/v1") else "policy/v1beta1",
            "kind": "Eviction",
            "metadata": {"name": self.pod.name, "namespace": self.pod.namespace},
            "deleteOptions": {"preconditions": {"uid": self.uid}, "dryRun": ["All"] if dry_run else []},
        }
        path = f"{path_of(BUILT_IN['v1', 'Pod'], self.pod.namespace, self.pod.name)}/eviction"
        query = {"dryRun": "All"} if dry_run else {}
        reply = self.client.transport.send("POST", path, query, body, {"Content-Type": JSON}, keep_trying_for=0)
        # It is gone, or another pod has its name by now.
        if reply.status == 404 or (reply.status == 409 and b"UID in precondition" in reply.data):
            return None
        try:
            self.client.body(reply, f"evict {self.pod}")
        except ApiError as error:
            if error.status not in (409, 429) and b"NamespaceTerminating" not in reply.data:
                raise
            causes = [cause["message"] for cause in dig(reply.json(), "details", "causes") or []]
            return " ".join(causes or [reply.json()["message"]]).rstrip(".")
        return None
