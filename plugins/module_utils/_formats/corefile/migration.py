"""Rewrites a Corefile for a newer CoreDNS. Each rule may run twice, so an interrupted upgrade can start over."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..versions import Version
from .syntax import Corefile, CorefileError, Entry
from .zones import Address, addresses_of, is_snippet, zone_name

# For each minor of CoreDNS 1, the patch releases that the rules below are known to cover.
_PATCHES = {
    1: (3, 4),
    2: range(7),
    3: (0, 1),
    4: (0,),
    5: range(3),
    6: (*range(8), 9),
    7: (0, 1),
    8: (0, *range(3, 8)),
    9: range(5),
    10: (0, 1),
    11: (0, 1, 3, 4),
    12: range(5),
    13: range(3),
    14: range(8),
}
KNOWN_VERSIONS = tuple(Version(1, minor, patch) for minor, patches in _PATCHES.items() for patch in patches)


def _drop_option(corefile: Corefile, plugin_name: str, *start: str) -> None:
    for plugin in corefile.plugins(plugin_name):
        for option in plugin.named(start[0]):
            if option.args[: len(start) - 1] == list(start[1:]):
                corefile.remove(plugin, option)


def _add_option(corefile: Corefile, plugin_name: str, line: str) -> None:
    for plugin in corefile.plugins(plugin_name):
        if not plugin.named(line.split()[0], "import"):
            corefile.add(plugin, line)


def _add_plugin(corefile: Corefile, name: str, *beside: str) -> None:
    for block in corefile.blocks:
        # An import may bring the plugin already, and CoreDNS refuses a second one.
        if block.named(*beside) and not block.named(name, "import") and not is_snippet(block):
            corefile.add(block, name)


def _keep_first_endpoint(corefile: Corefile) -> None:
    for plugin in corefile.plugins("kubernetes"):
        for option in plugin.named("endpoint"):
            corefile.set_words(option, [option.name, *option.args[:1]])


def _proxy_to_forward(corefile: Corefile) -> None:
    for plugin in corefile.plugins("proxy"):
        corefile.set_words(plugin, ["forward", *plugin.args])
        for option in list(plugin.children):
            words = [option.name, *option.args]
            if words[:2] == ["protocol", "grpc"]:
                raise CorefileError(option.line, "`forward` speaks no gRPC, so this needs the plugin `grpc`")
            if option.name == "protocol" and "force_tcp" in words:
                corefile.set_words(option, ["force_tcp"])
            elif words == ["policy", "first"]:
                corefile.set_words(option, ["policy", "sequential"])
            elif words == ["policy", "least_conn"] or option.name in _ONLY_IN_PROXY:
                corefile.remove(plugin, option)


_ONLY_IN_PROXY = ("fail_timeout", "max_fails", "health_check", "spray", "protocol")


def _give_zones_their_own_blocks(corefile: Corefile) -> None:
    """A block could hold many `proxy` lines, but only one `forward`."""
    for block in corefile.blocks:
        forwards = block.named("forward")
        if addresses_of(block) == [Address("dns", ".", "53")]:
            for plugin in forwards:
                if plugin.args and zone_name(plugin.args[0]) != ".":
                    _move_out(corefile, block, plugin)
        elif len(forwards) > 1:
            raise CorefileError(forwards[1].line, "this zone needs a server block of its own")


def _move_out(corefile: Corefile, block: Entry, plugin: Entry) -> None:
    block.children.remove(plugin)
    new_block = corefile.add_block(plugin.args[0])
    corefile.set_words(plugin, ["forward", ".", *plugin.args[1:]])
    corefile.adopt(new_block, plugin)
    for line in ("loop", "errors", "cache 30"):
        corefile.add(new_block, line)


def _transfer_to_plugin(corefile: Corefile) -> None:
    for block in corefile.blocks:
        for kubernetes in block.named("kubernetes"):
            options = kubernetes.named("transfer")
            targets = [target for option in options for target in option.args[1:]]
            if targets:
                transfer = corefile.add(block, " ".join(["transfer", *kubernetes.args[:1]]))
                corefile.add(transfer, " ".join(["to", *targets]))
            for option in options:
                corefile.remove(kubernetes, option)


class _Rule(NamedTuple):
    since: Version
    rewrite: Callable[[Corefile], None]
    # Where releases ignored an option for a while, the first one that refuses it.
    refused_since: Version | None = None


_RULES = (
    _Rule(Version(1, 1, 4), lambda file: _drop_option(file, "proxy", "protocol", "https_google"), Version(1, 2)),
    _Rule(Version(1, 2, 1), lambda file: _add_plugin(file, "loop", "forward", "proxy")),
    _Rule(Version(1, 4), _keep_first_endpoint),
    _Rule(Version(1, 5), _proxy_to_forward),
    _Rule(Version(1, 5), lambda file: _drop_option(file, "kubernetes", "upstream"), Version(1, 7)),
    _Rule(Version(1, 5), lambda file: _add_plugin(file, "ready", "kubernetes")),
    _Rule(Version(1, 5), _give_zones_their_own_blocks),
    _Rule(Version(1, 6), lambda file: _drop_option(file, "kubernetes", "resyncperiod"), Version(1, 7)),
    _Rule(Version(1, 6, 5), lambda file: _add_option(file, "health", "lameduck 5s")),
    _Rule(Version(1, 7), lambda file: _add_option(file, "forward", "max_concurrent 1000")),
    _Rule(Version(1, 8), _transfer_to_plugin),
)


def migrate(corefile: Corefile, source: Version, target: Version) -> None:
    """Edits in place. Plugins and options that no rule names pass through."""
    for rule in _RULES:
        if source < target and rule.since <= target and source < (rule.refused_since or rule.since):
            rule.rewrite(corefile)
