"""A network namespace with one bridge and no way out, in which the tests and all that they start run."""

import ctypes
import os
from contextlib import contextmanager

from .parts import node_system, shell

# Outside the Service range 10.96.0.0/12, whose unused addresses kube-proxy drops in mode nftables.
GATEWAY = "192.168.99.1"
_NEW_NETWORK = 0x40000000


def address_of(number):
    return f"192.168.99.{10 + number}"


def _system_call(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


class Network:
    def __init__(self):
        self._system = node_system()

    def ip(self, command):
        return shell("chroot", self._system, "/bin/ip", *command.split())

    def plug_in(self, name, pid):
        """Gives the namespace of this process an eth0 on the bridge."""
        self.ip(f"link add {name} type veth peer name eth0 netns {pid}")
        self.ip(f"link set {name} master lab up")


@contextmanager
def private_network():
    """Moves the calling thread there. The namespace has no name, so it ends with its last process."""
    network = Network()
    with open("/proc/thread-self/ns/net") as original:
        _system_call("unshare", _NEW_NETWORK)
        try:
            network.ip("link set lo up")
            # Without an address of its own, a bridge changes it as ports come and go.
            network.ip("link add lab address 02:00:00:00:00:01 type bridge")
            network.ip(f"address add {GATEWAY}/24 dev lab")
            network.ip("link set lab up")
            yield network
        finally:
            _system_call("setns", original.fileno(), _NEW_NETWORK)
