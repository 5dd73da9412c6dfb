"""What the users of a transport need to know of it. A controller that only ships modules may lack urllib3."""

from __future__ import annotations

import json
from typing import Any

from .._records import record

USER_AGENT = "postboot.k8s"
PARALLEL_REQUESTS = 6


@record
class Reply:
    status: int
    data: bytes
    # An earlier attempt got no clear answer, so it may have been carried out.
    repeated: bool = False

    def json(self) -> Any:
        return json.loads(self.data)
