"""The filter's first step: particles for the valve plane and the apex, at ED and then at ES."""

from dataclasses import dataclass

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.observation.inputs import CAP, LEVEL_EDGES, NOTHING
from lvtrack.tracking import filtering
from lvtrack.tracking.left_ventricle import constants as prior
from lvtrack.tracking.left_ventricle.beat import Beat, at

_CELLS = np.linspace(-0.5, 1.5, 201)
_KNOTS = np.array([-0.4, -0.21, *(LEVEL_EDGES[1:] + LEVEL_EDGES[:-1]) / 2, 1.03, 1.15, 1.4])
_EMPTY = np.interp(_KNOTS, [-0.4, -0.21, 0.98, 1.03, 1.15, 1.4], [0.5, 0, 0, 0.3, 0.7, 0.9])[:, None]
_SEEN = (1 - _EMPTY) * np.eye(NOTHING + 1)[[0, *range(CAP + 1), CAP, CAP]] + _EMPTY * np.eye(NOTHING + 1)[NOTHING]
_SEEN = np.array([np.interp(_CELLS, _KNOTS, column) for column in _SEEN.T])
"""(bins, cells) what an image at each level shows. Far beyond either end, it is often nothing."""
_BASAL = slice(np.count_nonzero(LEVEL_EDGES < 0.5))
_RETREATS = np.linspace(0, 0.6, 9) ** 2
_DISOBEYING_PER_MM = 50.0


@dataclass(frozen=True, eq=False)
class Ends:
    """One row a particle. Depths run from the base towards the apex.

    depth_mm, thickness: (n, slices). A slice that pads the stack, or was stored twice, has a thickness of 0, not 1.
    valve_mm, apex_mm: (n, 2) the depths of the cavity's ends at ED and ES.
    """

    depth_mm: np.ndarray
    thickness: np.ndarray
    valve_mm: np.ndarray
    apex_mm: np.ndarray

    def levels(self, contraction: np.ndarray) -> np.ndarray:
        """(n, phases, slices) 0 in the valve plane and 1 at the apex."""
        valve_mm, apex_mm = (at(ends_mm, contraction)[..., None] for ends_mm in (self.valve_mm, self.apex_mm))
        return (self.depth_mm[:, None] - valve_mm) / np.maximum(apex_mm - valve_mm, 0.1)

    def shares(self, contraction: np.ndarray, spacing_mm: float) -> np.ndarray:
        """(n, phases, slices) the part of each slice that lies below the valve plane."""
        below_mm = self.depth_mm[:, None] - at(self.valve_mm, contraction)[..., None]
        return np.clip(below_mm / spacing_mm + 0.5, 0, 1) * self.thickness[:, None]

    def taken(self, rows: np.ndarray, clicked: dict[str, int], spacing_mm: float) -> "Ends":
        """Those rows, cut off at the slices that the user has made the first and the last."""
        depth_mm, thickness, valve_mm, apex_mm = (part[rows] for part in vars(self).values())
        for name, phases in (("base", slice(2)), ("base-es", slice(1, 2))):
            if name in clicked:
                valve_mm[:, phases] = np.maximum(valve_mm[:, phases], depth_mm[:, [clicked[name]]] - spacing_mm / 2)
        if "apex" in clicked:
            apex_mm = np.minimum(apex_mm, depth_mm[:, [clicked["apex"]]] + spacing_mm / 2)
        if np.median(apex_mm[:, 1] - valve_mm[:, 1]) <= 0:
            raise LVTrackError("`base-es` lies beyond `apex`. Place it on the first slice that counts at end-systole.")
        return Ends(depth_mm, thickness, valve_mm, apex_mm)


def valve_odds(levels: np.ndarray) -> np.ndarray:
    """(..., 1) the log odds that an expert counts a basal image, from its likelihoods (..., bins). Others have 0."""
    basal = levels[..., _BASAL].sum(axis=-1, keepdims=True)
    reading = levels[..., _BASAL] @ _KNOTS[1:, None][_BASAL] / basal
    return np.clip((reading - prior.VALVE_READING) / prior.VALVE_SD, -8, 8) * basal / levels.sum(axis=-1, keepdims=True)


def level_tables(levels: np.ndarray, believed: np.ndarray, slice_share: float) -> np.ndarray:
    """The network's likelihoods (..., slices, bins) on finer cells. One that is not `believed` (...) says nothing.

    Its labels place the valve only to half a slice, so it hedges there far more than it errs. The table is steepened
    across one slice, which is that share of the length, by `valve_odds`.
    """
    odds = valve_odds(levels)
    steepening = np.exp(odds * (np.clip(_CELLS / slice_share + 0.5, 0, 1) - (odds > 0)))
    anything = (levels[..., NOTHING, None] + levels.mean(axis=-1, keepdims=True)) ** prior.LEVEL_POWER / 2
    return np.where(believed[..., None, None], (levels @ _SEEN) ** prior.LEVEL_POWER * steepening, anything)


