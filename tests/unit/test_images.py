import random

import pytest
from ansible_collections.postboot.k8s.plugins.module_utils._errors import InputError
from ansible_collections.postboot.k8s.plugins.module_utils._formats.images import Image, clean_repository, parse_image

DIGEST = "sha256:" + "e3" * 32


def random_image(chance):
    host = chance.choice(["a.example", "a.example:5000", "localhost", "url:5000", "[fd00::1]:443", "10.0.0.1"])
    path = chance.choices(["dev", "a-b", "a__b", "x.y", "1"], k=chance.randrange(3))
    tag = chance.choice([None, "v1.2.3", "5000", "v1.2.3-eksbuild.1", "_a"])
    return host, Image("/".join([host, *path]), chance.choice(["proxy", "a.b"]), tag, chance.choice([None, DIGEST]))


def test_printing_and_parsing_agree():
    for seed in range(1000):
        host, image = random_image(random.Random(seed))
        assert parse_image(str(image)) == image
        assert image.registry == host


def test_a_new_registry_changes_the_host_alone():
    for seed in range(1000):
        host, image = random_image(random.Random(seed))
        assert str(image.with_registry("m.example:1")) == "m.example:1" + str(image).removeprefix(host)


def test_any_text_is_either_kept_or_refused():
    chance, kept = random.Random(1), 0
    for _ in range(20_000):
        text = "".join(chance.choices(["a", "a", "B", "1", ".", ":", "/", "@", "-", "_", "é", f"@{DIGEST}"], k=5))
        try:
            assert str(parse_image(text)) == text
            kept += 1
        except InputError:
            pass
    assert kept > 300


@pytest.mark.parametrize(
    ("reference", "mirrored"),
    [
        ("busybox", "m.example/library/busybox"),
        ("docker.io/busybox:1", "m.example/library/busybox:1"),
        ("calico/node:v3", "m.example/calico/node:v3"),
    ],
)
def test_a_reference_without_a_host_is_one_of_docker_hub(reference, mirrored):
    assert str(parse_image(reference).with_registry("m.example")) == mirrored


@pytest.mark.parametrize("text", ["", "url$#", "a.example/b:$@$(*", "a.example/b@sha256:47bfd", "a//b", "a" * 300])
def test_what_is_no_reference(text):
    with pytest.raises(InputError, match="not an image reference"):
        parse_image(text)


@pytest.mark.parametrize("clean", ["m.example", "m.example:5000", "m.example:5000/a/b"])
def test_a_registry_as_people_type_it(clean):
    assert {clean_repository(typed, "it") for typed in (clean, f"{clean}/", f" {clean}//\n")} == {clean}
