import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.postboot.k8s.plugins.filter.eni_configs import CLUSTER_API_TAG, eni_configs

SUBNETS = [
    {"id": "subnet-b", "availability_zone": "b", "tags": {CLUSTER_API_TAG: "secondary"}},
    {"id": "subnet-a", "availability_zone": "a", "tags": {CLUSTER_API_TAG: "secondary"}},
    {"subnet_id": "subnet-p", "availability_zone": "a", "tags": {CLUSTER_API_TAG: "primary", "pods": "true"}},
]


@pytest.mark.parametrize("found", [SUBNETS, {"subnets": SUBNETS}], ids=["subnets", "whole result"])
def test_cluster_apis_mark_is_the_default(found):
    assert eni_configs(found) == [{"name": "a", "subnet": "subnet-a"}, {"name": "b", "subnet": "subnet-b"}]


@pytest.mark.parametrize("value", [None, True, "true"])
def test_another_tag(value):
    assert eni_configs(SUBNETS, "pods", value) == [{"name": "a", "subnet": "subnet-p"}]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((SUBNETS, None), "both in a"), ((SUBNETS, "typo"), "found no subnet"), (("text",), "ec2_vpc_subnet_info")],
)
def test_what_would_be_a_guess_is_an_error(arguments, cause):
    with pytest.raises(AnsibleFilterError, match=cause):
        eni_configs(*arguments)


def test_an_empty_list_must_be_asked_for():
    assert eni_configs(SUBNETS, "typo", allow_empty=True) == []
