"""Faults that stop CoreDNS from loading a Corefile which parses. A plugin that we do not know is no fault."""

from __future__ import annotations

from collections.abc import Iterator

from ..versions import Version
from .syntax import Corefile, CorefileError, Entry
from .zones import addresses_of, is_snippet

# By plugin, or by plugin and option.
_ADDED_IN = {
    ("loop",): Version(1, 2, 1),
    ("ready",): Version(1, 5),
    ("forward", "max_concurrent"): Version(1, 6, 9),
    ("errors", "stacktrace"): Version(1, 9, 3),
    ("cache", "disable"): Version(1, 9, 4),
    ("cache", "servfail"): Version(1, 9, 4),
    ("cache", "keepttl"): Version(1, 10, 1),
    ("k8s_external", "fallthrough"): Version(1, 11),
    ("forward", "next"): Version(1, 11, 4),
    ("forward", "failfast_all_unhealthy_upstreams"): Version(1, 12),
}
_REMOVED_IN = {
    ("proxy",): Version(1, 5),
    ("federation",): Version(1, 7),
    ("kubernetes", "resyncperiod"): Version(1, 7),
    ("kubernetes", "upstream"): Version(1, 7),
    ("kubernetes", "transfer"): Version(1, 8),
}
_ONCE_PER_BLOCK = ("cache", "hosts", "kubernetes", "loop")
STOCK_PLUGINS = frozenset(
    """acl any auto autopath azure bind bufsize cache cancel chaos clouddns debug dns64 dnssec dnstap erratic errors
    etcd federation file forward geoip grpc grpc_server header health hosts https https3 import k8s_external kubernetes
    loadbalance local log loop metadata minimal multisocket nomad nsid on pprof prometheus proxy proxyproto quic ready
    reload rewrite root route53 secondary sign template timeouts tls trace transfer tsig view whoami""".split()  # noqa: SIM905
)


def faults(corefile: Corefile, version: Version | None) -> Iterator[CorefileError]:
    if not [entry for entry in corefile.entries if not is_snippet(entry)]:
        yield CorefileError(1, "there is no server block")
    yield from _repeated_zones(corefile)
    for block in corefile.blocks:
        for word in (word for entry in (block, *block.children) for word in entry.words):
            if word.raw.endswith("{"):
                yield CorefileError(word.line, '"{" needs a space before it')
        for name in _ONCE_PER_BLOCK:
            for repeated in block.named(name)[1:]:
                yield CorefileError(repeated.line, f"a server block takes `{name}` only once")
        for plugin in block.children:
            yield from _plugin_faults(plugin, version)


def _repeated_zones(corefile: Corefile) -> Iterator[CorefileError]:
    seen = set()
    for block in corefile.blocks:
        # These tell two blocks for one zone apart, or may do so.
        if not block.named("view", "bind", "import"):
            for address in addresses_of(block):
                if address in seen:
                    yield CorefileError(block.line, f"the zone {address.zone} has a server block already")
                seen.add(address)


def _plugin_faults(plugin: Entry, version: Version | None) -> Iterator[CorefileError]:
    if plugin.name == "forward" and len(plugin.args) < 2 and "{$" not in str(plugin):
        yield CorefileError(plugin.line, "`forward` needs a zone and at least one name server")
    if version is None:
        return
    for entry in (plugin, *plugin.children):
        path = (plugin.name,) if entry is plugin else (plugin.name, entry.name)
        what = " of ".join(f"`{name}`" for name in reversed(path))
        if path in _ADDED_IN and version < _ADDED_IN[path]:
            yield CorefileError(entry.line, f"{what} needs CoreDNS {_ADDED_IN[path].bare}")
        if path in _REMOVED_IN and version >= _REMOVED_IN[path]:
            yield CorefileError(entry.line, f"{what} was removed in CoreDNS {_REMOVED_IN[path].bare}")


def foreign_plugins(corefile: Corefile) -> list[Entry]:
    """Those that only a custom build of CoreDNS has, or that are mistyped."""
    plugins = (plugin for block in corefile.blocks for plugin in block.children)
    return [plugin for plugin in plugins if plugin.name not in STOCK_PLUGINS and not plugin.name.startswith("{")]
