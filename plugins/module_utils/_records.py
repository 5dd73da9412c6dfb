"""Frozen dataclasses that cost little to import.

`dataclass(frozen=True)` compiles six methods for each class whenever it is imported, which took half of the time that
our code needs to load. Records share one set. `field`, `fields`, `replace` and `asdict` work on them as usual.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:
    # Only type checkers read it, and `typing` has it from Python 3.11.
    def dataclass_transform(**hints: Any) -> Callable[[Any], Any]:
        return lambda decorator: decorator


Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: Class) -> Class:
    return _with_methods(cls, _repr)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def secret_record(cls: Class) -> Class:
    """A record whose `repr` shows no value."""
    return _with_methods(cls, object.__repr__)


def _with_methods(cls: Class, shown: Callable[[Any], str]) -> Class:
    # Or `dataclass` works one out from the signature, which is slow too.
    cls.__doc__ = cls.__doc__ or cls.__name__
    dataclass(cls, init=False, repr=False, eq=False)
    for name, method in {**_METHODS, "__repr__": shown}.items():
        setattr(cls, name, method)
    return cls


@cache
def _fields_by_name(cls: type) -> dict[str, Field[Any]]:
    return {entry.name: entry for entry in fields(cls)}


def _init(self: Any, /, *positional: Any, **named: Any) -> None:
    declared = _fields_by_name(self.__class__)
    values = vars(self)
    values.update(zip(declared, positional), **named)
    if len(values) < len(positional) + len(named) or not named.keys() <= declared.keys():
        raise TypeError(f"{type(self).__name__} takes each of these at most once, and no other: {', '.join(declared)}")
    for name, entry in declared.items():
        if name not in values:
            values[name] = _default(self, entry)
    if hasattr(self, "__post_init__"):
        self.__post_init__()


def _default(self: Any, entry: Field[Any]) -> Any:
    if entry.default_factory is not MISSING:
        return entry.default_factory()
    if entry.default is MISSING:
        raise TypeError(f"{type(self).__name__} needs `{entry.name}`")
    return entry.default


def _compared(self: Any) -> tuple[Any, ...]:
    return tuple([getattr(self, name) for name, entry in _fields_by_name(self.__class__).items() if entry.compare])


def _eq(self: Any, other: Any) -> Any:
    return _compared(self) == _compared(other) if type(other) is type(self) else NotImplemented


def _hash(self: Any) -> int:
    return hash(_compared(self))


def _repr(self: Any) -> str:
    shown = (f"{entry.name}={getattr(self, entry.name)!r}" for entry in fields(self) if entry.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _refuse_change(self: Any, name: str, value: Any = None) -> NoReturn:
    raise FrozenInstanceError(f"cannot change the field {name!r}")


_METHODS = {
    "__init__": _init,
    "__eq__": _eq,
    "__hash__": _hash,
    "__setattr__": _refuse_change,
    "__delattr__": _refuse_change,
}
