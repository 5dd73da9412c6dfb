"""Python environments other than the tests' own, made once in the cache."""

import hashlib
import subprocess

from lab import binaries
from support.checkout import CACHE


def environment(python, *requirements):
    """The bin folder of a virtual environment on conda-forge's build of this Python."""
    folder = CACHE / "environments" / hashlib.sha256(repr((python, requirements)).encode()).hexdigest()[:12]
    if not (folder / ".complete").exists():
        subprocess.run([binaries.programs(f"python={python}") / "python", "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "-qq", "--no-compile", *requirements], check=True)
        (folder / ".complete").touch()
    return folder / "bin"
