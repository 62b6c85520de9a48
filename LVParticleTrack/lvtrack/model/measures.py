"""The numbers of one result. `definitions.py` says what each is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np

from lvtrack.model.definitions import DIRECTIONS, GROUPS, STRAIN_FIELDS, strain_key

HALF_INTERVAL = 1.645  # Deviations, for 90%.


@dataclass(frozen=True, eq=False)
class Measure:
    """`reason` says why there is no value or, failing that, no 90% interval. In an array, NaN is a missing value."""

    value: float | np.ndarray | None
    interval: tuple[float, float] | None = None
    reason: str = ""


def with_interval(value: float, deviation: float) -> Measure:
    """Of a value whose error is Gaussian."""
    half_width = HALF_INTERVAL * deviation
    return Measure(float(value), (float(value - half_width), float(value + half_width)))


def _as_measure(value: Any) -> Measure:
    if isinstance(value, Measure):
        return value
    return Measure(None, reason=value) if isinstance(value, str) else Measure(value)


@dataclass(frozen=True, eq=False)
class Measures:
    """Measures by key, and sentences on how they were taken. Each value is also an attribute, such as `edv_ml`."""

    by_key: Mapping[str, Measure]
    conventions: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, values: Mapping[str, Any], **conventions: str) -> "Measures":
        """From values or whole `Measure`s. Text in place of one is the reason why there is none."""
        return cls({key: _as_measure(value) for key, value in values.items()}, conventions)

    def __or__(self, other: "Measures") -> "Measures":
        return Measures({**self.by_key, **other.by_key}, {**self.conventions, **other.conventions})

    def __getattr__(self, key: str) -> Any:
        if key not in vars(self).get("by_key", ()):
            raise AttributeError(f"There is no measure {key!r}.")
        return self.by_key[key].value

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {key: measure.interval for key, measure in self.by_key.items() if measure.interval}

    @property
    def unavailable(self) -> dict[str, str]:
        """The reason for each missing value, and under "intervals" for missing intervals."""
        reasons = {}
        for key, measure in self.by_key.items():
            if measure.reason:
                reasons[key if measure.value is None else "intervals"] = measure.reason
        return reasons

    def group(self, name: str) -> "Measures":
        keys = (definition.key for definition in GROUPS[name])
        return Measures({key: self.by_key[key] for key in keys if key in self.by_key})

    def strain_by_direction(self) -> Any:
        """The strain's measures, and under each direction `wall_percent`, and the fields of `whole` and `segments`."""
        strain = self.group("strain")
        if not strain.by_key:
            return None
        values: dict[str, Any] = {key: measure.value for key, measure in strain.by_key.items()}
        unavailable = strain.unavailable
        for direction in DIRECTIONS:
            if whole := _strain_fields(values, direction, "whole"):
                segments = _strain_fields(values, direction, "segments")
                wall_percent = values[f"{direction}_wall_percent"]
                values[direction] = SimpleNamespace(whole=whole, segments=segments, wall_percent=wall_percent)
            else:
                values[direction] = None
                unavailable[direction] = unavailable[f"{direction}_percent"]
        return SimpleNamespace(**values, unavailable=unavailable)


def _strain_fields(values: Mapping[str, Any], direction: str, region: str) -> SimpleNamespace | None:
    fields = {name: values.get(strain_key(direction, region, name)) for name in STRAIN_FIELDS}
    return None if fields["percent"] is None else SimpleNamespace(**fields)
