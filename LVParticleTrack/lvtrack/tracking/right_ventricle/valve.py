"""The tricuspid plane, by the particle filter.

State: the plane's depth below the mitral plane at ED, and how much more at ES. In between it follows the contraction.
Prior: both are normal. Likelihood: the network's log odds that each image lies below the plane.
"""

import numpy as np

from lvtrack.tracking import filtering
from lvtrack.tracking.right_ventricle import constants


def draw_depths_mm(
    below_mitral_mm: np.ndarray,
    below_valve: np.ndarray,
    contraction: np.ndarray,
    extra_descent_mm: float | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """(particles, frames) equally likely depths, after taking in a slice at a time from the apex up.

    below_mitral_mm: (frames, slices) each image's own depth. below_valve: the network's log odds, likewise.
    extra_descent_mm: how much further than the mitral annulus it descends in a four-chamber view, if that is known.
    """
    terms = np.stack([np.ones_like(contraction), contraction])
    particles = constants.DEPTH_MM + constants.DEPTH_SD_MM * rng.standard_normal((constants.PARTICLES, 2))
    log_weights = np.zeros(constants.PARTICLES)
    if extra_descent_mm is not None:
        # Readers end the cavity lower than the annulus, so only its departure from a healthy one's is used.
        observed_mm = constants.DEPTH_MM[1] + extra_descent_mm - constants.USUAL_EXTRA_DESCENT_MM
        log_weights = -0.5 * np.square((particles[:, 1] - observed_mm) / constants.EXTRA_DESCENT_SD_MM)
    weights = filtering.normalise(log_weights)
    power = constants.LIKELIHOOD_POWER * min(constants.INDEPENDENT_FRAMES / len(contraction), 1)
    log_odds = np.clip(below_valve - constants.NEUTRAL_LOG_ODDS, -constants.MOST_LOG_ODDS, constants.MOST_LOG_ODDS)
    for index in np.argsort(-below_mitral_mm.mean(axis=0)):
        if below_mitral_mm[:, index].min() < (particles @ terms).max():

            def log_likelihood(states: np.ndarray, index: int = index) -> np.ndarray:
                return (below_mitral_mm[:, index] > states @ terms) @ (power * log_odds[:, index])

            jitter_mm = constants.JITTER_MM * rng.standard_normal(particles.shape)
            particles, weights = filtering.step(particles, weights, jitter_mm, log_likelihood, rng.random())
    return filtering.resample(particles, weights, rng.random()) @ terms
