"""Container image references."""

from __future__ import annotations

import re
from dataclasses import replace

from .._errors import InputError
from .._records import record
from .versions import Version, find_version

_HOST = r"(?:[A-Za-z0-9](?:[A-Za-z0-9.-]*[A-Za-z0-9])?|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?"
_SEGMENT = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
_REPOSITORY = re.compile(rf"{_HOST}(?:/{_SEGMENT})*")
_REFERENCE = re.compile(
    rf"(?:(?P<repository>{_REPOSITORY.pattern})/)?(?P<name>{_SEGMENT})"
    r"(?::(?P<tag>\w[\w.-]{0,127}))?(?:@(?P<digest>[a-z0-9]+(?:[.+_-][a-z0-9]+)*:[0-9A-Fa-f]{32,}))?",
    re.ASCII,
)
_MAX_NAME_LENGTH = 255


@record
class Image:
    """`repository` is all that stands before the last slash, as in kubeadm's `imageRepository`."""

    repository: str
    name: str
    tag: str | None = None
    digest: str | None = None

    @property
    def registry(self) -> str:
        """The host, or "" where the reference leaves it to the runtime."""
        first = self.repository.partition("/")[0]
        return first if "." in first or ":" in first or first == "localhost" or first != first.lower() else ""

    @property
    def version(self) -> Version | None:
        return find_version(self.tag)

    def with_repository(self, repository: str) -> Image:
        return replace(self, repository=repository)

    def with_registry(self, registry: str) -> Image:
        """Replaces the host, and keeps the path, tag and digest."""
        path = self.repository[len(self.registry) :].strip("/")
        if not path and self.registry in ("", "docker.io"):
            path = "library"
        return replace(self, repository=f"{registry}/{path}".rstrip("/"))

    def with_tag(self, tag: str) -> Image:
        tag = re.sub(r"[^A-Za-z0-9_.-]", "_", tag)
        if self.digest and tag != self.tag:
            raise InputError(
                f"The image {self} is pinned by digest, so a new tag would change nothing. "
                "Give the whole new reference in `image`."
            )
        return replace(self, tag=tag)

    def __str__(self) -> str:
        path = f"{self.repository}/{self.name}" if self.repository else self.name
        return path + (f":{self.tag}" if self.tag else "") + (f"@{self.digest}" if self.digest else "")


def parse_image(text: str, what: str = "The image") -> Image:
    text = str(text).strip()
    match = _REFERENCE.fullmatch(text) if len(text) < 1024 else None
    if not match or match.end("name") > _MAX_NAME_LENGTH:
        raise InputError(f'{what} "{text}" is not an image reference of the form host[:port]/path/name:tag.')
    return Image(match["repository"] or "", match["name"], match["tag"], match["digest"])


def clean_repository(text: str, what: str) -> str:
    """A registry or repository as typed: it may have a port, a path and a trailing slash."""
    repository = str(text).strip().rstrip("/")
    if "://" in repository or "@" in repository:
        raise InputError(f"{what} takes no scheme, login or digest. Write it as host[:port][/path].")
    if len(repository) > _MAX_NAME_LENGTH or not _REPOSITORY.fullmatch(repository):
        raise InputError(f'{what} "{text}" is not of the form host[:port][/path], with the path in lower case.')
    return repository
