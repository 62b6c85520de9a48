"""The parts of which a schema is made. A codec writes a value as JSON and arrays, and reads it back."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lvtrack.model.cine import Cine


@dataclass(eq=False)
class Archive:
    """arrays: by the names under which the JSON refers to them. views: the exam's cines, once they are known."""

    arrays: Any = field(default_factory=dict)
    views: dict[str, Cine] = field(default_factory=dict)
    _written: dict[int, tuple[Any, Any]] = field(default_factory=dict)

    def once(self, value: Any, write: Callable[[], Any]) -> Any:
        """What two values share is written once. The value is held, so that no other can take its identity."""
        if id(value) not in self._written:
            self._written[id(value)] = value, write()
        return self._written[id(value)][1]

    def add(self, array: np.ndarray, name: str = "") -> dict[str, str]:
        def write() -> dict[str, str]:
            own_name = name or f"array{len(self.arrays)}"
            self.arrays[own_name] = array
            return {"array": own_name}

        return self.once(array, write)


class Codec(NamedTuple):
    """None stands for itself on both sides."""

    writer: Callable[[Any, Archive], Any]
    reader: Callable[[Any, Archive], Any]

    def write(self, value: Any, archive: Archive) -> Any:
        return None if value is None else self.writer(value, archive)

    def read(self, stored: Any, archive: Archive) -> Any:
        return None if stored is None else self.reader(stored, archive)


def simple(write: Callable[[Any], Any], read: Callable[[Any], Any]) -> Codec:
    return Codec(lambda value, _: write(value), lambda stored, _: read(stored))


TEXT = simple(str, str)
INTEGER = simple(int, int)
NUMBER = simple(float, float)
BOOLEAN = simple(bool, bool)
JSON = simple(lambda value: value, lambda stored: stored)
BYTES = simple(lambda value: base64.b64encode(value).decode(), base64.b64decode)
SMALL_ARRAY = simple(np.ndarray.tolist, np.array)
"""Within the JSON itself."""
ARRAY = Codec(lambda array, archive: archive.add(array), lambda stored, archive: archive.arrays[stored["array"]])


def sequence(item: Codec) -> Codec:
    """A tuple."""
    return Codec(
        lambda values, archive: [item.write(value, archive) for value in values],
        lambda stored, archive: tuple(item.read(each, archive) for each in stored),
    )


def pair(first: Codec, second: Codec) -> Codec:
    return Codec(
        lambda values, archive: [first.write(values[0], archive), second.write(values[1], archive)],
        lambda stored, archive: (first.read(stored[0], archive), second.read(stored[1], archive)),
    )


def mapping(item: Codec) -> Codec:
    """With text for keys."""
    return Codec(
        lambda values, archive: {key: item.write(value, archive) for key, value in values.items()},
        lambda stored, archive: {key: item.read(each, archive) for key, each in stored.items()},
    )


class Record:
    """A dataclass as a JSON object. Each keyword is a stored name, with its codec.

    Where the attribute has come to be called otherwise, give `(attribute, codec)`. A name that an older file lacks
    takes the attribute's default. `given` are the attributes that the caller supplies, or the class derives.
    """

    def __init__(self, kind: type, given: tuple[str, ...] = (), **entries: Any) -> None:
        self.kind, self.given = kind, given
        self.entries: Mapping[str, tuple[str, Codec | Record]] = {
            name: (name, entry) if isinstance(entry, Codec | Record) else entry for name, entry in entries.items()
        }

    def write(self, value: Any, archive: Archive) -> Any:
        if value is None:
            return None
        return {name: codec.write(getattr(value, own), archive) for name, (own, codec) in self.entries.items()}

    def read(self, stored: Any, archive: Archive, **given: Any) -> Any:
        if stored is None:
            return None
        values = {
            own: codec.read(stored[name], archive) for name, (own, codec) in self.entries.items() if name in stored
        }
        return self.kind(**values, **given)

    @property
    def codec(self) -> Codec:
        return Codec(self.write, self.read)


def as_row(record: Record) -> Codec:
    """A record as a list of its values, in the order of its entries."""
    return Codec(
        lambda value, archive: list(record.write(value, archive).values()),
        lambda row, archive: record.read(dict(zip(record.entries, row, strict=False)), archive),
    )
