"""The phantom cut along its long axis, with the exact hinges and borders of that cut."""

from dataclasses import dataclass

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.contours import Border
from lvtrack.model.grid import Grid
from lvtrack.model.views import VIEW_DEG
from lvtrack.phantom.body import draw_body
from lvtrack.phantom.heart import Heart, squeeze_curve
from lvtrack.phantom.render import magnitude
from lvtrack.phantom.scan import Scan
from lvtrack.phantom.section import Section
from lvtrack.phantom.tissue import Texture

_HALF_WIDTH_MM, _ABOVE_BASE_MM, _BELOW_APEX_MM = 90.0, 60.0, 35.0
_SIDE_POINTS = 60


@dataclass(frozen=True, eq=False)
class PhantomView:
    """endo_mm, epi_mm: (frames, points, 2) plane curves from one hinge, round the apex, to the other."""

    cine: Cine
    endo_mm: np.ndarray
    epi_mm: np.ndarray

    @property
    def hinges_mm(self) -> np.ndarray:
        """(frames, 2, 2) plane points."""
        return self.endo_mm[:, [0, -1]]

    @property
    def strain_percent(self) -> np.ndarray:
        """(frames,) change in the length of the line midway between the borders."""
        length_mm = np.linalg.norm(np.diff(self.endo_mm + self.epi_mm, axis=1), axis=-1).sum(axis=1)
        return 100 * (length_mm / length_mm[0] - 1)


def make_view(heart: Heart, scan: Scan, name: str, aside_mm: float = 0.0, deeper_mm: float = 0.0) -> PhantomView:
    """The view of that name, with the scan's frames, pixels and noise.

    aside_mm: how far the plane misses the axis. The true curves hold only where it is 0.
    deeper_mm: how far towards the apex another breath-hold has moved the heart.
    """
    generator, pixel_mm = np.random.default_rng(scan.seed), float(np.mean(scan.pixel_mm))
    texture, squeezes = Texture(generator), squeeze_curve(scan.frames)
    angle = heart.INSERTION_ANGLE - np.radians(VIEW_DEG[name])
    across, normal = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    line_mm = np.arange(-_HALF_WIDTH_MM, _HALF_WIDTH_MM, pixel_mm)[:, None] * across + aside_mm * normal
    depths_mm = np.arange(-_ABOVE_BASE_MM, heart.apex_mm + _BELOW_APEX_MM, pixel_mm)
    x, y = line_mm.T.astype(np.float32)
    signal = np.empty((scan.frames, len(depths_mm), len(x)), np.float32)
    for row, depth_mm in enumerate(depths_mm.tolist()):
        signal[:, row] = draw_body(heart, x, y, depth_mm, texture, 1.25 * pixel_mm)
        for frame, squeeze in enumerate(squeezes.tolist()):
            section = Section(heart, x, y, depth_mm, squeeze, 1.25 * pixel_mm)
            section.draw(signal[frame, row], texture, 1.5 * pixel_mm, frame / scan.frames * 6 + depth_mm / 10)

    steps_mm = scan.heart_axes() @ np.array([[*across * pixel_mm, 0], [0, 0, pixel_mm], [*normal * 8, 0]]).T
    origin_mm = scan.to_lps(np.append(line_mm[0], deeper_mm - _ABOVE_BASE_MM))
    cine = Cine(
        magnitude(signal, line_mm[None], scan, generator)[:, None],
        Grid((1, *signal.shape[1:]), origin_mm, steps_mm),
        times_ms=np.arange(scan.frames) * scan.cycle_ms / scan.frames,
        orientation_known=True,
        closes_cycle=scan.frames > 2,
        description=f"Generated phantom, {name}",
    )

    def curve_mm(border: Border, tip_mm: float) -> np.ndarray:
        rest_mm = tip_mm * np.sin(np.linspace(0, np.pi / 2, _SIDE_POINTS))
        depth_mm = heart.apex_mm - (heart.apex_mm - rest_mm - 1e-9) * heart.shortening(squeezes)[:, None]
        left_mm, right_mm = (heart.border_mm(border, a, depth_mm, squeezes[:, None]) for a in (angle + np.pi, angle))
        across_mm = np.hstack([-left_mm, right_mm[:, -2::-1]]) + squeezes[:, None] * (across @ heart.sway_mm)
        return np.dstack([across_mm + _HALF_WIDTH_MM, np.hstack([depth_mm, depth_mm[:, -2::-1]]) + _ABOVE_BASE_MM])

    return PhantomView(cine, curve_mm("endo", heart.length_mm), curve_mm("epi", heart.apex_mm))
