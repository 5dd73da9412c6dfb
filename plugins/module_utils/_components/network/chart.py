"""A chart archive, and what can be read from it without helm."""

from __future__ import annotations

import io
import re
import tarfile
import zlib
from functools import cached_property
from typing import Any

from ..._errors import InputError
from ..._formats import goyaml
from ..._formats.versions import Version, find_version
from ..._records import record
from ..._sources.files import File

# helm's own limit.
_LARGEST = 100 * 2**20
_ASKED_API = re.compile(r'APIVersions\.Has\s+"([^"]+)/([A-Z]\w*)"')


@record
class Chart:
    archive: File

    @cached_property
    def files(self) -> dict[str, bytes]:
        """By their path inside the chart."""
        files = {}
        size = 0
        try:
            with tarfile.open(fileobj=io.BytesIO(self.archive.content)) as archive:
                for member in archive:
                    size += member.size
                    if size > _LARGEST:
                        raise InputError(f"{self.archive.name} is too large for a chart.")
                    content = archive.extractfile(member) if member.isfile() else None
                    if content:
                        files[member.name.partition("/")[2]] = content.read()
        except (tarfile.TarError, OSError, EOFError, zlib.error):
            raise InputError(f"{self.archive.name} is damaged, or not a chart archive. Fetch it again.") from None
        if "Chart.yaml" not in files:
            raise InputError(f"{self.archive.name} has no Chart.yaml. Make the archive with `helm package`.")
        return files

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return self._mapping("Chart.yaml")

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return self._mapping("values.yaml")

    @property
    def version(self) -> Version | None:
        return find_version(self.metadata.get("version"))

    @cached_property
    def templates(self) -> str:
        return "\n".join(text.decode(errors="replace") for path, text in self.files.items() if "templates/" in path)

    @property
    def asked_kinds(self) -> set[tuple[str, str]]:
        """The (apiVersion, kind) pairs of which it asks whether the server has them."""
        return set(_ASKED_API.findall(self.templates))

    def _mapping(self, path: str) -> dict[str, Any]:
        return goyaml.load_mapping(self.files.get(path, b"").decode(errors="replace"), f"{path} in {self.archive.name}")
