"""The right ventricle's steps, in order: read every image, outline it, and let the filter say which count."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lvtrack.model import outlines, polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Border, Contours
from lvtrack.model.delineation import SURPLUS, TRACKED, Chamber
from lvtrack.model.errors import LVTrackError
from lvtrack.model.settings import Settings
from lvtrack.model.views import View
from lvtrack.observation import inputs, unet
from lvtrack.tracking.right_ventricle import constants as prior
from lvtrack.tracking.right_ventricle.base import draw_depths_mm
from lvtrack.tracking.right_ventricle.carrying import carry
from lvtrack.tracking.right_ventricle.four_chamber import extra_descent_mm
from lvtrack.tracking.right_ventricle.reading import Pose, facing, outside_mm, read

_SURE_ODDS, _FINE, _CLEARANCE_MM, _ODDS_PER_MM = 8.0, 2, 0.5, 2.0
_LEAST_SPREAD_MM, _SLIVER, _BASAL_MM = 1.0, 0.1, 8.0


class Evidence(NamedTuple):
    """What `read` gives, for all (frames, slices)."""

    pose: Pose
    odds: np.ndarray
    inflow: np.ndarray


def track_right(cine: Cine, lv: Chamber, views: Sequence[View], settings: Settings) -> Chamber:
    return delineate(lv, gather(cine, lv), settings.seed, settings.model.right if settings.model else (), views)


def gather(cine: Cine, lv: Chamber) -> Evidence:
    network, cine = unet.load("right"), lv.in_step(cine)
    pose = facing(network, cine, Pose.of(lv))
    return Evidence(pose, *_averaged(network, cine, pose, lv))


def delineate(
    lv: Chamber, evidence: Evidence, seed: int, lab: Sequence[float] = (), views: Sequence[View] = ()
) -> Chamber:
    """`lab` is `LabModel.right`."""
    (pose, odds, inflow), contraction, grid, rng = evidence, lv.contraction, lv.lines.grid, np.random.default_rng(seed)
    lab_odds, lab_mm = np.reshape(lab or np.zeros(4), (2, 2)) @ [1 - contraction, contraction]
    shapes, spread_mm = _outlined(odds + lab_odds[:, None, None, None].astype(np.float32), pose)
    if not shapes:
        raise LVTrackError("No right ventricle shows beside the left one. Leave it out of this study's analysis.")
    centre_mm, radii_mm = polar.as_points(pose.centre_mm), np.zeros_like(pose.epi_mm)
    for (_, frame, index), shape in shapes.items():
        centre_mm[frame, index] = outlines.centroid_mm(shape)
        radii_mm[frame, index] = outlines.sector_radii_mm(shape, centre_mm[frame, index], polar.LINES)
    spread_mm = np.broadcast_to(spread_mm[..., None, None], (*spread_mm.shape, 2, polar.LINES)).astype(np.float32)
    lines = Contours(grid, centre_mm, radii_mm, radii_mm, lv.lines.base_first, spread_mm)

    below_mm, spacing_mm = _below_mm(lv, pose), grid.slice_spacing_mm
    ed, view = int(contraction.argmin()), next((view for view in views if view.name == "4ch"), None)
    basal = [i for i in np.argsort(below_mm[ed]).tolist() if below_mm[ed, i] > _BASAL_MM and ("endo", ed, i) in shapes]
    seen_mm = (
        extra_descent_mm(view, grid.to_lps(np.vstack(shapes["endo", ed, basal[0]]), basal[0]))
        if view and basal
        else None
    )
    depths_mm = draw_depths_mm(below_mm, inflow, contraction, seen_mm, rng) + lab_mm
    counts = _unbroken(lines.present() | lv.judged(SURPLUS), pose.levels) & lines.present()
    shares = np.clip((below_mm - depths_mm[..., None]) / (prior.RAMP * spacing_mm) + 0.5, 0, 1) * counts
    share = np.median(shares, axis=0)
    share = np.where(np.abs(share - share.round()) < _SLIVER, share.round(), share)

    # Whole slices are what a reader counts, so the draws do too.
    drawn = (below_mm > depths_mm[..., None]) & counts
    edge_mm = rng.normal(0, (prior.EDGE_SD_MM, prior.SYSTOLIC_SD_MM), (len(drawn), 2)) @ [
        1 + 0 * contraction,
        contraction,
    ]
    rims_mm = np.zeros(share.shape)
    for (_, frame, index), shape in shapes.items():
        rims_mm[frame, index] = sum(np.linalg.norm(loop - np.roll(loop, 1, axis=0), axis=1).sum() for loop in shape)
    areas_mm2 = polar.area_mm2(radii_mm) + edge_mm[..., None] * rims_mm * spread_mm[:, :, 0, 0]
    draws_ml = np.sum(np.maximum(areas_mm2, 0) * drawn, axis=-1) * spacing_mm / 1000
    return Chamber(
        lines,
        share,
        np.full(share.shape, TRACKED, np.uint8),
        shapes,
        np.sqrt(np.mean(np.square(drawn - share), axis=0)),
        valve_normal=_valve_normal(lv, pose),
        volume_draws_ml=np.stack([draws_ml, 0 * draws_ml], axis=-1, dtype=np.float32),
        has_wall=False,
    )


def _averaged(network: unet.Network, cine: Cine, pose: Pose, lv: Chamber) -> tuple[np.ndarray, np.ndarray]:
    """`read` for all (frames, slices), averaged over both ways of looking and, in a whole cine, over time."""
    low, high = prior.READ_LEVELS
    wanted = ((pose.levels > low) & (pose.levels < high)).any(axis=0) & ~lv.judged(SURPLUS)
    images, whole = np.argwhere(wanted), cine.frames >= prior.FRAMES_TO_SHARE
    looks = [read(network, cine, pose, images, (images[:, 0] + look) % 2 == 1) for look in range(1 if whole else 2)]
    found = []
    for part in zip(*looks, strict=True):
        odds = np.full((*wanted.shape, *part[0].shape[1:]), -_SURE_ODDS, np.float32)
        odds[wanted] = np.mean(np.clip(part, -_SURE_ODDS, _SURE_ODDS), axis=0)
        found.append(odds)
    carry(found[0], found[1], lv)
    if whole:
        frames = np.arange(cine.frames)
        before, after = (
            np.r_[-1 if cine.closes_cycle else 1, frames[:-1]],
            np.r_[frames[1:], 0 if cine.closes_cycle else -2],
        )
        found = [(odds[before] + odds[after] + 2 * odds) / 4 for odds in found]
    return found[0], found[1]


def _outlined(odds: np.ndarray, pose: Pose) -> tuple[dict[tuple[Border, int, int], outlines.Outline], np.ndarray]:
    """Each image's cavity, clear of the left ventricle, and the spread (frames, slices) of its border."""
    shapes: dict[tuple[Border, int, int], outlines.Outline] = {}
    step_mm, spread_mm = inputs.RIGHT_STEP * pose.axis_mm, np.full(odds.shape[:2], _LEAST_SPREAD_MM)
    for frame, index in np.argwhere((odds > 0).any(axis=(2, 3))).tolist():
        rows, columns = outlines.box(odds[frame, index] > 0, 1)
        near = odds[frame, index, rows, columns]
        down, across = (_finer(size) for size in near.shape)
        offsets_mm = down @ inputs.RIGHT_WINDOW[rows, columns][:, :1].imag * 1j
        offsets_mm = (offsets_mm + across @ inputs.RIGHT_WINDOW[0, columns].real) * np.complex64(pose.axis_mm)
        clear_mm = outside_mm(pose.epi_mm[frame, index][None], offsets_mm[None])[0] - _CLEARANCE_MM
        fine = np.minimum(down @ near @ across.T, _ODDS_PER_MM * clear_mm)
        pieces, count = ndimage.label(fine > 0)
        sizes_mm2 = np.bincount(pieces.ravel())[1:] * abs(step_mm / _FINE) ** 2
        if not count or sizes_mm2.max() < prior.LEAST_MM2:
            continue
        mask = np.append(False, sizes_mm2 > prior.LEAST_PIECE * sizes_mm2.max())[pieces]
        loops = [loop for loop in outlines.smooth_trace(mask, np.ones(2)) if outlines.area_mm2((loop,)) > 0]
        corner_mm = pose.centre_mm[frame, index] + offsets_mm[0, 0]
        shapes["endo", frame, index] = tuple(
            polar.as_points(corner_mm + loop @ [1, 1j] * step_mm / _FINE) for loop in loops
        )
        rim = sum(np.linalg.norm(np.diff(loop, axis=0), axis=1).sum() for loop in loops) / _FINE
        unsure = np.count_nonzero(np.abs(odds[frame, index]) < 1)
        spread_mm[frame, index] = max(unsure / rim * abs(step_mm) / 2, _LEAST_SPREAD_MM)
    return shapes, spread_mm


