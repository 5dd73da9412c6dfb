# Copyright (c) the postboot.k8s authors
# GNU General Public License v3.0 or later (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: eni_configs
short_description: Turn tagged subnets into the eni_configs of aws_node_cni
version_added: 1.0.0
author: postboot.k8s authors (@postboot)
description:
  - Chooses subnets by a tag, and gives one entry for each zone.
  - Two chosen subnets in one zone are an error. So is finding none, because an empty list would turn custom
    networking off.
positional: tag, value
options:
  _input:
    description: The result of the module C(amazon.aws.ec2_vpc_subnet_info), or its C(subnets).
    type: raw
    required: true
  tag:
    description: The key of the tag. The default is Cluster API's mark. V(null) chooses every subnet.
    type: str
    default: sigs.k8s.io/cluster-api-provider-aws/association
  value:
    description: The value that the tag must have. For Cluster API's mark it defaults to V(secondary), else to any.
    type: str
  allow_empty:
    description: Give an empty list when no subnet has the tag.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Give pods the subnets that are tagged for them
  postboot.k8s.aws_node_cni:
    eni_configs: "{{ found.subnets | postboot.k8s.eni_configs('purpose', 'pods') }}"
"""

RETURN = r"""
_value:
  description: Entries with C(name), the zone, and C(subnet), the id, in the order of the zones.
  type: list
  elements: dict
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError

CLUSTER_API_TAG = "sigs.k8s.io/cluster-api-provider-aws/association"


def eni_configs(
    found: Any, tag: str | None = CLUSTER_API_TAG, value: object = None, allow_empty: bool = False
) -> list[dict[str, str]]:
    subnets = found.get("subnets") if isinstance(found, Mapping) else found
    if not isinstance(subnets, Sequence) or not all(map(_is_subnet, subnets)):
        raise AnsibleFilterError("eni_configs takes the subnets that amazon.aws.ec2_vpc_subnet_info returns.")
    value = "secondary" if value is None and tag == CLUSTER_API_TAG else value
    spelled = str(value).lower() if isinstance(value, bool) else str(value)
    by_zone: dict[str, str] = {}
    for subnet in subnets:
        tags, zone, identifier = subnet.get("tags") or {}, subnet["availability_zone"], _id_of(subnet)
        is_chosen = tag is None or (tag in tags and (value is None or tags[tag] == spelled))
        if is_chosen and by_zone.setdefault(zone, identifier) != identifier:
            raise AnsibleFilterError(
                f"The subnets {by_zone[zone]} and {identifier} are both in {zone}, which can have one ENIConfig. "
                "Choose by a tag that only one of them has."
            )
    if not by_zone and not allow_empty:
        wanted = f" with the tag {tag}{'' if value is None else '=' + spelled}" if tag else ""
        raise AnsibleFilterError(f"eni_configs found no subnet{wanted}. Check the tag, or pass allow_empty=true.")
    return [{"name": zone, "subnet": by_zone[zone]} for zone in sorted(by_zone)]


def _id_of(subnet: Mapping[str, Any]) -> str:
    return str(subnet.get("subnet_id") or subnet.get("id") or "")


def _is_subnet(entry: object) -> bool:
    return isinstance(entry, Mapping) and "availability_zone" in entry and bool(_id_of(entry))


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"eni_configs": eni_configs}
