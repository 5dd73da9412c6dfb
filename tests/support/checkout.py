"""Makes this checkout loadable as the collection `postboot.k8s`, whatever its folder is called."""

import hashlib
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("POSTBOOT_DEV_CACHE") or Path.home() / ".cache" / "postboot-k8s-dev")


def collections_path():
    """A folder for ANSIBLE_COLLECTIONS_PATH. It is outside the checkout, where the link would be a loop."""
    path = CACHE / "collections" / hashlib.sha256(bytes(ROOT)).hexdigest()[:12]
    link = path / "ansible_collections" / "postboot" / "k8s"
    link.parent.mkdir(parents=True, exist_ok=True)
    if not link.is_symlink():
        link.symlink_to(ROOT)
    return path


if __name__ == "__main__":
    print(collections_path())
