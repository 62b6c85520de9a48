"""What one slice may be, and what it then says of the ventricle."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from lvtrack.tracking.left_ventricle import constants as prior
from lvtrack.tracking.left_ventricle.beat import Beat
from lvtrack.tracking.left_ventricle.evidence import Evidence

SOUND, SHIFTED, LATE, ED_SPOILED, ES_SPOILED, SPOILED = STATES = range(6)
BELIEVED = np.array([[1, 1], [1, 1], [1, 1], [0, 1], [1, 0], [0, 0]], bool)
"""(states, 2) whether a slice in that state is believed at ED and at ES."""
_EDGES = np.array(list(product((0, 1), repeat=4)))
STATE = np.array([SOUND] * len(_EDGES) + [*STATES[1:]])
"""Of each choice. A sound slice also chooses the inner or the outer edge, for both borders at ED and at ES."""
PHASE = np.array([0, 0, 1, 1, 0, 0])
"""Of a slice's six readings: the mean radius of endo and epi at ED, the same at ES, and the centre's x and y."""


@dataclass(frozen=True, eq=False)
class Choices:
    """readings_mm: (slices, choices, 6). noise_mm2: (slices, states, 6) their variance.

    log_chance: (slices, choices) before the whole heart is heard. levels: (states, 2, slices, bins) at ED and ES.
    """

    readings_mm: np.ndarray
    noise_mm2: np.ndarray
    log_chance: np.ndarray
    levels: np.ndarray


def list_choices(evidence: Evidence, beat: Beat) -> Choices:
    keys = np.array([beat.key_weights(evidence.shown, beat.lag * (state == LATE)) for state in STATES])

    def at_keys(values: np.ndarray) -> np.ndarray:
        """(frames, slices, 2) to (slices, states, 4)."""
        return np.einsum("kpts,tsb->skpb", keys, values).reshape(-1, len(STATES), 4)

    sizes_mm, sd_mm = at_keys(evidence.radii_mm.mean(axis=-1)), at_keys(evidence.sd_mm.mean(axis=-1))
    edges_mm = np.moveaxis(evidence.edges_mm.mean(axis=-1), -1, 0)
    inwards_mm, outwards_mm = (at_keys(edge_mm)[:, :1] - sizes_mm[:, :1] for edge_mm in edges_mm)
    outer = np.clip(inwards_mm / (inwards_mm - outwards_mm - 1e-6), 0.01, 0.99)
    # Slight doubts differ from line to line and average out. Great ones are shared by the image.
    shared = 1 - 1 / (1 + np.square(sd_mm[:, :1] / prior.LINE_SD_MM))
    readings_mm = np.dstack([sizes_mm, at_keys(evidence.centre_mm + evidence.shift_mm)[..., :2]])[:, STATE]
    readings_mm[:, STATE == SOUND, :4] += shared * np.where(_EDGES, outwards_mm, inwards_mm)
    readings_mm[..., 4:] -= np.average(readings_mm[:, 0, 4:], axis=0, weights=evidence.ringed.mean(axis=0) + 1e-6)

    noise_mm = np.pad(sd_mm + 0.1, ((0, 0), (0, 0), (0, 2)), constant_values=prior.CENTRE_SD_MM)
    noise_mm[:, SOUND, :4] *= prior.READING_ERROR
    noise_mm[:, SHIFTED, 4:] = prior.SHIFTED_SD_MM
    chance = np.tile(np.array([1, prior.SHIFTED, prior.LATE, *[prior.SPOILED] * 3])[STATE], (len(outer), 1))
    chance[:, STATE == SOUND] = np.where(_EDGES, outer, 1 - outer).prod(axis=-1)
    chance[:, -3:-1] += prior.MISREAD / (1 + (prior.MISREAD_SD_MM / sd_mm[:, 0].reshape(-1, 2, 2).mean(axis=-1)) ** 6)
    log_chance = np.log(chance) + beat.lag_odds[:, None] * (STATE == LATE)
    log_chance -= 10 * beat.still[:, None] * (STATE < ED_SPOILED) + 30 * beat.void[:, None] * (STATE < SPOILED)
    levels = np.exp(np.einsum("kpts,tsb->kpsb", keys, np.log(evidence.levels + 1e-4)))
    return Choices(readings_mm, noise_mm**2, log_chance, levels)
