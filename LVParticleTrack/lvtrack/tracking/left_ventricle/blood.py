"""What another frame says of a cavity that closes.

The network sees each image on its own scale, so it can draw a cavity round packed muscle. The same slice in diastole
shows how bright blood is there.
"""

from dataclasses import replace

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.tracking.left_ventricle import constants as prior
from lvtrack.tracking.left_ventricle.evidence import Evidence

_EQUAL_AREAS = np.sqrt((np.arange(5) + 0.5) / 5)
_EVERY = 2  # Line.


def with_blood(cine: Cine, evidence: Evidence) -> Evidence:
    """A cavity that holds too little blood shrinks until it holds enough."""
    endo_mm, epi_mm = np.moveaxis(evidence.radii_mm[..., ::_EVERY, None], 2, 0)
    radii_mm = np.concatenate([endo_mm * _EQUAL_AREAS, (endo_mm + epi_mm) / 2], axis=-1)
    points_mm = evidence.centre_mm[:, :, None, None] + polar.line_directions()[::_EVERY, None] * radii_mm[..., None]
    values = np.array(
        [polar.sample_images(i, cine.grid.pixel_mm, p) for i, p in zip(cine.images, points_mm, strict=True)]
    )
    # Each image may have been stored on a scale of its own.
    gain = np.ptp(np.percentile(cine.images[..., ::8, ::8], [25, 90], axis=(2, 3), keepdims=True), axis=0) + 1e-30
    above = (values[..., :-1] - np.median(values[..., -1:], axis=2, keepdims=True)) / gain
    blood = np.percentile(np.percentile(above, 80, axis=(2, 3)), 75, axis=0, method="higher")[:, None, None]
    held = np.clip(above / np.maximum(blood, 1e-9), 0, 1).mean(axis=(2, 3))
    scale = np.sqrt(np.clip(held / prior.LEAST_BLOOD, 0.01, 1)) if cine.frames > 1 else np.ones_like(held)
    return replace(evidence, edges_mm=evidence.edges_mm * np.dstack([scale, scale**0])[..., None, None])
