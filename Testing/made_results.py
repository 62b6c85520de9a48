"""Small results on the phantom's exact contours, and small input files, for the tests of every output."""

import csv
import io
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from lvtrack import pipeline
from lvtrack.editing.painting import with_paint
from lvtrack.export.labels import nifti_file
from lvtrack.measures.deformation import add_deformation
from lvtrack.measures.volumes import measure_volumes
from lvtrack.model.cine import Exam
from lvtrack.model.contours import Contours
from lvtrack.model.delineation import Delineation
from lvtrack.model.edits import Edits, pack
from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.settings import Settings
from lvtrack.phantom import Heart, make_phantom
from lvtrack.readers.point_list import to_edits

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "lvtrack"]
FLAG = Flag("doubt", "Look <b>here</b> & there.", 0, 4)


@cache
def small_phantom(contraction=None, **scan):
    heart = Heart() if contraction is None else Heart(contraction=contraction)
    phantom = make_phantom(heart, **{"frames": 4, "slices": 10, "matrix": 80, "pixel_mm": 2.0} | scan)
    # Whole numbers, which every file format keeps exactly.
    images = np.rint(phantom.cine.images * (2000 / phantom.cine.images.max()))
    return replace(phantom, cine=replace(phantom.cine, images=images))


def exact_result(phantom=None, cine=None, landmarks=None, **settings):
    """With intervals and one flag. `cine` may put the same images on another grid."""
    phantom = phantom or small_phantom()
    cine = cine or phantom.cine
    contours = replace(phantom.contours, grid=cine.grid)
    volumes = measure_volumes(contours)
    scatter = np.random.default_rng(0).normal(1, 0.03, (50, cine.frames, 2))
    draws_ml = np.column_stack([volumes.cavity_ml, volumes.wall_ml]) * scatter
    flags = (FLAG,) if cine.slices > FLAG.slice else ()
    delineation = Delineation.from_lines(contours, flags=flags, volume_draws_ml=draws_ml)
    return pipeline.measure(Exam.of(cine), Edits(landmarks or Landmarks()), Settings(**settings), delineation)


@cache
def strain_result():
    phantom = small_phantom(frames=10)
    follow = [("=wall é", phantom.four_points.endo), ("b", phantom.four_points.epi)]
    return add_deformation(exact_result(phantom, landmarks=phantom.landmarks, strain=True), follow)


def write_cine(path, phantom=None):
    cine = (phantom or small_phantom()).cine
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(nifti_file(cine, cine.images, "int16", ""))
    return path


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_table(path):
    return list(csv.DictReader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))


def run_command(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options)


def changed_source(folder, replacements):
    """The environment of a process that runs a copy of the source, with (old, new) text replaced in the named files."""
    source = shutil.copytree(ROOT / "LVParticleTrack", folder / "source")
    for name, (old, new) in replacements.items():
        path = source / "lvtrack" / name
        text = path.read_text("utf-8")
        assert text.count(old) == 1, name
        path.write_text(text.replace(old, new), "utf-8")
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (source, ROOT / "Testing", ROOT / "Tools")))}


def tilted_result(phantom=None, **settings):
    """As a sampler gives it: lines on every image, a tilted valve plane, part slices and an open outflow tract."""
    phantom = phantom or small_phantom()
    cine, exact = phantom.cine, phantom.contours
    order = np.arange(cine.slices)[:: 1 if exact.base_first else -1]
    top = int(exact.present()[:, order].all(axis=0).argmax())
    nearest = order[np.maximum(np.arange(cine.slices), top)][order]
    centre_mm, endo_mm, epi_mm = (part[:, nearest] for part in (exact.centre_mm, exact.endo_mm, exact.epi_mm))
    epi_mm[:, order[: top + 1], :8] = endo_mm[:, order[: top + 1], :8]
    lines = Contours(cine.grid, centre_mm, endo_mm, epi_mm, exact.base_first, np.ones((*endo_mm.shape[:2], 2, 48)))
    sizes = lines.enclosed_ml("endo").sum(axis=1)
    share = np.clip(np.arange(cine.slices) - top + 1.3 + 0.4 * (sizes[:, None] - sizes.min()) / np.ptp(sizes), 0, 1)[
        :, order
    ]
    basewards = cine.grid.normal * (-1 if exact.base_first else 1)
    normal = np.tile(basewards + 0.3 * cine.grid.steps_mm[:, 0] / cine.grid.pixel_mm[0], (cine.frames, 1))
    volumes = measure_volumes(Delineation.from_lines(lines, share).lv)
    scatter = np.random.default_rng(0).normal(1, 0.03, (200, cine.frames, 2))
    delineation = Delineation.from_lines(
        lines,
        share,
        review_score=0.25,
        share_spread=0.5 * ((share > 0) & (share < 1)),
        valve_normal=normal,
        volume_draws_ml=np.column_stack([volumes.cavity_ml, volumes.wall_ml]) * scatter,
    )
    return pipeline.measure(Exam.of(cine), Edits(), Settings(**settings), delineation)


def corrected(result, *changes):
    """With no method run. A change is one from `editing.changes`."""
    for change in changes:
        result = pipeline.run(result.exam, change(result.edits, result), result.settings, result)
    return result


def with_points(result, *points):
    """Corrected by a whole point list, of labels and LPS positions."""
    edits = to_edits([(label, tuple(point)) for label, point in points], result.cine.grid)
    return pipeline.run(result.exam, edits, result.settings, result)


def painted_edits(labels, landmarks=None):
    """From label images by (frame, slice)."""
    painted = {("lv", image): pack(own) for image, own in labels.items()}
    return Edits(landmarks or Landmarks()).with_paint_in_place(painted)


def painting(image, labels):
    return lambda edits, result: with_paint(edits, {image: pack(labels)}, result.cine.grid, result)
