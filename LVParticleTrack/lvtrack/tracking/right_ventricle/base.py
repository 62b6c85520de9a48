"""The particle filter for the tricuspid plane. A particle is its depth below the mitral plane at ED and at ES."""

import numpy as np

from lvtrack.tracking import filtering
from lvtrack.tracking.right_ventricle import constants as prior

_DIFFUSION_MM = 0.4


def draw_depths_mm(
    below_mm: np.ndarray, inflow: np.ndarray, contraction: np.ndarray, seen_mm: float | None, rng: np.random.Generator
) -> np.ndarray:
    """(particles, frames) equally likely depths, after taking in a slice at a time from the apex up.

    below_mm: (frames, slices) each image's own depth. inflow: the network's log odds that it lies below the plane.
    seen_mm: how much further than the mitral annulus it descends in a four-chamber view, if that is known.
    """
    terms = np.stack([np.ones_like(contraction), contraction])
    particles = prior.DEPTH_MM + prior.DEPTH_SD_MM * rng.standard_normal((prior.PARTICLES, 2))
    # Readers end the cavity lower than the annulus, so only its departure from a healthy one's is heard.
    misses_mm = (particles[:, 1] - prior.DEPTH_MM[1]) - ((seen_mm or 0) - prior.USUAL_EXTRA_MM)
    weights = filtering.normalise(-0.5 * np.square(misses_mm / prior.SEEN_SD_MM) * (seen_mm is not None))
    heard = prior.INFLOW_POWER * min(prior.MOST_HEARD / len(contraction), 1)
    gains = heard * np.clip(inflow - prior.INFLOW_OFFSET, -prior.MOST_ODDS, prior.MOST_ODDS)
    for index in np.argsort(-below_mm.mean(axis=0)):
        if below_mm[:, index].min() < (particles @ terms).max():

            def log_likelihood(states: np.ndarray, index: int = index) -> np.ndarray:
                return (below_mm[:, index] > states @ terms) @ gains[:, index]

            motion = _DIFFUSION_MM * rng.standard_normal(particles.shape)
            particles, weights = filtering.step(particles, weights, motion, log_likelihood, rng.random())
    return filtering.resample(particles, weights, rng.random()) @ terms
