import os
import sys

from support.checkout import collections_path

sys.path.insert(0, str(collections_path()))

# No test may reach the machine's own clusters, or go through its proxy.
for name in list(os.environ):
    if name.startswith("K8S_AUTH_") or name.upper() in ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"):
        del os.environ[name]
os.environ["KUBECONFIG"] = os.devnull
