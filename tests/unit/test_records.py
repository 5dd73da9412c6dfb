"""A record behaves as the frozen dataclass that it stands for."""

import itertools
from dataclasses import FrozenInstanceError, asdict, dataclass, field, replace
from functools import cached_property

import pytest
from ansible_collections.postboot.k8s.plugins.module_utils._records import record, secret_record


def declared_with(decorator):
    @decorator
    class Base:
        name: str
        port: int = 443

    @decorator
    class Server(Base):
        notes: list = field(default_factory=list, compare=False)
        token: str = field(default="", repr=False)

        def __post_init__(self):
            if self.name == 0:
                raise ValueError

        @cached_property
        def address(self):
            return f"{self.name}:{self.port}"

    return Base, Server


def behaviour_of(decorator):
    """For each way to call the class, right or wrong, all that can be seen of the outcome."""
    base, server = declared_with(decorator)
    names = ("name", "port", "notes", "token", "unknown")
    keywords = [dict.fromkeys(chosen, 1) for count in range(6) for chosen in itertools.combinations(names, count)]
    made = []
    for positional, named in itertools.product((range(1, count) for count in range(1, 7)), [*keywords, {"name": 0}]):
        try:
            made.append(server(*positional, **named))
        except (TypeError, ValueError) as error:
            yield type(error)
        else:
            yield repr(made[-1]), asdict(made[-1]), made[-1].address, hash(made[-1]), repr(replace(made[-1], port=9))
    yield [one == other for one in made for other in (*made, base(1), (1, 443, ""))]
    yield server(1).notes is server(1).notes


def test_a_record_is_built_compared_and_shown_as_a_dataclass_is():
    assert list(behaviour_of(record)) == list(behaviour_of(dataclass(frozen=True)))


@pytest.mark.parametrize("decorator", [record, secret_record])
def test_a_record_cannot_be_changed(decorator):
    server = declared_with(decorator)[1]("a")
    with pytest.raises(FrozenInstanceError):
        server.port = 1
    with pytest.raises(FrozenInstanceError):
        del server.name


def test_a_secret_record_shows_no_value():
    assert "hunter2" not in repr(declared_with(secret_record)[1]("hunter2"))
