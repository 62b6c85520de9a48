"""The tracker and the measures of a made-up structure, whose key is "cy": a cylinder in a corner of the images."""

import numpy as np

from lvtrack.measures.cavity import measure_cavity
from lvtrack.model import polar
from lvtrack.model.chamber import Chamber, all_tracked
from lvtrack.model.delineation import Delineation
from lvtrack.model.flags import SHORT_AXIS
from lvtrack.model.structures import STRUCTURES

RADIUS_MM = 12.0
SLICES = (4, 5)


def track(exam, left_heart, settings):
    share = np.zeros_like(left_heart.lv.share)
    share[:, SLICES] = 1
    circle = (20.0 + RADIUS_MM * polar.line_directions(),)
    shapes = {("endo", frame, index): circle for frame, index in np.argwhere(share).tolist()}
    axis, source = left_heart.lv.axis, all_tracked(share)
    cyst = Chamber(structure=STRUCTURES["cy"], axis=axis, share=share, source=source, shapes=shapes)
    return Delineation({("cy", SHORT_AXIS): cyst})


def measure(delineation, left):
    return measure_cavity(delineation.chamber("cy"), left), ()
