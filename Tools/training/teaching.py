"""Self-training: the half-trained model labels what the experts did not, from several views of each image."""

from dataclasses import replace

import numpy as np

from lvtrack.model import polar
from lvtrack.observation import inputs
from lvtrack.observation.unet import Network
from lvtrack.tracking.filtering import normalise
from training.example import Example, with_gaps

_LINES = np.arange(polar.LINES)
_VIEWS = np.stack([_LINES, _LINES[::-1], np.roll(_LINES, 5), np.roll(_LINES, 3)[::-1]])
_MASK_SHAPE_SLACK_MM = 1.0
_MOST_SIZE_CHANGE, _MOST_SLIP_MM = 0.08, 3.0


def taught(example: Example, model: Network, doubt: float = 0.0) -> Example:
    """The example with both borders, if it lies in the ventricle.

    doubt: how far the experts' own borders at ED give way to the model's, which a short run leaves free of their slips.
    """
    drawn = np.isfinite(example.endo_mm).all()
    if np.isfinite(example.epi_mm).all():
        given_mm = np.array([example.endo_mm, example.epi_mm])
        change_mm = np.clip(_read(example, model, _VIEWS)[0] - given_mm, -_MOST_SLIP_MM, _MOST_SLIP_MM) if doubt else 0
        endo_mm, epi_mm = given_mm + doubt * np.array([[0.6], [1]]) * change_mm
        return replace(example, endo_mm=endo_mm, epi_mm=np.maximum(epi_mm, endo_mm))
    if not (drawn or example.level > 0.03):
        return example
    for _ in range(0 if drawn else 2):
        example = replace(example, centre_mm=example.centre_mm + _read(example, model, _VIEWS[:1])[1])
    (endo_mm, epi_mm), _ = _read(example, model, _VIEWS)
    if drawn and example.child:  # The mask gives the shape, and the model the convention.
        most_mm = _MOST_SIZE_CHANGE * example.endo_mm.mean() + 1
        mask_mm = example.endo_mm + np.clip(np.median(endo_mm - example.endo_mm), -most_mm, most_mm / 2)
        endo_mm = np.maximum(np.clip(endo_mm, mask_mm - _MASK_SHAPE_SLACK_MM, mask_mm + _MASK_SHAPE_SLACK_MM), 1)
    elif drawn:
        endo_mm = example.endo_mm
    return with_gaps(replace(example, endo_mm=endo_mm, epi_mm=np.maximum(epi_mm, endo_mm + 2)))


def _read(example: Example, model: Network, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both borders (2, lines), and the shift to the true centre."""
    values = example.sample(np.tile(inputs.RADII_MM, (polar.LINES, 1)))
    maps = np.moveaxis(model(inputs.line_channels(values[views]))[0], -1, 1)
    mean = np.mean([view[:, order.argsort()] for view, order in zip(maps, views, strict=True)], axis=0)
    return normalise(mean[:2]) @ inputs.RADII_MM, inputs.centre_shift_mm(mean[inputs.VOTE].mean(axis=-1))