def look_up(tables: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Each slice's table (slices, cells) at its levels (..., slices)."""
    cells = np.clip((levels - _CELLS[0]) / (_CELLS[1] - _CELLS[0]) + 0.5, 0, len(_CELLS) - 1).astype(np.intp)
    return tables[np.arange(len(tables)), cells]


def draw_ends(
    tables: np.ndarray, cine: Cine, beat: Beat, length_mm: float, clicked: dict[str, int], rng: np.random.Generator
) -> Ends:
    """Draws from the posterior on a grid, given the log-likelihoods (2, slices, cells) of the slices' levels."""
    spacing_mm, half_mm = cine.grid.slice_spacing_mm, cine.grid.slice_spacing_mm / 2
    step_mm = spacing_mm / max(round(spacing_mm / prior.STEP_MM), 1) if spacing_mm > 1 else prior.STEP_MM
    # The stack may run either way. In a volume, which gives no slice a place of its own, a repeat may be an insert.
    inserts = [False, True] if beat.repeats.any() and cine.sources is None else [False]
    thickness = np.repeat([1.0 - (beat.padding | (beat.repeats & insert)) for insert in inserts], 2, axis=0)
    depths_mm = spacing_mm * (np.cumsum(thickness, axis=1) - 1).clip(0)
    depths_mm[1::2] = depths_mm[1::2, -1:] - depths_mm[1::2]
    last_mm = depths_mm.max(axis=1)

    def score(phase: int, stack: np.ndarray, valve_mm: np.ndarray, apex_mm: np.ndarray) -> np.ndarray:
        levels = (depths_mm[stack] - valve_mm[..., None]) / (apex_mm - valve_mm)[..., None]
        total = look_up(tables[phase], levels).sum(axis=-1)
        for name, index in clicked.items():  # A clicked slice lies wholly within the cavity's ends.
            if (name == "base-es") == phase:
                depth_mm = depths_mm[stack, index]
                miss_mm = np.maximum(valve_mm - depth_mm + half_mm, 0) + np.maximum(depth_mm + 1 - apex_mm, 0)
                total -= _DISOBEYING_PER_MM * miss_mm
        return total

    valves_mm = step_mm * np.arange(-round(0.6 * length_mm / step_mm), round(last_mm.max() / step_mm) + 1) - half_mm
    lengths_mm = np.arange(0.5 * length_mm, max(1.7 * length_mm, last_mm.max() * ("apex" in clicked)), 2 * step_mm)
    grids = np.meshgrid(np.arange(len(depths_mm)), valves_mm, lengths_mm, indexing="ij")
    stack, valve_mm, span_mm = (grid.reshape(-1, len(lengths_mm)) for grid in grids)
    uncovered_mm = np.maximum(-half_mm - valve_mm, 0) + np.maximum(valve_mm + span_mm - last_mm[stack] - half_mm, 0)
    log_prior = np.log(prior.INSERTED_ODDS) * (stack > 1) - uncovered_mm / prior.UNCOVERED_MM
    log_prior -= 0.5 * np.square(np.log(span_mm / length_mm) / prior.LENGTH_LOG_SD)
    if {"base", "apex"} <= clicked.keys():
        log_prior -= 1e3 * (depths_mm[stack, clicked["base"]] > depths_mm[stack, clicked["apex"]])
    cells = filtering.draw(log_prior + score(0, stack, valve_mm, valve_mm + span_mm), prior.PARTICLES, rng)
    stack, valve_mm, span_mm = (part[cells][:, None] for part in (stack, valve_mm, span_mm))

    retreat, descent_mm = map(np.ravel, np.meshgrid(_RETREATS, np.arange(0, 0.3 * length_mm, step_mm)))
    log_prior = -0.5 * np.square((descent_mm / span_mm - prior.DESCENT * beat.shortening) / prior.DESCENT_SD)
    log_prior = log_prior + np.log(retreat + 1e-3) / 2 - retreat / (prior.RETREAT @ np.array([1, beat.shortening**2]))
    es_valve_mm = valve_mm + descent_mm
    es_apex_mm = np.maximum(valve_mm + span_mm * (1 - retreat), es_valve_mm + 0.2 * span_mm)
    cells = filtering.draw(log_prior + score(1, stack, es_valve_mm, es_apex_mm), prior.PARTICLES, rng)
    stack, valve_mm, span_mm = (part[cells[0], 0] for part in (stack, valve_mm, span_mm))
    ends_mm = (valve_mm, es_valve_mm[cells]), (valve_mm + span_mm, es_apex_mm[cells])
    return Ends(depths_mm[stack], thickness[stack], *map(np.column_stack, ends_mm))
