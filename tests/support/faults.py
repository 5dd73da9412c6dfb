"""Runs a task with a fault at one of its requests, and judges the outcome."""

import json
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

from lab.proxy import Exchange
from support.checkout import collections_path
from support.tasks import attempt


def lose_reply(exchange):
    exchange.forward()
    exchange.reset()


# What happens to the request, and whether it also happens to each later try.
FAULTS = {
    "429": (lambda exchange: exchange.refuse(429, {"Retry-After": "0"}), False),
    "500": (lambda exchange: exchange.refuse(500), False),
    "reset": (Exchange.reset, False),
    "hang": (Exchange.hang, False),
    "lost reply": (lose_reply, False),
    "lasting 500": (lambda exchange: exchange.refuse(500), True),
    "lasting lost reply": (lose_reply, True),
    "death": (None, False),
}
_TASK = "import json, sys; from support.tasks import attempt; attempt(None, sys.argv[1], **json.load(sys.stdin))"


def numbered(targets):
    """Parallel requests come in any order, so each is known by its target and by how many like it came before."""
    counts = Counter(targets)
    return [(target, number) for target in sorted(counts) for number in range(counts[target])]


class Trap:
    def __init__(self, request, strike, is_lasting):
        self._target, self._to_pass = request
        self._strike, self._is_lasting = strike, is_lasting
        self._lock = threading.Lock()
        self.has_struck = False

    def __call__(self, exchange):
        with self._lock:
            is_due = exchange.target == self._target and (self._to_pass == 0 or (self.has_struck and self._is_lasting))
            self._to_pass -= exchange.target == self._target
            self.has_struck |= is_due
        (self._strike if is_due else Exchange.relay)(exchange)


def disturbed(proxy, module, options, request, fault):
    """The task's result, which is None after its death, and whether the request came at all."""
    strike, is_lasting = FAULTS[fault]
    if strike:
        trap = Trap(request, strike, is_lasting)
        with proxy.treating(trap):
            return attempt(None, module, **options), trap.has_struck
    paths = f"{collections_path()}:{Path(__file__).parents[1]}"
    command = ["env", f"PYTHONPATH={paths}", sys.executable, "-c", _TASK, module]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
        trap = Trap(request, lambda exchange: (exchange.forward(), process.kill(), exchange.reset()), False)
        with proxy.treating(trap):
            process.communicate(json.dumps(options), timeout=120)
    assert trap.has_struck or process.returncode == 0
    return None, trap.has_struck


def assert_true_account(result, before, after):
    """`before` and `after` map "Kind/namespace/name" to content."""
    changed = {name for name in {*before, *after} if before.get(name) != after.get(name)}
    listed = {"/".join(filter(None, (c["kind"], c["namespace"], c["name"]))) for c in result["changes"]}
    assert listed <= changed, result["msg"]
    assert result["changed"] or not changed, result["msg"]
    for name in changed - listed:
        assert result.get("failed"), name
        assert name in result["msg"].partition("The write to ")[2], result["msg"]
