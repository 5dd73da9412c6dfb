# Copyright (c) the postboot.k8s authors
# GNU General Public License v3.0 or later (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: coredns
short_description: Install, upgrade, configure or remove CoreDNS
version_added: 1.0.0
author: postboot.k8s authors (@postboot)
description:
  - Installs CoreDNS under kubeadm's names, or changes the one that is there.
  - An upgrade completes its RBAC first. It then moves the old pods to a copy of their Corefile, stores the migrated
    one, and changes the image, so that every pod always has a Corefile that it can load. Comments, layout and unknown
    plugins stay.
  - An image that the task names is recorded in C(kubeadm-config), so that C(kubeadm upgrade) keeps it.
  - Its checks are C(downgrade), C(unknown_version), C(kubeadm_ceiling), C(invalid_corefile), C(no_dns),
    C(dns_loop), C(will_be_undone) and C(foreign_owner).
extends_documentation_fragment:
  - postboot.k8s._cluster
  - postboot.k8s._connection
  - postboot.k8s._eks
options:
  state:
    description:
      - V(present) installs CoreDNS, or restores its missing parts.
      - V(absent) removes it with its ConfigMap, Service and RBAC so that C(kubeadm upgrade) does not bring it back. The
        other options are then not used.
      - Without it, a missing CoreDNS stays missing.
    type: str
    choices: [present, absent]
  version:
    description:
      - The version of CoreDNS, such as V(1.12.1). A new install defaults to that of the cluster's kubeadm.
      - Where a vendor build runs, as on EKS, give the vendor's whole tag. It is never guessed.
    type: raw
  image_repository:
    description:
      - All that stands before the last C(/coredns) in the image. The tag and digest stay.
      - A new install defaults to where kubeadm would pull from.
    type: str
  image:
    description: The whole image reference, in place of O(version) and O(image_repository).
    type: str
  replicas:
    description: The number of pods. A new install has 2.
    type: int
  resources:
    description: Merged into the container's C(limits) and C(requests). V(null) removes one.
    type: dict
  corefile:
    description:
      - The whole Corefile. It is checked against the version, and stored as written, without migration.
      - One that would stop answering for the cluster's Services is refused.
    type: str
  stub_domains:
    description:
      - Zones, each with the list of name servers that it is forwarded to. V(null) removes a zone, and zones that are
        not named stay.
      - A server is an IP address, with a port if that is not 53.
    type: dict
  cluster_ip:
    description:
      - The address of the Service C(kube-dns). A new install defaults to the tenth address of the service range.
      - Where there is none, a Service C(coredns) that selects the pods counts, as kubespray makes it.
      - A Service cannot change its address, so another one than it has is an error.
    type: str
  patches:
    description:
      - Changes to the Deployment, ConfigMap, Service, ServiceAccount or ClusterRole of CoreDNS.
      - Each entry has a C(target), with C(kind) and C(name), and a C(patch). As in kustomize, a dictionary is a
        strategic merge patch, and a list is a JSON patch. A target that matches nothing is an error.
      - Left out, those of the last run stay, and each run restores what C(kubeadm upgrade) has reset. They are kept in
        the ConfigMap C(postboot-patches-coredns). A patch that leaves the list is undone, and V([]) undoes all.
      - A patch that disagrees with another option is an error. A patched ConfigMap rolls the pods.
      - A Corefile in a patch is stored as written, without migration.
    type: list
    elements: dict
    version_added: 1.1.0
"""

EXAMPLES = r"""
- name: Install CoreDNS on a control plane that has none
  postboot.k8s.coredns:
    state: present

- name: Upgrade it, give it more memory, and forward the company's zone
  postboot.k8s.coredns:
    version: 1.12.1
    resources:
      limits:
        memory: 512Mi
    stub_domains:
      corp.example: [10.0.0.2, 10.0.0.3]

- name: Let it run on the infrastructure nodes too
  postboot.k8s.coredns:
    patches:
      - target: {kind: Deployment, name: coredns}
        patch:
          - op: add
            path: /spec/template/spec/tolerations/-
            value: {key: infrastructure, operator: Exists}
"""

RETURN = r"""
addon_version:
  description: The version of the managed add-on, with its build.
  returned: with O(managed_by=eks), when the add-on is installed
  type: str
  version_added: 1.1.0
image:
  description: The image that CoreDNS has.
  returned: when CoreDNS is installed
  type: str
corefile:
  description: Its Corefile.
  returned: when CoreDNS reads it from the ConfigMap C(coredns)
  type: str
cluster_ip:
  description: The address of the Service C(kube-dns), which kubelets need as C(clusterDNS).
  returned: with O(state=present) or O(cluster_ip)
  type: str
"""

from ..module_utils._components.eks.modules import COREDNS as MODULE
from ..module_utils._main import run_module


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
