"""Pictures of the long-axis views, each turned so that its apex points down."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from lvtrack.export.report.overlay import LINE_WIDTH, OVERSAMPLING, draw_curves
from lvtrack.export.report.window import BORDER_COLOURS, DOUBT_COLOUR
from lvtrack.model import polar
from lvtrack.model.grid import Grid
from lvtrack.model.views import View

SLICE_COLOUR = "#6ab0ff"
_SIDE_OVER_LENGTH = 1.55
_CENTRE_LEVEL = 0.42
"""Where the square's centre lies, from 0 at the valve to 1 at the apex."""
_BLACK_AND_WHITE_PERCENTILES = (0.5, 99)


@dataclass(frozen=True, eq=False)
class ViewWindow:
    """A turned square. Points are complex numbers here, so that one product both turns and scales them.

    Its point (x, y), each from 0 to 1, lies at the plane point `corner_mm + (x + i y) side_mm`.
    stack: the short axis's grid.
    """

    view: View
    stack: Grid
    corner_mm: complex
    side_mm: complex

    @classmethod
    def of(cls, view: View, stack: Grid) -> "ViewWindow":
        ed_frame, _ = view.phases
        valve_mm = complex(*view.valve_mm[ed_frame])
        long_axis_mm = complex(*view.apex_mm[ed_frame]) - valve_mm
        side_mm = -1j * _SIDE_OVER_LENGTH * long_axis_mm  # A quarter turn, so that y runs along the long axis.
        centre_mm = valve_mm + _CENTRE_LEVEL * long_axis_mm
        return cls(view, stack, centre_mm - (0.5 + 0.5j) * side_mm, side_mm)

    def tiles(self, frames: list[int], side_px: int) -> list[Image.Image]:
        cine = self.view.cine
        steps = (np.arange(side_px) + 0.5) / side_px
        points_mm = self.to_plane(steps + 1j * steps[:, None])[None]
        values = polar.sample_images(cine.images[:, 0], cine.grid.pixel_mm, points_mm, np.array(frames))
        black, white = np.percentile(values[0, ::2, ::2], _BLACK_AND_WHITE_PERCENTILES)
        greys = np.clip((values - black) * (255 / (white - black + 1e-30)), 0, 255).astype(np.uint8)
        return list(map(Image.fromarray, greys))

    def curves(self, frame: int, side: float) -> dict[str, list[np.ndarray]]:
        """By colour, the open curves (points, 2) of the borders and the valve, in a tile of that side."""
        endo_mm, epi_mm = self.view.borders_mm[frame]
        return {
            BORDER_COLOURS["endo"]: [self._to_tile(endo_mm, side)],
            BORDER_COLOURS["epi"]: [self._to_tile(epi_mm, side)],
            DOUBT_COLOUR: [self._to_tile(self.view.hinges_mm[frame], side)],
        }

    def slice_lines_mm(self) -> np.ndarray:
        """(slices, 2, 2) the plane points at which each short-axis slice crosses the square's sides."""
        left_and_right = np.array([0, 1])
        corners_mm = self.to_plane(np.array([left_and_right, left_and_right + 1j]))
        _, (slice_at_top, slice_at_bottom) = self.stack.from_lps(self.view.cine.grid.to_lps(corners_mm, 0))
        slices = np.arange(self.stack.shape[0])[:, None]
        heights = (slices - slice_at_top) / (slice_at_bottom - slice_at_top)
        return self.to_plane(left_and_right + 1j * heights)

    def picture(self, side_px: int) -> Image.Image:
        """ED above ES."""
        frames = list(self.view.phases)
        fine_px = side_px * OVERSAMPLING
        slice_lines = list(self._to_tile(self.slice_lines_mm(), fine_px))
        picture = Image.new("RGB", (side_px, 2 * side_px))
        for row, grey_tile in enumerate(self.tiles(frames, side_px)):
            tile = grey_tile.convert("RGB")
            for colour, curves in self.curves(frames[row], fine_px).items():
                draw_curves(tile, curves, colour, LINE_WIDTH)
            draw_curves(tile, slice_lines, SLICE_COLOUR, width=1)
            picture.paste(tile, (0, row * side_px))
        return picture

    def to_plane(self, places: np.ndarray) -> np.ndarray:
        """Complex places (...) in the square, as plane points (..., 2)."""
        return polar.as_points(self.corner_mm + places * self.side_mm)

    def _to_tile(self, plane_mm: np.ndarray, side: float) -> np.ndarray:
        places = (plane_mm @ [1, 1j] - self.corner_mm) / self.side_mm
        return polar.as_points(places * side)
