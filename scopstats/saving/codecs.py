"""Small pairs of functions that turn a value into JSON, and checked JSON into it."""

import math
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from scopstats.arrays import Floats
from scopstats.data.columns import plain_value
from scopstats.errors import ScopError, listed


class MalformedError(ScopError):
    """Its message begins with the place in the file."""


class Codec(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise MalformedError(f" {complaint}")


def _plain(description: str, *types: type, write: Callable[[Any], Any]) -> Codec:
    def read(value: Any) -> Any:
        require(type(value) in types, f"must be {description}")
        return value

    return Codec(write, read)


def _write_scalar(value: Any) -> Any:
    """A date, an interval or the like goes as its text, by which levels match too."""
    value = plain_value(value)
    is_plain = type(value) in (str, bool, int) or (
        type(value) is float and math.isfinite(value)
    )
    return value if is_plain else str(value)


def _read_number(value: Any) -> float:
    require(type(value) in (int, float) and math.isfinite(value), "must be a number")
    return float(value)


TEXT = _plain("text", str, write=str)
FLAG = _plain("true or false", bool, write=bool)
SCALAR = _plain("text or a number", str, bool, int, float, write=_write_scalar)
NUMBER = Codec(float, _read_number)


def whole(most: int, least: int = 0) -> Codec:
    def read(value: Any) -> int:
        is_whole = type(value) is int and least <= value <= most
        require(is_whole, f"must be a whole number from {least} to {most:,}")
        return value

    return Codec(int, read)


def choice(choices: Mapping[str, Any], name_of: Callable[[Any], str] = str) -> Codec:
    def read(value: Any) -> Any:
        require(TEXT.read(value) in choices, f"must be one of {listed(choices, 12)}")
        return choices[value]

    return Codec(name_of, read)


def optional(codec: Codec, absent: Any = None) -> Codec:
    """JSON's null stands for `absent`."""

    def write(value: Any) -> Any:
        is_absent = value is None if absent is None else value == absent
        return None if is_absent else codec.write(value)

    return Codec(write, lambda value: absent if value is None else codec.read(value))


def list_of(codec: Codec, least: int = 0, most: float = math.inf) -> Codec:
    def read(values: Any) -> tuple[Any, ...]:
        require(type(values) is list, "must be a list")
        require(least <= len(values) <= most, "has too few or too many entries")
        return tuple(_at(f"[{i}]", codec, value) for i, value in enumerate(values))

    return Codec(lambda values: list(map(codec.write, values)), read)


def array(ndim: int, most: float = math.inf) -> Codec:
    """Its shape and its numbers, row by row. `most` limits its first dimension."""

    def read(shape: tuple[int, ...], values: list[Any]) -> Floats:
        require(math.prod(shape) == len(values), "has a shape that its values lack")
        require(shape[0] <= most, "is too long")
        require({*map(type, values)} <= {int, float}, "must hold numbers")
        numbers = np.array(values, dtype=float).reshape(shape)
        require(np.isfinite(numbers).all(), "must hold finite numbers")
        return numbers

    return record(
        read,
        shape=list_of(whole(10**8), ndim, ndim),
        values=(
            lambda a: a,
            _plain("a list", list, write=lambda a: a.ravel().tolist()),
        ),
    )


def record(build: Callable[..., Any], **fields: Codec | tuple[Any, Codec]) -> Codec:
    """A JSON object. `build` gets its fields in order. Each is written from the
    attribute of that name, or from what a given function makes of the value."""
    parts: dict[str, Any] = {
        key: (attrgetter(key), each) if isinstance(each, Codec) else each
        for key, each in fields.items()
    }

    def read(value: Any) -> Any:
        require(type(value) is dict, "must be an object")
        for key in parts:
            require(key in value, f"lacks {key!r}")
        return build(
            *(_at(f".{k}", codec, value[k]) for k, (_, codec) in parts.items())
        )

    return Codec(
        lambda value: {k: c.write(get(value)) for k, (get, c) in parts.items()}, read
    )


def one_of(kinds: Mapping[str, tuple[type, Codec]]) -> Codec:
    """A record whose field "kind" says which it is."""

    def write(value: Any) -> Any:
        name = next(name for name, (kind, _) in kinds.items() if type(value) is kind)
        return {"kind": name, **kinds[name][1].write(value)}

    kind_of = record(lambda found: found[1], kind=choice(kinds))
    return Codec(write, lambda value: kind_of.read(value).read(value))


def _at(place: str, codec: Codec, value: Any) -> Any:
    try:
        return codec.read(value)
    except MalformedError as error:
        raise MalformedError(f"{place}{error}") from None
