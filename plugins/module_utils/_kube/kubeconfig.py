"""Kubeconfig files, merged and resolved by kubectl's rules.

The Python client's loader is not used for this: it lets the last file's current context win, ignores impersonation,
leaves keys in temporary files, and sends requests without credentials when an exec helper fails.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._errors import CredentialError
from .._formats import goyaml
from .._formats.merge import clone, dig
from .._formats.values import some

_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_SECTIONS = {"clusters": "cluster", "users": "user", "contexts": "context"}


@dataclass
class Kubeconfig:
    source: str
    current_context: str = ""
    clusters: dict[str, dict[str, Any]] = field(default_factory=dict)
    users: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)
    contexts: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add(self, document: dict[str, Any], folder: Path | None = None) -> None:
        """The first file to set a name or the current context wins. Paths are relative to the file's `folder`."""
        self.current_context = self.current_context or str(document.get("current-context") or "")
        for plural, singular in _SECTIONS.items():
            entries = document.get(plural) or []
            if not isinstance(entries, list) or not all(_is_entry(entry, singular) for entry in entries):
                raise CredentialError(f"{self.source} is not a kubeconfig: `{plural}` is not a list of named entries.")
            for entry in entries:
                body = clone(entry.get(singular) or {})
                if folder:
                    _anchor_paths(body, folder)
                getattr(self, plural).setdefault(str(entry["name"]), body)

    def select(self, context: str | None) -> tuple[dict[str, Any], dict[str, Any]]:
        """The cluster and the user of a context."""
        name = context or self.current_context
        if name not in self.contexts:
            problem = f'has no context "{name}"' if name else "has no current context"
            raise CredentialError(
                f"{self.source} {problem}. Set `context` to one of: {some(self.contexts) or '(none)'}."
            )
        cluster, user = (str(self.contexts[name].get(part) or "") for part in ("cluster", "user"))
        for part, wanted, known in (("cluster", cluster, self.clusters), ("user", user, {"": {}, **self.users})):
            if wanted not in known:
                raise CredentialError(
                    f'Context "{name}" of {self.source} names the {part} "{wanted}", which is missing.'
                )
        return dict(self.clusters[cluster]), dict(self.users.get(user, {}))


def _is_entry(entry: Any, singular: str) -> bool:
    return isinstance(entry, dict) and "name" in entry and isinstance(entry.get(singular) or {}, dict)


def _anchor_paths(body: dict[str, Any], folder: Path) -> None:
    for name in _PATH_FIELDS:
        if body.get(name):
            body[name] = str(folder / str(body[name]))
    command = dig(body, "exec", "command")
    if command and os.sep in str(command):
        body["exec"]["command"] = str(folder / command)


def read_file(path: str, what: str) -> str:
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig")
    except OSError as error:
        # A key or kubeconfig given in place of its path must not be echoed.
        shown = f" {path}" if "\n" not in path and len(path) < 256 else ""
        raise CredentialError(f"{what}{shown} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise CredentialError(f"{what} {path} is not UTF-8 text. Save it as UTF-8.") from None


def from_files(paths: str) -> Kubeconfig:
    """`paths` is as in KUBECONFIG, where files that do not exist are passed over."""
    listed = [Path(path).expanduser().absolute() for path in paths.split(os.pathsep) if path]
    config = Kubeconfig(f"The kubeconfig {paths}")
    for path in [path for path in listed if os.path.exists(path)] or listed[:1]:
        document = goyaml.load(read_file(str(path), "The kubeconfig"), f"The kubeconfig {path}") or {}
        if not isinstance(document, dict):
            raise CredentialError(f"{path} is not a kubeconfig.")
        config.add(document, path.parent)
    return config


def from_option(value: Any) -> Kubeconfig:
    """The `kubeconfig` option: a path, a dictionary, or the text of a kubeconfig."""
    if isinstance(value, str) and ("\n" in value.strip() or value.lstrip().startswith("{")):
        value = goyaml.load_mapping(value, "The inline kubeconfig")
    if isinstance(value, str):
        return from_files(value.strip())
    if not isinstance(value, dict):
        raise CredentialError("`kubeconfig` must be a path or a dictionary.")
    config = Kubeconfig("The inline kubeconfig")
    config.add(value)
    return config


def default_paths() -> str:
    return os.environ.get("KUBECONFIG") or os.path.join("~", ".kube", "config")


def from_untrusted(text: str, source: str) -> Kubeconfig:
    """A kubeconfig that a cluster handed us is data: it may neither run programs nor read this machine's files."""
    config = Kubeconfig(source)
    config.add(goyaml.load_mapping(text, source))
    for body in (*config.clusters.values(), *config.users.values()):
        for name in ("exec", "auth-provider", *_PATH_FIELDS):
            if body.get(name):
                raise CredentialError(
                    f"{source} uses `{name}`, which would run a program or read a file on this machine. "
                    "Store a kubeconfig whose certificates or token are inline."
                )
    return config
