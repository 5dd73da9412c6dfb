import pytest

from lab import binaries
from support.real_kubeadm import AgreesWithKubeadm


@pytest.mark.parametrize("version", binaries.VERSIONS)
class TestRelease(AgreesWithKubeadm):
    pass
