"""Curves over the cycle and plots of agreement, as inline SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lvtrack.export.report.markup import Markup, tag

# The plot's edges and middle within the picture.
_VIEW_BOX = "0 0 320 222"
_LEFT = 40.0
_RIGHT = 308.0
_TOP = 38.0
_BOTTOM = 184.0
_MIDDLE = 174

_USUAL_TICKS = 5
_ROUND_STEPS = (1, 2, 5, 10)
_DOT_RADIUS = 3
_CROWDED_DOT_RADIUS = 1.6
_CROWDED_FROM_DOTS = 150
_MARGIN_OF_RANGE = 0.03
_MARGIN_OF_VALUE = 0.01
_LEAST_MARGIN = 0.2


class Dot(NamedTuple):
    """One study's two values, and the address that its point opens."""

    cohort: float
    reference: float
    name: str
    address: str


@dataclass(frozen=True, eq=False)
class _Axes:
    """The ticks of each axis. y spans its ticks, and x spans `x_ends`."""

    x_ends: ArrayLike
    x_ticks: Sequence[float] | np.ndarray
    y_ticks: np.ndarray

    def x(self, value: float) -> float:
        return float(np.interp(value, np.asarray(self.x_ends), [_LEFT, _RIGHT]))

    def y(self, value: float) -> float:
        return float(np.interp(value, self.y_ticks[[0, -1]], [_BOTTOM, _TOP]))

    def horizontal_line(self, value: float, style: str) -> Markup:
        return tag("line", x1=_LEFT, x2=_RIGHT, y1=self.y(value), y2=self.y(value), class_=style)

    def polyline(self, xs: np.ndarray, ys: np.ndarray, style: str) -> Markup:
        points = (f"{self.x(x):.1f},{self.y(y):.1f}" for x, y in zip(xs, ys, strict=True) if np.isfinite(y))
        return tag("polyline", points=" ".join(points), class_=style)

    def svg(self, title: str, x_label: str, *content: Markup, role: str = "img") -> Markup:
        parts = [tag("text", title, x=_MIDDLE, y=15, class_="title")]
        for tick in self.y_ticks:
            parts.append(self.horizontal_line(tick, "zero" if tick == 0 else "rule"))
            parts.append(tag("text", f"{tick:zg}", x=_LEFT - 6, y=self.y(tick) + 4, class_="end"))
        parts += [tag("text", f"{tick:zg}", x=self.x(tick), y=_BOTTOM + 15) for tick in self.x_ticks]
        parts.append(tag("text", x_label, x=_MIDDLE, y=_BOTTOM + 31))
        return tag("svg", *parts, *content, viewBox=_VIEW_BOX, class_="chart", role=role, aria_label=title)


def curve_svg(
    title: str,
    values: np.ndarray,
    times_ms: np.ndarray | None,
    marks: dict[str, int],
    faint: np.ndarray | None = None,
) -> Markup:
    """`values` (frames,) on an axis that includes 0, with the frames in `marks` named.

    faint: (frames, n) further curves to draw behind it.
    """
    times = np.arange(len(values), dtype=float) if times_ms is None else times_ms
    faint_curves = [] if faint is None else list(faint.T)
    all_values = np.concatenate([[0.0], values, *faint_curves])
    first, last = times[0], times[-1]
    x_ticks = [tick for tick in _ticks(first, last) if first <= tick <= last and tick == round(tick)]
    axes = _Axes((first, last), x_ticks, _ticks(np.nanmin(all_values), np.nanmax(all_values)))

    parts = []
    for name, frame in marks.items():
        x = axes.x(times[frame])
        parts.append(tag("line", x1=x, x2=x, y1=_TOP, y2=_BOTTOM, class_="mark"))
        parts.append(tag("text", name, x=x, y=_TOP - 4))
    parts += [axes.polyline(times, curve, "faint") for curve in faint_curves]
    parts.append(axes.polyline(times, values, "curve"))
    return axes.svg(title, "Frame" if times_ms is None else "Time, ms", *parts)


def bland_altman_svg(title: str, dots: Sequence[Dot], bias: float, limits: Sequence[float]) -> Markup:
    means = [(dot.cohort + dot.reference) / 2 for dot in dots]
    differences = [dot.cohort - dot.reference for dot in dots]
    x_ticks = _ticks_with_margin(means)
    axes = _Axes(x_ticks[[0, -1]], x_ticks, _ticks_with_margin([0, *differences, *limits]))
    return axes.svg(
        title,
        "Mean of the two",
        _y_label("Cohort minus reference"),
        _dots(axes, dots, means, differences),
        axes.horizontal_line(bias, "bias"),
        *(axes.horizontal_line(limit, "limit") for limit in limits),
        role="group",
    )


def scatter_svg(title: str, dots: Sequence[Dot]) -> Markup:
    """With the line of identity."""
    cohort = [dot.cohort for dot in dots]
    reference = [dot.reference for dot in dots]
    ticks = _ticks_with_margin(cohort + reference)
    axes = _Axes(ticks[[0, -1]], ticks, ticks)
    identity = tag("line", x1=_LEFT, x2=_RIGHT, y1=_BOTTOM, y2=_TOP, class_="mark")
    points = _dots(axes, dots, reference, cohort)
    return axes.svg(title, "Reference", _y_label("Cohort"), identity, points, role="group")


def _y_label(text: str) -> Markup:
    return tag("text", text, x=12, y=_TOP - 8, class_="start")


def _dots(axes: _Axes, dots: Sequence[Dot], xs: Sequence[float], ys: Sequence[float]) -> Markup:
    radius = _DOT_RADIUS if len(dots) < _CROWDED_FROM_DOTS else _CROWDED_DOT_RADIUS
    links = []
    for dot, x, y in zip(dots, xs, ys, strict=True):
        tooltip = tag("title", f"{dot.name}: {dot.cohort:.1f} against {dot.reference:.1f}")
        circle = tag("circle", cx=axes.x(x), cy=axes.y(y), r=radius)
        links.append(tag("a", tooltip, circle, href=dot.address))
    return tag("g", *links, class_="dots")


def _ticks_with_margin(values: Sequence[float]) -> np.ndarray:
    """No point sits on the frame, and equal values still get an axis."""
    low, high = min(values), max(values)
    margin = max(_MARGIN_OF_RANGE * (high - low), _MARGIN_OF_VALUE * max(abs(low), abs(high)), _LEAST_MARGIN)
    return _ticks(low - margin, high + margin)


def _ticks(low: float, high: float) -> np.ndarray:
    """Round values that span `low` to `high`."""
    rough_step = max(high - low, 1e-3) / _USUAL_TICKS
    power_of_ten = 10 ** math.floor(math.log10(rough_step))
    step = next(factor * power_of_ten for factor in _ROUND_STEPS if factor * power_of_ten >= rough_step)
    first = math.floor(low / step)
    last = max(math.ceil(high / step), first + 1)
    return np.arange(first, last + 1) * float(step)
