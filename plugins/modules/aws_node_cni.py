# Copyright (c) the postboot.k8s authors
# GNU General Public License v3.0 or later (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: aws_node_cni
short_description: Configure, upgrade or remove the AWS VPC CNI
version_added: 1.0.0
author: postboot.k8s authors (@postboot)
description:
  - Sets the variables of the DaemonSet C(aws-node), keeps its ENIConfigs equal to a list, and installs or upgrades it.
  - An C(aws-node) that EKS manages as an add-on needs O(managed_by=eks). Only then does it call AWS.
  - C(pending) lists the nodes that must be replaced to take up a change.
  - Its checks are C(data_kept), C(missing_dependency), C(stale_source),
    C(uncovered_node), C(eni_config_in_use), C(invalid_env), C(no_replacement), C(downgrade),
    C(version_jump), C(version_mismatch), C(other_plugin),
    C(unknown_install), C(crd_in_use) and C(foreign_owner).
extends_documentation_fragment:
  - postboot.k8s._cluster
  - postboot.k8s._connection
  - postboot.k8s._eks
  - postboot.k8s._manifests
options:
  state:
    description:
      - V(absent) removes C(aws-node) with its RBAC, its ConfigMap and our ENIConfigs, and records the Event
        C(DeletedVPCCNI). The CRD stays, and so does what has the label C(aws.cluster.x-k8s.io/prevent-deletion).
    type: str
    choices: [present, absent]
    default: present
  eni_configs:
    description:
      - Makes our ENIConfigs equal this list, and turns custom networking on. An empty list turns it off.
      - The filter P(postboot.k8s.eni_configs#filter) makes the list from tagged subnets.
    type: list
    elements: dict
    suboptions:
      name:
        description: The value that O(eni_config_label) has on its nodes, which is usually their zone.
        type: str
        required: true
        aliases: [availability_zone]
      subnet:
        description: The id of the subnet for their pods.
        type: str
        required: true
      security_groups:
        description: In place of O(security_groups), for this ENIConfig.
        type: list
        elements: str
  security_groups:
    description: The ids of the security groups for each of O(eni_configs). With none, pods get those of their node.
    type: list
    elements: str
  cluster_name:
    description: Labels the ENIConfigs as ours. Only those with this label are pruned.
    type: str
    default: default
  eni_config_label:
    description: The node label that names a node's ENIConfig. Otherwise the one already set, then the zone's.
    type: str
  prefix_delegation:
    description: Whether nodes get whole prefixes in place of single addresses.
    type: bool
  env:
    description:
      - Variables of C(aws-node). V(null) removes one. Numbers and booleans become text.
      - C(DISABLE_TCP_EARLY_DEMUX) goes to the init container. C(ENABLE_IPv6) and C(ENABLE_V6_EGRESS) go to every
        container that needs them.
    type: dict
  version:
    description:
      - Installs this release or upgrades to it. Without it or O(src), a missing C(aws-node) is an error.
      - The live variables, the settings in its ConfigMap, its IAM role and its registry stay.
      - So does whatever else the first run finds changed from the official release, such as a toleration.
      - A first install pulls from the region that EKS's kube-proxy or CoreDNS comes from.
    type: raw
"""

EXAMPLES = r"""
- name: Give pods a subnet of their own in each zone
  postboot.k8s.aws_node_cni:
    security_groups: [sg-0123456789abcdef0]
    eni_configs:
      - {name: us-west-2a, subnet: subnet-0aaaaaaaaaaaaaaaa}
      - {name: us-west-2b, subnet: subnet-0bbbbbbbbbbbbbbbb}

- name: Upgrade, and turn prefix delegation on
  postboot.k8s.aws_node_cni:
    version: v1.23.0
    prefix_delegation: true
"""

RETURN = r"""
addon_version:
  description: The version of the managed add-on, with its build.
  returned: with O(managed_by=eks), when the add-on is installed
  type: str
  version_added: 1.1.0
carried:
  description: Each object that is kept different from the release, with the fields that differ.
  returned: when manifests are applied
  type: list
  elements: str
  version_added: 1.1.0
drift:
  description:
    - The fields that people have added to the set's objects, each with C(kind), C(namespace), C(name), C(path) (a JSON
      pointer), C(item) (the key of a list's item) and C(manager).
  returned: when manifests are applied
  type: list
  elements: dict
  version_added: 1.1.0
images:
  description: The images that C(aws-node) needs.
  returned: when it is installed
  type: list
  elements: str
version:
  description: Its version, as its image tells it.
  returned: when it is installed
  type: str
"""

from ..module_utils._components.eks.modules import AWS_NODE as MODULE
from ..module_utils._main import run_module


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
