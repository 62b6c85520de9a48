"""Whatever the geometry and the order of the images, each voxel keeps its place and its phase."""

import tempfile
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from lvtrack.model.cine import Cine
from lvtrack.model.grid import Grid
from lvtrack.readers.planes import ImagePlane
from lvtrack.readers.stacking import cine_from_planes
from lvtrack.readers.study import read_study
from reading import assert_same, with_blank_slice
from study_files import dicom_images, one_slice, save_dicom, write_volume

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)
OF_CHANCE = ("heart-rate-varies", "partial-cycle", "default-spacing")
"""Flags that the drawn rates and spacings may earn."""


@st.composite
def cines(draw, min_slices=1):
    frames, slices = draw(st.integers(1, 9)), draw(st.integers(min_slices, 6))
    shape = (slices, draw(st.integers(7, 10)), draw(st.integers(7, 10)))
    turn = Rotation.from_euler("zxz", draw(st.tuples(*[st.integers(-180, 180)] * 3)), degrees=True).as_matrix()
    spacing_mm = draw(st.tuples(st.floats(0.7, 2.5), st.floats(0.7, 2.5), st.floats(4, 12)))
    steps_mm = turn * spacing_mm * (1, 1, draw(st.sampled_from([1, -1])))
    origin_mm = np.array(draw(st.tuples(*[st.floats(-300, 300)] * 3)))
    images = np.arange(10, 10 + frames * np.prod(shape), dtype=np.float32).reshape(frames, *shape)
    return Cine(images, Grid(shape, origin_mm, steps_mm), np.arange(frames) * 800 / frames)


def planes(cine, rng):
    loose = []
    for index in range(cine.slices):
        rate = rng.uniform(0.7, 1.3)
        for frame, image in enumerate(cine.images[:, index]):
            grid = one_slice(cine, index).grid
            loose.append(ImagePlane(grid, image.copy, cine.times_ms[frame] * rate, instance=rng.randrange(1000)))
    return rng.sample(loose, len(loose))


@settings(seeded, max_examples=150)
@given(cines(), st.randoms(use_true_random=False))
def test_loose_images_in_any_order_stack_to_the_cine(cine, rng):
    assert_same(cine_from_planes(planes(cine, rng)), cine, ignoring=OF_CHANCE)


@seeded
@given(cines(min_slices=5), st.randoms(use_true_random=False))
def test_a_stack_with_an_inner_slice_missing_keeps_its_grid_and_is_flagged(cine, rng):
    lost = rng.randrange(1, cine.slices - 1)
    lost_mm = cine.grid.to_lps([0, 0], lost)
    stacked = cine_from_planes([plane for plane in planes(cine, rng) if not np.allclose(plane.grid.origin_mm, lost_mm)])
    assert_same(stacked, with_blank_slice(cine, lost), flags=["missing-slice"], ignoring=OF_CHANCE)


@seeded
@given(cines(), st.randoms(use_true_random=False))
def test_dicom_keeps_any_geometry(cine, rng):
    images = [image for loop in dicom_images(cine) for image in loop]
    for image in images:
        image.InstanceNumber = rng.randrange(1000)
    with tempfile.TemporaryDirectory() as folder:
        assert_same(
            read_study(save_dicom(rng.sample(images, len(images)), Path(folder)), "5"),
            cine,
            ignoring=["not-short-axis-cine"],
        )


@settings(seeded, max_examples=100)
@given(cines(), st.sampled_from(["a.nii", "a.nrrd"]), st.booleans())
def test_volume_files_keep_any_geometry(cine, name, qform_only):
    with tempfile.TemporaryDirectory() as folder:
        path = write_volume(cine, Path(folder, name))
        if qform_only and name == "a.nii":
            content = path.read_bytes()
            path.write_bytes(content[:254] + b"\0\0" + content[256:])
        read = read_study(path)
    np.testing.assert_array_equal(read.images, cine.images)
    assert_same(read, cine)
