"""Slips in a command line, an inventory or a variable's name, which Ansible itself passes over in silence."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from difflib import SequenceMatcher
from functools import cache
from typing import Any

from ansible import constants

from ...module_utils._checks import Check, Problem, Strength, Verdict
from ...module_utils._errors import InputError
from ...module_utils._formats.values import did_you_mean, some
from ...module_utils._kube.connection import NAMING_A_CLUSTER
from ...module_utils._records import record

_CONNECTION = "postboot_connection"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_DEFAULT_CLUSTER = "The run would go to the current context of the default kubeconfig."


@record
class Situation:
    role: str
    variables: Mapping[str, Any]
    # The value of postboot_connection.
    connection: Mapping[str, Any]
    # Whether that, module_defaults, the task's environment or each part's own options name a cluster.
    names_a_cluster: bool
    runs_on_controller: bool

    @property
    def host(self) -> str:
        return str(self.variables["inventory_hostname"])


def require_own_connection(situation: Situation) -> None:
    """Also where `--limit` has left one of a fleet's hosts."""
    # The hosts of node_rollout are machines, and each has proved to be of its cluster.
    if situation.connection.keys() & NAMING_A_CLUSTER or "__node_rollout_place" in situation.variables:
        return
    fleet = situation.variables["groups"].get("clusters", [])
    is_one_of_a_fleet = len(fleet) > 1 and situation.host in fleet and not situation.names_a_cluster
    if is_one_of_a_fleet or len(situation.variables["ansible_play_hosts_all"]) > 1:
        raise InputError(
            f"One inventory host is one cluster, and there are several. Give {situation.host} a {_CONNECTION} that "
            f"names its cluster, with one of {', '.join(NAMING_A_CLUSTER)}."
        )


def unintended_cluster(situation: Situation) -> Iterator[Verdict]:
    for problem in _forgotten_at_sign(situation):
        yield Verdict(Check.UNINTENDED_CLUSTER, Strength.REFUSAL, problem)
    slips = [*_misspelt_connection(situation), *_bastion(situation)]
    if situation.names_a_cluster:
        yield from (Verdict(Check.UNINTENDED_CLUSTER, Strength.CAUTION, problem) for problem in slips)
        return
    for problem in [*slips, *_missing_inventory(situation)]:
        certain = Problem(f"{problem.message} {_DEFAULT_CLUSTER}", problem.remedy)
        yield Verdict(Check.UNINTENDED_CLUSTER, Strength.REFUSAL, certain)


def _forgotten_at_sign(situation: Situation) -> Iterator[Problem]:
    """Ansible keeps an extra variable without `=` under this name. The file may have named the cluster."""
    for word in str(situation.variables.get("_raw_params") or "").split():
        if word.endswith((".yml", ".yaml", ".json")) or os.path.isfile(word):
            yield Problem(f"`-e {word}` does not read that file.", f"Write `-e @{word}`.")


def _is_near(name: str, known: str, least: float = 0.88) -> bool:
    matcher = _matcher_for(known)
    matcher.set_seq1(name.lower())
    # Each is dearer than the one before, and every variable of every host comes here.
    measures = (matcher.real_quick_ratio, matcher.quick_ratio, matcher.ratio)
    return name != known and all(measure() >= least for measure in measures)


@cache
def _matcher_for(known: str) -> SequenceMatcher[str]:
    return SequenceMatcher(None, "", known)


def _misspelt_connection(situation: Situation) -> Iterator[Problem]:
    own_options = [
        f"{prefix}_{name}" for prefix in ("postboot", "post_bootstrap") for name in ("kubeconfig", "context")
    ]
    for name in situation.variables:
        is_misspelt = _is_near(name, _CONNECTION) or name in (
            f"{situation.role}_connection",
            "post_bootstrap_connection",
        )
        # Where a cluster is named, these may well be what names it.
        if not situation.names_a_cluster and (is_misspelt or name in own_options):
            yield Problem(f"The variable {name} has no effect.", f"Give the cluster's options in {_CONNECTION}.")
        elif is_misspelt and not situation.connection:
            yield Problem(f"The variable {name} has no effect.", f"Did you mean {_CONNECTION}?")
        elif _is_near(name, "postboot_hosts") and "postboot_hosts" not in situation.variables:
            yield Problem(f"The variable {name} has no effect.", "Did you mean postboot_hosts?")


