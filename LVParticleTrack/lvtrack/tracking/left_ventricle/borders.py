"""The borders on every image, from the filter's particles."""

from dataclasses import dataclass

import numpy as np

from lvtrack.model import polar
from lvtrack.model.delineation import CARRIED, SURPLUS
from lvtrack.model.grid import Grid
from lvtrack.tracking.left_ventricle import constants as prior
from lvtrack.tracking.left_ventricle.beat import Beat, at
from lvtrack.tracking.left_ventricle.choices import BELIEVED, LATE
from lvtrack.tracking.left_ventricle.evidence import Evidence
from lvtrack.tracking.left_ventricle.ventricle import Particles

_LEAST_WALL_MM, _LEAST_CAVITY_MM = 1.5, 2.0
_GAPS_ABOVE_LEVEL = 0.25


@dataclass(frozen=True, eq=False)
class Borders:
    """On every image, whether it counts or not. Each array starts with the axes (frames, slices).

    radii_mm, spread_mm: (..., 2, lines) for endo and epi. They are equal on a line that leaves through a gap.
    share: of each slice's thickness, within the ventricle. cavity: bool, False on the apical cap.
    read_from: as `Chamber`'s.
    """

    centre_mm: np.ndarray
    radii_mm: np.ndarray
    spread_mm: np.ndarray
    share: np.ndarray
    cavity: np.ndarray
    base_first: bool
    read_from: np.ndarray


def rebuild(grid: Grid, evidence: Evidence, beat: Beat, particles: Particles) -> Borders:
    """Each image keeps the detail that it shows. The whole heart sets its size, and carries what it does not show."""
    contraction, ends, (frames, slices) = beat.contraction, particles.ends, evidence.shown.shape
    lag = beat.lag * (np.mean(particles.state == LATE, axis=0) > 0.5)
    retimed = (np.arange(frames)[:, None] + lag) % frames, np.arange(slices)
    evidence = Evidence(*(getattr(evidence, name)[retimed] for name in Evidence.__dataclass_fields__))
    levels = ends.levels(contraction)

    def by_frame(values: np.ndarray) -> np.ndarray:
        return np.moveaxis(at(np.moveaxis(values, 0, -1), contraction), -1, 0)

    def at_keys(values: np.ndarray) -> np.ndarray:
        return np.einsum("pts,ts...->ps...", beat.key_weights(evidence.shown), values)

    believed = (
        np.clip(by_frame(BELIEVED[particles.state].mean(axis=0).T), 0, 1) * np.minimum(2 * evidence.shown, 1) ** 2
    )
    counted = np.mean((levels > 0) & (levels < 1), axis=0)
    sizes_mm = evidence.radii_mm.mean(axis=-1)
    detail_mm = evidence.radii_mm - sizes_mm[..., None]
    whole_mm = particles.sizes_mm.mean(axis=0).reshape(slices, 2, 2).swapaxes(0, 1)
    # Where a slice is outside the ventricle, the shape says nothing of what it shows.
    change_mm = (whole_mm - at_keys(sizes_mm)) * np.maximum(at_keys(counted), 1 - at_keys(believed))[..., None]
    own_mm = detail_mm + (sizes_mm + by_frame(change_mm))[..., None]

    near = 1 / (np.abs(np.arange(slices)[:, None] - np.arange(slices)) + 1e-9) ** 3 * (1 - np.eye(slices))
    near = near * (believed * counted + 1e-6)[:, None] + 1e-12
    near /= near.sum(axis=-1, keepdims=True)
    carried_mm = np.einsum("tsn,tnbl->tsbl", near, detail_mm / sizes_mm[..., None].clip(5)) + 1
    carried_mm *= by_frame(at_keys(sizes_mm) + change_mm)[..., None]

    apart = np.abs(np.arange(frames)[:, None] - np.arange(frames)) / frames
    apart = np.minimum(apart, 1 - apart) if beat.closed else apart
    nearness = (1 + np.square(apart / prior.TIME_SPAN) / 3) ** -4

    def blend(weights: np.ndarray, values: np.ndarray, floor: float) -> np.ndarray:
        return np.tensordot(nearness, weights * values, 1) / (np.tensordot(nearness, weights, 1) + floor)

    precision = believed[..., None, None] / (np.square(evidence.sd_mm) + 0.25)
    radii_mm = carried_mm + blend(precision, own_mm - carried_mm, prior.CARRIED_SD_MM**-2)
    radii_mm = np.maximum((np.roll(radii_mm, 1, -1) + 4 * radii_mm + np.roll(radii_mm, -1, -1)) / 6, 0.5)
    spread_mm = (precision + prior.CARRIED_SD_MM**-2) ** -0.5
    beside_mm = near @ evidence.centre_mm
    centre_mm = beside_mm + blend(believed[..., None], evidence.centre_mm - beside_mm, 0.002)

    gap = blend(believed[..., None], evidence.gap, 0.1) * (levels.mean(axis=0) < _GAPS_ABOVE_LEVEL)[..., None] > 0.5
    endo_mm, epi_mm = np.moveaxis(radii_mm, 2, 0)
    radii_mm[:, :, 1] = np.where(gap, endo_mm, np.maximum(epi_mm, endo_mm + _LEAST_WALL_MM))

    reached = np.mean(levels < 1, axis=0) > 0.5
    capped = (np.median(ends.depth_mm - ends.apex_mm[:, :1], axis=0) < 0) & (evidence.shown > 0.5)
    share = ends.shares(contraction, grid.slice_spacing_mm).mean(axis=0)
    share = np.clip(0.5 + prior.SHARE_GAIN * (share - 0.5), 0, 1) * (reached | capped)
    cavity = reached & (endo_mm.mean(axis=-1) > _LEAST_CAVITY_MM)
    base_first = bool(np.mean(ends.depth_mm[:, 0] <= ends.depth_mm[:, -1]) >= 0.5)
    read_from = np.where((believed < 0.5) & (counted > 0.5), CARRIED, retimed[0]).astype(np.int16)
    read_from[:, ends.thickness.mean(axis=0) < 0.5] = SURPLUS
    return Borders(centre_mm, radii_mm, np.minimum(spread_mm, 5), share, cavity, base_first, read_from)


