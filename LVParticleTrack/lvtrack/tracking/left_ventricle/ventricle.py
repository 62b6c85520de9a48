"""One particle filter over the whole ventricle, taking in a slice at a time.

A particle holds choices: the cavity's ends, and for each slice its edges, its timing, its breath-hold and whether its
images are sound. Given those, the wall's shape is Gaussian, and each particle carries a Kalman filter for it.
"""

from dataclasses import dataclass

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.tracking import filtering
from lvtrack.tracking.left_ventricle import constants as prior
from lvtrack.tracking.left_ventricle.beat import Beat
from lvtrack.tracking.left_ventricle.choices import BELIEVED, PHASE, SOUND, STATE, STATES, list_choices
from lvtrack.tracking.left_ventricle.ends import Ends, draw_ends, level_tables, look_up
from lvtrack.tracking.left_ventricle.evidence import Evidence

_TAPER = np.array([1, 0.75, 1, 0.75, 0, 0])  # The cavity closes at the apex, where the wall has half its radius.
_SIZES = np.pad(np.kron(*[[[1, prior.ALIKE], [prior.ALIKE, 1]]] * 2), (0, 2))
_CENTRES = np.diag([0.0, 0, 0, 0, 1, 1])
_SHAPE_MM2 = np.kron(_SIZES, np.diag(prior.SIZE_SD_MM**2)) + np.kron(_CENTRES, np.diag(prior.AXIS_SD_MM**2))
_UNSEEN_MM2 = 1e6


@dataclass(frozen=True, eq=False)
class Particles:
    """Equally likely ventricles, a row each.

    state: (n, slices) SOUND to SPOILED. sizes_mm: (n, slices, 4) mean radii of endo and epi at ED, then at ES.
    """

    ends: Ends
    state: np.ndarray
    sizes_mm: np.ndarray


def run_filter(
    cine: Cine, evidence: Evidence, beat: Beat, clicked: dict[str, int], rng: np.random.Generator
) -> Particles:
    """`clicked` holds the slices of the user's `base`, `base-es`, `apex` and `centre`."""
    choices, spacing_mm = list_choices(evidence, beat), cine.grid.slice_spacing_mm
    readings_mm, power = choices.readings_mm, min(spacing_mm / prior.SLICE_SPAN_MM, 1)
    length_mm = prior.LENGTH_PER_RADIUS * (readings_mm[:, -1, 1] * np.median(evidence.ringed, axis=0)).max()

    # The ends are drawn from the levels that all of a slice's states see together. A particle that then chooses one
    # state takes only its `gain` over that mixture, so each image is heard once.
    chance = filtering.normalise(choices.log_chance) @ np.eye(len(STATES))[STATE]
    tables = level_tables(choices.levels, BELIEVED, spacing_mm / length_mm)
    mixed = np.einsum("sk,kpsc->psc", chance, tables)
    ends = draw_ends(power * np.log(mixed), cine, beat, length_mm, clicked, rng)
    levels = ends.levels(np.array([0.0, 1]))
    gain = np.stack([sum(look_up(np.log(own[p] / mixed[p]), levels[:, p]) for p in (0, 1)) for own in tables], axis=-1)

    count, levels = len(levels), levels[:, PHASE].swapaxes(1, 2)
    inside = (levels > 0) & (levels < 1) & (min(cine.frames, 2) > PHASE)
    levels = np.clip(levels, 0, 0.99).mean(axis=0)  # The shape is too smooth to feel a particle's own few millimetres.
    terms = np.polynomial.legendre.legvander(2 * levels - 1, 3) * np.sqrt(1 - _TAPER * levels**3)[..., None]
    maps = (terms[:, :, None] * np.eye(6)[..., None]).reshape(cine.slices, 6, -1)  # From the shape to the readings.
    own_mm = prior.SLICE_SD_MM + prior.END_SD_MM * (levels**8 + np.exp(-levels / 0.05) / 2)
    own_mm2 = own_mm[..., None] * (3 * _SIZES + np.eye(6) - _CENTRES) / 4 * own_mm[:, None]
    mean_mm = np.tile(np.kron(prior.USUAL_MM, [1, 0, 0, 0])[:, None], (count, 1, 1))
    # Particles that have believed the same readings are of one kind, and share a covariance.
    covariance_mm2, kind, origin = _SHAPE_MM2[None], np.zeros(count, int), np.arange(count)
    chosen = np.zeros((count, cine.slices), int)

    def noise(index: int) -> np.ndarray:
        """(n, states, 6) the variance of a slice's readings. Those outside the ventricle or spoiled say nothing."""
        return np.where(inside[origin, index, None] & BELIEVED[:, PHASE], choices.noise_mm2[index], _UNSEEN_MM2)

    # A slice is best judged against the others, so those least like their neighbours come last.
    bend_mm = np.diff(np.pad(readings_mm[:, -1, :4], ((1, 1), (0, 0))), 2, axis=0)
    order = np.argsort(np.abs(bend_mm).sum(axis=1) / chance[:, SOUND].clip(1e-3) ** 0.5)
    for index in order[inside[:, order].any(axis=(0, 2))]:
        sees, noise_mm2 = maps[index], noise(index)
        _, first, split = np.unique(
            4 * kind + inside[origin, index, :4:2] @ [1, 2], return_index=True, return_inverse=True
        )
        covariance_mm2, kind = covariance_mm2[kind[first]], split
        cross_mm2 = covariance_mm2 @ sees.T
        total_mm2 = (sees @ cross_mm2 + own_mm2[index])[:, None] + noise_mm2[first, ..., None] * np.eye(6)
        precision, miss_mm = np.linalg.inv(total_mm2), readings_mm[index] - (sees @ mean_mm).mT
        pull = np.einsum("nhij,nhj->nhi", precision[:, STATE][kind], miss_mm)
        # A reading that the shape does not explain has the likelihood of a stray one.
        stray_mm = np.where(inside[origin, index, None], prior.SPOILED_SD_MM, prior.OUTSIDE_SD_MM)
        strays = np.sum((noise_mm2 == _UNSEEN_MM2) * np.log(_UNSEEN_MM2 / stray_mm**2 / np.e), axis=-1)
        fit = (gain[origin, index] + (strays - np.linalg.slogdet(total_mm2)[1][kind]) / 2)[:, STATE]
        scores = choices.log_chance[index] + power * (fit - np.vecdot(pull, miss_mm) / 2)
        parent, choice = filtering.draw(scores, count, rng)
        origin, chosen, kind = origin[parent], chosen[parent], kind[parent]
        chosen[:, index] = choice
        mean_mm = mean_mm[parent] + cross_mm2[kind] @ pull[parent, choice, :, None]
        heard_mm2 = cross_mm2[:, None] @ precision @ cross_mm2[:, None].mT
        covariance_mm2 = (covariance_mm2[:, None] - heard_mm2).reshape(-1, *_SHAPE_MM2.shape)
        kind = kind * len(STATES) + STATE[choice]

    sizes_mm = np.empty((count, cine.slices, 4))
    for index, choice in enumerate(chosen.T):
        sees, noise_mm2 = maps[index], noise(index)
        total_mm2 = own_mm2[index] + noise_mm2[np.arange(count), STATE[choice], None] * np.eye(6)
        miss_mm = readings_mm[index, choice, :, None] - sees @ mean_mm
        sizes_mm[:, index] = (sees @ mean_mm + own_mm2[index] @ np.linalg.solve(total_mm2, miss_mm))[:, :4, 0]
    return Particles(ends.taken(origin, clicked, spacing_mm), STATE[chosen], sizes_mm)
