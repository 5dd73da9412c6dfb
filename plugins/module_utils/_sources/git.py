"""The files at one path of one commit. They are read from git's objects, so a link in the repository leads nowhere."""

from __future__ import annotations

import posixpath
import re
import tempfile
from pathlib import Path

from .._errors import InputError
from .cache import Unavailable
from .files import MAX_BYTES, File, is_manifest, too_large
from .programs import run_program

_VARIABLES = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh", "LC_ALL": "C"}
_NO_SUCH_REF = re.compile(r"couldn't find remote ref|not our ref|invalid refspec")


def is_commit(ref: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", ref))


def fetch_files(repo: str, ref: str, path: str, shown: str) -> list[File]:
    path = posixpath.normpath(path.strip().strip("/") or ".")
    with tempfile.TemporaryDirectory(prefix="postboot-git-") as folder:

        def git(*arguments: str) -> bytes:
            output, complaint = run_program(["git", "--git-dir", folder, *arguments], "`git`", _VARIABLES)
            if complaint and _NO_SUCH_REF.search(complaint):
                raise InputError(f'{shown} has no branch, tag or commit "{ref}". A commit needs its whole id.')
            if complaint:
                raise (Unavailable if arguments[0] == "fetch" else InputError)(f"{shown} cannot be read: {complaint}.")
            return output

        git("init", "--bare", "--quiet")
        git("fetch", "--quiet", "--depth", "1", "--no-tags", "--", repo, ref)
        listing = git("ls-tree", "-r", "-l", "-z", "FETCH_HEAD", "--", path).decode(errors="replace")
        entries = {
            name: facts.split() for facts, _, name in (line.partition("\t") for line in listing.split("\0")[:-1])
        }
        if not entries:
            raise InputError(f'{shown} has nothing at "{path}" in {ref}. Check `git.path`.')
        names = sorted(
            (name for name in entries if name == path or is_manifest(Path(name).relative_to(path))), key=Path
        )
        for name in names:
            if not entries[name][0].startswith("100"):
                raise InputError(f"{name} in {shown} is a link or a submodule. Name what it leads to instead.")
        if sum(int(entries[name][3]) for name in names) > MAX_BYTES:
            raise too_large(shown)
        return [File(f"{name} in {shown}", git("cat-file", "blob", entries[name][2])) for name in names]