def _finer(size: int) -> np.ndarray:
    """The matrix that interpolates `size` samples to _FINE times as many steps."""
    places = np.arange(_FINE * (size - 1) + 1, dtype=np.float32)[:, None] / _FINE
    return np.maximum(1 - np.abs(places - np.arange(size, dtype=np.float32)), 0)


def _below_mm(lv: Chamber, pose: Pose) -> np.ndarray:
    """(frames, slices) how far below the mitral plane each image lies. The plane may lie above the stack."""
    grid = lv.lines.grid
    if lv.valve_point_mm is None:
        return pose.levels * pose.length[:, None] * grid.slice_spacing_mm
    places = np.arange(grid.shape[0]) - grid.from_lps(lv.valve_point_mm)[1][:, None]
    return places * grid.slice_spacing_mm * (1 if lv.lines.base_first else -1)


def _unbroken(shown: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(frames, slices) the run of slices with a cavity that holds the most of the left ventricle's upper half."""
    runs = np.cumsum(~shown, axis=1)
    votes = np.sum((runs[..., None] == runs[:, None]) * (shown * np.exp(-np.square((levels - 0.3) / 0.3)))[:, None], -1)
    return shown & (runs == np.take_along_axis(runs, votes.argmax(axis=1)[:, None], 1))


def _valve_normal(lv: Chamber, pose: Pose) -> np.ndarray:
    """(frames, 3) tilted so that a part slice loses its free-wall side, where the annulus descends most."""
    grid = lv.lines.grid
    outwards = grid.axes @ polar.as_points(np.array(pose.axis_mm / abs(pose.axis_mm)))
    normal = grid.normal * (-1 if lv.lines.base_first else 1) + 0.1 * outwards
    return np.tile(normal / np.linalg.norm(normal), (len(lv.share), 1))
