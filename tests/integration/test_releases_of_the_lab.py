import pytest

from lab import binaries
from support.real_kubeadm import AgreesWithKubeadm


@pytest.mark.parametrize("version", [binaries.OLD, binaries.NEWEST])
class TestRelease(AgreesWithKubeadm):
    pass
