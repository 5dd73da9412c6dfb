"""Lets Python keep the bytecode of our shared code, which Ansible's own loader would compile anew for every run."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import cache
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from types import ModuleType

_OURS = tuple(f"ansible_collections.postboot.k8s.plugins.{folder}." for folder in ("module_utils", "plugin_utils"))


@cache
def _finder_in(folder: str) -> FileFinder:
    return FileFinder(folder, (SourceFileLoader, [".py"]))


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if path and name.startswith(_OURS):
            return _finder_in(path[0]).find_spec(name)
        return None


sys.meta_path.insert(0, _Finder())
