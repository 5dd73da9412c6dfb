"""What every finding looks at."""

from __future__ import annotations

from collections.abc import Sequence

from ...._formats.versions import Version
from ...._installed.kubeadm import Stored, read_stored
from ...._kube.cluster import Cluster
from ...._records import record
from ...etcd.membership import Membership
from ..certificates import Certificate
from ..health import Health
from ..looking import Gaps
from ..options import InfoOptions


@record
class Subject:
    cluster: Cluster
    options: InfoOptions
    gaps: Gaps
    target: Version
    health: Health
    # None without access to etcd.
    membership: Membership | None
    certificates: Sequence[Certificate]

    @property
    def stored(self) -> Stored | None:
        return read_stored(self.cluster)

    @property
    def kubeadm(self) -> Version:
        """The version that runs the next upgrade. A target that the cluster has passed predicts nothing."""
        return max(self.target, self.cluster.version)