def valve_and_apex(grid: Grid, beat: Beat, particles: Particles, borders: Borders) -> dict[str, np.ndarray]:
    """On each frame (frames, 3) in LPS, under `Chamber`'s names.

    The valve plane lies square to the cavity's axis, but that it dips on the side where the basal wall gives out.
    """
    ends, depth_mm = particles.ends, np.median(particles.ends.depth_mm, axis=0)
    counted = borders.share * borders.cavity + 1e-9
    terms = np.stack([np.ones_like(depth_mm), depth_mm - depth_mm.mean()])
    points_mm, weighted = grid.to_lps(borders.centre_mm, np.arange(len(depth_mm))), terms * counted[:, None]
    apexwards = grid.normal * (1 if borders.base_first else -1)
    leaning_mm = points_mm - terms[1, :, None] * apexwards
    middle_mm, lean = np.linalg.solve(weighted @ terms.T + np.diag([0, 1]), weighted @ leaning_mm).swapaxes(0, 1)
    valve_mm, apex_mm = (
        middle_mm + (at(ends_mm.mean(axis=0), beat.contraction) - depth_mm.mean())[:, None] * (lean + apexwards)
        for ends_mm in (ends.valve_mm, ends.apex_mm)
    )
    basal = np.exp(-np.abs(ends.levels(beat.contraction).mean(axis=0)) / 0.05) * (borders.share > 0)
    wall_mm = np.einsum("ts,tsl->l", basal, np.diff(borders.radii_mm, axis=2)[:, :, 0])
    thick_side = wall_mm @ polar.line_directions() / (wall_mm.sum() + 1e-9) @ grid.axes.T
    normal = lean + apexwards + 2 * prior.VALVE_TILT * thick_side
    normal /= np.linalg.norm(normal, axis=1, keepdims=True)
    return {"valve_point_mm": valve_mm, "valve_normal": normal, "apex_mm": apex_mm}
