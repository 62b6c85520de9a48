"""Small phantoms, measured from their exact contours."""

from dataclasses import replace

import numpy as np

from lvtrack.measures.deformation import add_deformation
from lvtrack.model.cine import Exam
from lvtrack.model.delineation import Delineation
from lvtrack.model.edits import Edits
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.settings import Settings
from lvtrack.phantom import make_phantom
from lvtrack.pipeline import measure

PIXEL_MM = 1.5


def small_phantom(heart=None, **options):
    return make_phantom(heart, **{"frames": 4, "matrix": 88, "pixel_mm": PIXEL_MM, **options})


def measured(cine, contours, **landmarks):
    return measure(
        Exam.of(cine), Edits(Landmarks(**landmarks)), Settings(strain=True), Delineation.from_lines(contours)
    )


def deformed(cine, contours, follow=(), **landmarks):
    return add_deformation(measured(cine, contours, **landmarks), follow)


def with_frames(phantom, frames, **cine_changes):
    """The cine and contours with only these frames, in this order."""
    cine, contours = phantom.cine, phantom.contours
    cine = replace(cine, images=cine.images[frames], times_ms=cine.times_ms[: len(frames)])
    parts = {name: getattr(contours, name)[frames] for name in ("centre_mm", "endo_mm", "epi_mm")}
    return replace(cine, **cine_changes), replace(contours, **parts)


def es_error_mm(phantom, motion):
    points_mm, share = phantom.wall_points(layers=2)
    frame = phantom.es_frame
    return share @ np.linalg.norm(motion.move(points_mm, frame) - phantom.move(points_mm, frame), axis=1)
