"""The default method's steps, in order."""

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours
from lvtrack.model.delineation import Delineation
from lvtrack.model.landmarks import Landmarks, Point
from lvtrack.model.settings import Settings
from lvtrack.runtime.progress import Progress, portion
from lvtrack.tracking.left_ventricle.beat import find_beat
from lvtrack.tracking.left_ventricle.blood import with_blood
from lvtrack.tracking.left_ventricle.borders import rebuild, valve_and_apex
from lvtrack.tracking.left_ventricle.doubt import weigh_doubt
from lvtrack.tracking.left_ventricle.evidence import Evidence
from lvtrack.tracking.left_ventricle.presence import check_believed, find_ventricle
from lvtrack.tracking.left_ventricle.ventricle import run_filter


def segment(cine: Cine, landmarks: Landmarks, settings: Settings, progress: Progress) -> Delineation:
    """Track both borders. Of the landmarks it reads the fiducials in the cavity alone."""
    clicks = clicks_of(landmarks)
    evidence = find_ventricle(cine, clicks, portion(progress, 0, 0.9))
    progress(0.9, "Filtering")
    return delineate(cine, evidence, clicks, np.random.default_rng(settings.seed))


def clicks_of(landmarks: Landmarks) -> dict[str, Point]:
    """The points that lie in the cavity, by label."""
    named = {"centre": landmarks.centre, "base": landmarks.base, "apex": landmarks.apex, "base-es": landmarks.base_es}
    return {name: point for name, point in named.items() if point}


def delineate(cine: Cine, evidence: Evidence, clicks: dict[str, Point], rng: np.random.Generator) -> Delineation:
    evidence = with_blood(cine, evidence)
    grid, beat = cine.grid, find_beat(cine, evidence)
    particles = run_filter(cine, evidence, beat, {name: grid.locate(point)[1] for name, point in clicks.items()}, rng)
    check_believed(particles)
    borders = rebuild(grid, evidence, beat, particles)
    doubt = weigh_doubt(evidence, beat, particles, borders, grid.slice_spacing_mm, rng)
    # An image that does not count keeps the cavity that it would have.
    endo_mm = borders.radii_mm[:, :, 0] * (borders.cavity | (borders.share == 0))[..., None]
    return Delineation.from_lines(
        Contours(grid, borders.centre_mm, endo_mm, borders.radii_mm[:, :, 1], borders.base_first, borders.spread_mm),
        borders.share,
        tuple(flag for flag in doubt.flags if flag.code.removesuffix("-not-covered") not in clicks),
        doubt.review_score,
        share_spread=doubt.share_spread,
        volume_draws_ml=doubt.draws_ml,
        read_from=borders.read_from,
        **valve_and_apex(grid, beat, particles, borders),
    )