def _missing_inventory(situation: Situation) -> Iterator[Problem]:
    """Ansible then only warns, and gives the play its own localhost."""
    listed = situation.variables["groups"]["all"]
    configured = constants.DEFAULT_HOST_LIST
    sources = [path for path in situation.variables.get("ansible_inventory_sources") or [] if path != os.devnull]
    is_asked_for = bool(os.environ.get("ANSIBLE_INVENTORY")) or sources != list(configured)
    if situation.host in listed or not is_asked_for:
        return
    missing = [path for path in sources if "," not in path and not os.path.exists(path)]
    if missing:
        yield Problem(f"The inventory {some(missing)} does not exist.", "Check the path after `-i`.")
    elif sources and not listed:
        yield Problem(f"The inventory {some(sources)} gave no host.", "See Ansible's warnings about it.")


def _bastion(situation: Situation) -> Iterator[Problem]:
    if not situation.runs_on_controller or situation.host in _LOOPBACK:
        return
    # The task's own variables have these names in any case, with Ansible's defaults.
    own = situation.variables["hostvars"][situation.host]
    given = [name for name in ("ansible_host", "ansible_user", "ansible_ssh_host", "ansible_ssh_user") if name in own]
    if given and "ansible_connection" not in own and own.get("ansible_host") not in _LOOPBACK:
        yield Problem(
            f"{situation.host} has {' and '.join(given)}, but this play runs on the controller, and not there.",
            "To use it as a bastion, give it `ansible_connection: ssh`. Otherwise give it `ansible_connection: local`.",
        )


def unknown_variables(situation: Situation, known: Collection[str]) -> Iterator[Verdict]:
    prefix = f"{situation.role}_"
    for name in situation.variables:
        if not name.startswith(prefix) or name in known or name == f"{prefix}connection":
            continue
        hint = did_you_mean(name.removeprefix(prefix), [entry.removeprefix(prefix) for entry in known])
        # Playbooks have variables of their own that start with a word such as "upgrade".
        if not hint and situation.role != "post_bootstrap":
            continue
        problem = Problem(
            f"The role has no variable {name}, so it has no effect.", hint.strip().replace("mean ", f"mean {prefix}")
        )
        yield Verdict(Check.UNKNOWN_VARIABLE, Strength.CAUTION, problem)


def stray_approval(situation: Situation) -> Iterator[Verdict]:
    """For a run that has no approval of its own, and that someone meant to bind."""
    own = f"{situation.role}_approved_plan"
    for name in situation.variables:
        meant = (f"{prefix}_approved_plan" for prefix in ("postboot", "post_bootstrap", "upgrade"))
        is_approval = name != own and any(name == known or _is_near(name, known) for known in meant)
        if is_approval and situation.variables[name] is not None:
            problem = Problem(f"{name} is set, but it does not bind this run.", f"Did you mean {own}?")
            yield Verdict(Check.UNKNOWN_VARIABLE, Strength.REFUSAL, problem)


def unknown_tags(situation: Situation, known: Collection[str], has_other_tasks: bool) -> Iterator[Verdict]:
    """In someone's own playbook, such a tag may be that of another task."""
    for flag, variable in (("--tags", "ansible_run_tags"), ("--skip-tags", "ansible_skip_tags")):
        for tag in situation.variables.get(variable) or ():
            hint = did_you_mean(tag.replace("-", "_"), known)
            is_special = tag in ("all", "always", "never", "tagged", "untagged")
            if tag in known or is_special or not hint:
                continue
            problem = Problem(f"`{flag} {tag}` names no part of {situation.role}.", hint.strip())
            yield Verdict(Check.UNKNOWN_TAG, Strength.CAUTION if has_other_tasks else Strength.REFUSAL, problem)
