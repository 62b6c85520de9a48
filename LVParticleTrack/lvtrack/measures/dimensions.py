"""The greatest wall thickness and the cavity's diameters."""

import numpy as np

from lvtrack.measures.segments import Compass
from lvtrack.model import polar, wall
from lvtrack.model.contours import ringed_slices, walled
from lvtrack.model.left_ventricle import LeftVentricle
from lvtrack.model.measures import Measures

_BELOW_OUTFLOW_MM = np.arange(11.0)
_WHOLE_SHARE = 0.95
_TOO_FEW = "Fewer than three slices have a ring of wall."


def measure_dimensions(chamber: LeftVentricle, volumes: Measures, compass: Compass | str) -> Measures:
    found: dict[str, object] = dict.fromkeys(("max_wall_thickness_mm", "max_wall_thickness_segment"), _TOO_FEW)
    found |= dict.fromkeys(("edd_mm", "esd_mm"), _TOO_FEW)
    rings, ed, es = chamber.compact, volumes.ed_frame, volumes.es_frame
    if len(slices := ringed_slices(rings, ed)) >= 3:
        # How steeply the wall tapers is not known on the last ring.
        thickness_mm = np.nan_to_num(wall.thickness_mm(rings, ed)[slices[:-1]])
        ring, line = np.unravel_index(thickness_mm.argmax(), thickness_mm.shape)
        found["max_wall_thickness_mm"] = float(thickness_mm[ring, line]) or _TOO_FEW
        found["max_wall_thickness_segment"] = (
            compass
            if isinstance(compass, str)
            else int(wall.segment_numbers(rings, ed, compass.insertion_rad, compass.sense)[slices[ring], line])
        )
        found["edd_mm"] = _diameter_mm(chamber, ed)
        found["esd_mm"] = volumes.unavailable["es_frame"] if es is None else _diameter_mm(chamber, es)
    return Measures.of(
        found,
        thickness="The greatest wall thickness is at ED, square to the wall, and without the papillary muscles.",
        diameters="A diameter is that of a circle with the cavity's area, in the short axis below the outflow tract.",
    )


def _diameter_mm(chamber: LeftVentricle, frame: int) -> float | str:
    """The widest within 10 mm of the first closed ring, which may itself be narrowed by the valve above it."""
    rings, slices = chamber.compact, ringed_slices(chamber.compact, frame)
    closed = walled(rings.endo_mm[frame, slices], rings.epi_mm[frame, slices]).all(axis=-1)
    slices = slices[closed & (chamber.share[frame, slices] >= _WHOLE_SHARE)]
    if not slices.size:
        return "No slice has a closed ring of wall round a cavity."
    diameters_mm = 2 * np.sqrt(polar.area_mm2(rings.endo_mm[frame, slices]) / np.pi)
    depths_mm = np.abs(slices - slices[0]) * rings.grid.slice_spacing_mm
    return float(np.interp(_BELOW_OUTFLOW_MM, depths_mm, diameters_mm).max())
