import random

from ansible_collections.postboot.k8s.plugins.module_utils._formats.merge import clone, merge, merge_patch, same

from support.documents import random_mapping


def pairs(nulls):
    for seed in range(2000):
        chance = random.Random(seed)
        yield random_mapping(chance, nulls=False), random_mapping(chance, nulls=nulls)


def test_dictionaries_merge_null_removes_and_a_list_replaces():
    base = {"a": {"b": 1, "c": 2}, "d": [1, 2], "e": 3}
    assert merge(base, {"a": {"b": None, "x": 0}, "d": [3]}) == {"a": {"c": 2, "x": 0}, "d": [3], "e": 3}


def test_a_merge_can_be_repeated_keeps_what_is_not_named_and_alters_no_argument():
    for base, change in pairs(nulls=True):
        originals = clone([base, change])
        merged = merge(base, change)
        assert same(merge(merged, change), merged)
        assert all(same(merged[key], base[key]) for key in base.keys() - change.keys())
        assert same([base, change], originals)


def test_a_patch_leads_from_one_document_to_the_other():
    for before, after in pairs(nulls=False):
        assert same(merge(before, merge_patch(before, after)), after)
        assert (merge_patch(before, after) == {}) == same(before, after)


def test_true_is_not_one():
    assert merge_patch({"a": [1]}, {"a": [True]}) == {"a": [True]}
