"""The options that say where manifests come from."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  src:
    description:
      - A file, a folder or an HTTP(S) URL, or a list of them. It stands in for the download of an official release.
      - Files are read on the controller, and found and decrypted as M(ansible.builtin.copy) does it. They are not
        templates. A folder gives its C(.yaml), C(.yml) and C(.json) files, those in subfolders too.
      - URLs are fetched where the task runs.
    type: raw
  remote_src:
    description: Read the paths in O(src) on the host where the task runs.
    type: bool
    default: false
  checksum:
    description:
      - C(sha256:...) of the download. With several sources, one for each entry of O(src), and then one for C(git).
      - That of a folder is of its files, joined in the order of their names.
    type: list
    elements: str
  mirror:
    description: A base URL that replaces the scheme and the host of every download. The path stays.
    type: str
  cache_dir:
    description:
      - Where downloads are kept. Otherwise E(POSTBOOT_CACHE_DIR), then C(~/.cache/postboot.k8s).
      - An official release, a git commit and a source with a O(checksum) are fetched once. Any other is fetched on
        each run, and its last copy is used, with a warning, while its server does not answer.
      - A download that holds a Secret's values is never kept.
    type: path
  image_registry:
    description:
      - Replaces the registry host of every image. The path, tag and digest stay. It may have a port and a path.
      - Left out, the installed registry stays. An empty string returns to the source's own.
    type: str
  prune:
    description:
      - Delete what an earlier run applied and the source no longer holds, once the rollouts are done.
      - With C(state=absent), V(false) keeps the CRDs, and so the objects of their kinds.
    type: bool
    default: true
"""

    INLINE = r"""
options:
  git:
    description: Manifests in a git repository. The C(git) program fetches them where the task runs, with its own login.
    type: dict
    suboptions:
      repo:
        description: The repository's URL or path.
        type: str
        required: true
      ref:
        description: A branch, a tag or a whole commit id.
        type: str
        default: HEAD
      path:
        description: A file or folder in it.
        type: str
        default: .
  definition:
    description: An object, a list of objects, or YAML text. It is applied together with O(src) and O(git).
    type: raw
"""
