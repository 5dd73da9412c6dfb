# Copyright (c) the postboot.k8s authors
# GNU General Public License v3.0 or later (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kube_proxy_state
short_description: Install, configure or remove kube-proxy
version_added: 1.0.0
author: postboot.k8s authors (@postboot)
description:
  - Sets kube-proxy's image and configuration, and rolls its pods once when the configuration changed.
  - Works on the kube-proxy of kubeadm or EKS, and on a cluster that has none. A managed add-on needs O(managed_by=eks).
  - Its checks are C(no_replacement), C(version_skew), C(cidr_overlap), C(cidr_mismatch), C(unknown_setting),
    C(unknown_feature_gate), C(invalid_setting), C(unmounted_file), C(setting_mismatch) and C(foreign_owner).
extends_documentation_fragment:
  - postboot.k8s._cluster
  - postboot.k8s._connection
  - postboot.k8s._eks
options:
  state:
    description:
      - V(present) installs kube-proxy under kubeadm's names, or restores its missing parts.
      - V(absent) removes it with its ConfigMap and RBAC so that C(kubeadm upgrade) does not bring it back, and records
        the Event C(DeletedKubeProxy). The other options are then not used.
      - Without it, a missing kube-proxy stays missing.
    type: str
    choices: [present, absent]
  version:
    description:
      - The image's tag, such as V(v1.34.3). A new install defaults to the API server's version.
      - Where a vendor build runs, as on EKS, give the vendor's whole tag. It is never guessed.
    type: raw
  image_repository:
    description:
      - All that stands before C(/kube-proxy) in the image. The tag and digest stay.
      - A new install defaults to kubeadm's C(imageRepository).
    type: str
  image:
    description: The whole image reference, in place of O(version) and O(image_repository).
    type: str
  mode:
    description:
      - The proxy mode. An empty string leaves the choice to kube-proxy.
      - V(nftables) needs kube-proxy 1.31, or 1.29 with the feature gate C(NFTablesProxyMode).
      - A switch to or from V(nftables) interrupts Services on each node for a moment, because kube-proxy clears the old
        rules before it writes the new.
    type: str
    choices: [iptables, ipvs, nftables, ""]
  config:
    description:
      - Merged into the KubeProxyConfiguration. V(null) removes a key, and a list replaces the list.
      - Text from a template is converted to the field's type. A name or a value that this version of kube-proxy would
        reject or ignore is refused.
    type: dict
  api_server:
    description:
      - The address at which kube-proxy reaches the API server, as C(host:port) or an URL.
      - A new install defaults to kubeadm's C(controlPlaneEndpoint), then to the cluster's published address, then to
        the one that this task uses.
    type: str
  patches:
    description:
      - Changes to the DaemonSet, ConfigMap or ServiceAccount of kube-proxy.
      - Each entry has a C(target), with C(kind) and C(name), and a C(patch). As in kustomize, a dictionary is a
        strategic merge patch, and a list is a JSON patch. A target that matches nothing is an error.
      - Left out, those of the last run stay, and each run restores what C(kubeadm upgrade) has reset. They are kept in
        the ConfigMap C(postboot-patches-kube-proxy). A patch that leaves the list is undone, and V([]) undoes all.
      - A patch that disagrees with another option is an error. A patched ConfigMap rolls the pods.
    type: list
    elements: dict
    version_added: 1.1.0
"""

EXAMPLES = r"""
- name: Switch to nftables, with an image from a mirror
  postboot.k8s.kube_proxy_state:
    mode: nftables
    image_repository: mirror.example.com:5000/k8s
    config:
      metricsBindAddress: 0.0.0.0:10249

- name: Reserve CPU for it
  postboot.k8s.kube_proxy_state:
    patches:
      - target: {kind: DaemonSet, name: kube-proxy}
        patch:
          spec:
            template:
              spec:
                containers:
                  - name: kube-proxy
                    resources: {requests: {cpu: 100m}}

- name: Remove kube-proxy for good, once something replaces it
  postboot.k8s.kube_proxy_state:
    state: absent
"""

RETURN = r"""
addon_version:
  description: The version of the managed add-on, with its build.
  returned: with O(managed_by=eks), when the add-on is installed
  type: str
  version_added: 1.1.0
image:
  description: The image that kube-proxy has.
  returned: when kube-proxy is installed
  type: str
mode:
  description: Its proxy mode.
  returned: when kube-proxy reads its configuration from a ConfigMap
  type: str
"""

from ..module_utils._components.eks.modules import KUBE_PROXY as MODULE
from ..module_utils._main import run_module


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
