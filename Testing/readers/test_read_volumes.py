"""NIfTI and NRRD in every ordinary form."""

import gzip
import struct
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import SimpleITK as sitk

from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import Grid
from lvtrack.readers.labels import read_labels
from lvtrack.readers.study import inspect_study, read_study
from lvtrack.readers.volumes.file_sets import read_volume
from lvtrack.readers.volumes.volume import Volume, cine_from_volumes, to_file_order
from reading import assert_same, clean, codes, with_blank_slice
from study_files import one_slice, write_volume

PIXDIM, UNITS, CODES, OFFSETS, SFORM = 80, 123, 252, 268, 280


@pytest.fixture
def nifti(tmp_path):
    return write_volume(clean(), tmp_path / "cine.nii")


def patch(path, offset, form, *values):
    content = bytearray(path.read_bytes())
    struct.pack_into("<" + form, content, offset, *values)
    path.write_bytes(content)
    return path


def sform(path):
    return np.frombuffer(path.read_bytes(), "<f4", 12, SFORM).reshape(3, 4).astype(float)


def with_grid(**changes):
    return replace(clean(), grid=replace(clean().grid, **changes))


def write_nrrd(path, pixels, fields):
    lines = ["NRRD0005", "type: float", f"dimension: {pixels.ndim}", f"sizes: {' '.join(map(str, pixels.shape[::-1]))}"]
    header = "\n".join([*lines, *fields, "endian: little", "encoding: gzip"]) + "\n\n"
    path.write_bytes(header.encode() + gzip.compress(pixels.astype("<f4").tobytes(), 1))
    return path


def ras_vectors(scale=1.0):
    return ["({},{},{})".format(*vector * scale) for vector in clean().grid.ijk_to_ras()[:3].T]


@pytest.mark.parametrize("name", ["a.nii", "cœur 1.nii.gz", "a.nrrd", "a.nhdr", "a.mha"])
def test_a_4d_file_gives_the_cine_in_its_own_voxel_order(tmp_path, name):
    cine = read_study(write_volume(clean(), tmp_path / name))
    assert_same(cine)
    np.testing.assert_array_equal(cine.images, clean().images)
    np.testing.assert_allclose(cine.times_ms, clean().times_ms, atol=1e-3)
    assert cine.orientation_known and cine.images.dtype == np.float32
    assert "cœur" not in cine.description


@pytest.mark.parametrize("suffix", [".nii", ".nrrd"])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f8"])
def test_any_pixel_type(tmp_path, dtype, suffix):
    expected = replace(clean(), images=clean().images // 10)
    assert_same(read_study(write_volume(expected, tmp_path / f"a{suffix}", dtype=dtype)), expected)


def test_capital_suffixes_and_the_rescale(nifti):
    patch(nifti, 112, "2f", 0.5, -3)
    assert_same(read_study(nifti.rename(nifti.with_name("CINE.NII"))), replace(clean(), images=clean().images / 2 - 3))


def test_big_endian_nifti2(tmp_path):
    header = bytearray(544)
    struct.pack_into(">i8s2h8q", header, 0, 540, b"n+2\0\r\n\x1a\n", 4, 16, 4, *clean().images.shape[::-1], 1, 1, 1)
    struct.pack_into(">8dq", header, 104, 1, 2.5, 3, 10, 75, 0, 0, 0, 544)
    struct.pack_into(">2i", header, 344, 0, 1)
    struct.pack_into(">12d", header, 400, *clean().grid.ijk_to_ras()[:3].ravel())
    (tmp_path / "a.nii").write_bytes(header + clean().images.astype(">i2").tobytes())
    assert_same(read_study(tmp_path / "a.nii"))


def test_frames_along_the_fifth_dimension(nifti):
    assert_same(read_study(patch(nifti, 40, "6h", 5, 48, 40, 6, 1, 12)))


@pytest.mark.parametrize(("code", "scale"), [(1, 1e-3), (3, 1e3)])
def test_nifti_in_metres_or_microns(tmp_path, code, scale):
    scaled = with_grid(origin_mm=clean().grid.origin_mm * scale, steps_mm=clean().grid.steps_mm * scale)
    assert_same(read_study(patch(write_volume(scaled, tmp_path / "a.nii"), UNITS, "B", code)))


@pytest.mark.parametrize(
    ("step", "unit", "step_ms"),
    [(1, 8, None), (1, 16, None), (0, 8, None), (0.0033, 8, None), (75, 16, 75), (75, 8, 75), (0.075, 0, 75)],
)
def test_placeholder_time_steps_are_unknown(nifti, step, unit, step_ms):
    times_ms = read_study(patch(patch(nifti, PIXDIM + 12, "f", step), UNITS, "B", 2 | unit)).times_ms
    assert (times_ms is None) if step_ms is None else times_ms[1] == pytest.approx(step_ms)


def test_identity_axes_are_not_the_patients(tmp_path):
    assert not read_study(write_volume(with_grid(steps_mm=np.diag([2.5, 3, 10])), tmp_path / "a.nii")).orientation_known


@pytest.mark.parametrize("forms", [(0, 2), (1, 1), (1, 2)])
def test_an_sform_of_unit_scale_yields_to_pixdim(nifti, forms):
    patch(nifti, SFORM, "12f", *(sform(nifti) / (2.5, 3, 10, 1)).ravel())
    assert_same(read_study(patch(nifti, CODES, "2h", *forms)))


def test_a_pixdim_of_ones_yields_to_the_sform(nifti):
    assert_same(read_study(patch(nifti, PIXDIM, "3f", 1, 1, 1)))


def test_two_real_spacings_are_flagged(nifti):
    patch(nifti, SFORM, "12f", *(sform(nifti) * (1, 1, 0.8, 1)).ravel())
    assert_same(read_study(nifti), flags=["conflicting-spacing"])


@pytest.mark.parametrize("qform_code", [0, 1])
def test_a_slightly_skewed_sform_is_read(nifti, qform_code):
    patch(nifti, SFORM + 4, "f", sform(nifti)[0, 1] + 0.002)
    assert_same(read_study(patch(nifti, CODES, "h", qform_code)))


def test_a_sheared_sform_is_kept(nifti):
    sheared = with_grid(steps_mm=clean().grid.steps_mm @ [[1, 0, 1.2], [0, 1, 0], [0, 0, 1]])
    assert_same(read_study(patch(nifti, SFORM, "12f", *sheared.grid.ijk_to_ras()[:3].ravel())), sheared)


@pytest.mark.parametrize("forms", [(0, 0), (1, 0), (0, 1), (0, 2), (1, 1), (2, 1), (1, 2), (2, 2)])
def test_where_qform_and_sform_disagree_the_grid_is_simpleitks(nifti, forms):
    cine = read_study(patch(patch(nifti, OFFSETS, "3f", 5, 6, 7), CODES, "2h", *forms))
    expected_mm = sitk.ReadImage(nifti).TransformIndexToPhysicalPoint((10, 20, 3, 0))[:3]
    np.testing.assert_allclose(cine.grid.to_lps([25, 60], 3), expected_mm, atol=1e-3)


@pytest.mark.parametrize("axes", list(permutations(range(3))))
def test_slices_along_any_axis_are_found_and_can_be_put_back(tmp_path, axes):
    images = clean().images.transpose(0, *(3 - axis for axis in axes[::-1]))
    grid = Grid(images.shape[1:], clean().grid.origin_mm, clean().grid.steps_mm[:, axes])
    cine = read_study(write_volume(replace(clean(), images=images, grid=grid), tmp_path / "a.nii"))
    assert (cine.slices, cine.grid.slice_spacing_mm) == (6, pytest.approx(10))
    restored, stored_grid = to_file_order(cine.images, cine)
    np.testing.assert_array_equal(restored, images)
    np.testing.assert_allclose(stored_grid.ijk_to_ras(), grid.ijk_to_ras(), atol=1e-4)


@pytest.mark.parametrize("list_axis", [0, 3])
@pytest.mark.parametrize(
    ("unit", "scale", "known"), [("ms", 1, True), ("s", 1e-3, True), ("s", 1, True), ("", 1, False)]
)
def test_slicer_sequences(tmp_path, list_axis, unit, scale, known):
    def per_axis(own, others):
        return " ".join([own, *others] if list_axis == 0 else [*others, own])

    *steps, origin = ras_vectors()
    fields = [
        "space: right-anterior-superior",
        "space directions: " + per_axis("none", steps),
        "kinds: " + per_axis("list", ["domain"] * 3),
        "units: " + per_axis(f'"{unit}"', ['""'] * 3),
        f"space origin: {origin}",
        f"axis {list_axis} index type:=numeric",
        f"axis {list_axis} index values:=" + " ".join(map(str, clean().times_ms * scale)),
    ]
    pixels = np.moveaxis(clean().images, 0, 3 - list_axis)
    cine = read_study(write_nrrd(tmp_path / "a.seq.nrrd", pixels, fields))
    assert_same(cine)
    assert cine.times_ms == pytest.approx(clean().times_ms) if known else cine.times_ms is None


@pytest.mark.parametrize("kinds", ["space space space time", "domain domain domain domain", None])
def test_nrrd_with_a_time_axis_outside_its_space_and_lengths_in_metres(tmp_path, kinds):
    *steps, origin = ras_vectors(1e-3)
    fields = ["space: RAS", f"space directions: {' '.join(steps)} none", f"space origin: {origin}"]
    fields += ['space units: "m" "m" "m"'] + [f"kinds: {kinds}"] * bool(kinds)
    assert_same(read_study(write_nrrd(tmp_path / "a.nrrd", clean().images, fields)))


@pytest.mark.parametrize("given", ["in order", "by a wildcard", "as a folder"])
@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
def test_one_file_per_phase(tmp_path, suffix, given):
    files = [write_volume(clean(), tmp_path / f"phase{frame}{suffix}", frame) for frame in range(12)]
    write_volume(replace(clean(), images=clean().images > 500), tmp_path / f"phase0_gt{suffix}", 0)
    assert_same(read_study({"in order": files, "by a wildcard": sorted(files), "as a folder": tmp_path}[given]))


def test_phases_keep_the_order_that_the_user_gives(tmp_path):
    files = [write_volume(clean(), tmp_path / f"{name}.nii", frame) for frame, name in enumerate(["9", "10", "1"])]
    np.testing.assert_array_equal(read_study(files).images, clean().images[:3])


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd"])
def test_one_file_per_slice_is_stacked_by_position(tmp_path, suffix):
    for name, index in enumerate([3, 0, 5, 1, 4, 2]):
        thin = one_slice(clean(), index)
        thin = replace(thin, grid=replace(thin.grid, steps_mm=thin.grid.steps_mm * [1, 1, 0.6]))
        write_volume(thin, tmp_path / f"sa{name}{suffix}")
    cine = read_study(tmp_path)
    assert_same(cine)
    np.testing.assert_allclose(cine.times_ms, clean().times_ms, atol=1e-3)
    (tmp_path / f"sa0{suffix}").unlink()
    assert_same(read_study(tmp_path), with_blank_slice(clean(), 3), flags=["missing-slice", "empty-image"])


def test_slice_files_without_positions_are_refused(tmp_path):
    files = [write_volume(one_slice(clean(), 0), tmp_path / f"{name}.nii") for name in "ab"]
    with pytest.raises(LVTrackError, match="same position"):
        read_study(files)


def test_phases_on_different_grids_are_refused(tmp_path):
    files = [write_volume(clean(), tmp_path / "ed.nii", 0), write_volume(clean(slices=2), tmp_path / "es.nii", 4)]
    with pytest.raises(LVTrackError, match=r"es\.nii and ed\.nii differ"):
        read_study(files)


def test_a_mask_among_the_phases_is_refused(tmp_path):
    mask = write_volume(replace(clean(), images=clean().images > 500), tmp_path / "b.nii", 0)
    with pytest.raises(LVTrackError, match=r"b\.nii holds labels"):
        read_study([write_volume(clean(), tmp_path / "a.nii", 0), mask])


def test_a_folder_gives_its_4d_file_and_two_are_a_question(nifti):
    write_volume(clean(), nifti.with_name("frame01.nii"), 0)
    assert_same(read_study(nifti.parent))
    write_volume(clean(slices=2), nifti.with_name("other.nii"))
    with pytest.raises(LVTrackError, match=r"cine\.nii, other\.nii"):
        read_study(nifti.parent)
    assert [(row.series, row.slices, row.chosen) for row in inspect_study(nifti.parent, "other.nii")] == [
        ("cine.nii", 6, False),
        ("frame01.nii", 6, False),
        ("other.nii", 2, True),
    ]
    assert_same(read_study(nifti.parent, "cine.nii"))


@pytest.mark.parametrize("kept", [0, 100, 1000, -5])
@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
def test_a_truncated_file_is_refused(tmp_path, suffix, kept):
    path = write_volume(clean(), tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(LVTrackError, match="truncated"):
        read_study(path)


def test_a_compressed_file_gives_its_own_pixels_or_is_refused(nifti):
    packed = write_volume(clean(slices=2), nifti.with_name("cine.nii.gz"))
    assert_same(read_study(packed), clean(slices=2))
    with pytest.raises(LVTrackError, match="damaged"):
        read_study(patch(packed, 5000, "B", packed.read_bytes()[5000] ^ 4))


def test_a_segmentation_keeps_its_layers_and_its_segments_names(tmp_path):
    layers, (*steps, origin) = clean().images[:2] > 500, ras_vectors()
    fields = ["space: RAS", f"space directions: none {' '.join(steps)}", f"space origin: {origin}"]
    fields += ["kinds: list domain domain domain", "Segment1_Name:=LV: wall", "Segment1_Layer:=1"]
    volume = read_volume(write_nrrd(tmp_path / "a.seg.nrrd", np.moveaxis(layers, 0, -1), fields))
    np.testing.assert_array_equal(volume.load(), layers)
    assert (volume.metadata["Segment1_Name"], volume.metadata["Segment1_Layer"]) == ("LV: wall", "1")


def test_nans_are_not_hidden(nifti):
    assert np.isnan(read_study(patch(nifti, 2000, "f", np.nan)).images).sum() == 1


def test_missing_spacing_is_refused(nifti, tmp_path):
    with pytest.raises(LVTrackError, match="no pixel spacing"):
        read_study(patch(patch(nifti, PIXDIM, "3f", 0, 0, 0), CODES, "2h", 0, 0))
    for path in (patch(nifti, PIXDIM, "3f", 1, 1, 1), write_nrrd(tmp_path / "a.nrrd", clean().images, [])):
        with pytest.raises(LVTrackError, match="do not know the spacing"):
            read_study(path)


@pytest.mark.parametrize(
    ("sizes", "what"),
    [
        ((48, 40, 129, 12), "slices"),
        ((48, 40, 6, 257), "phases"),
        ((2049, 40, 6, 12), "side"),
        ((1024, 1024, 40, 200), "in all"),
    ],
)
def test_oversize_input_is_refused_from_its_header(nifti, sizes, what):
    with pytest.raises(LVTrackError, match=f"{what}.* limit"):
        read_study(patch(nifti, 42, "4h", *sizes))


def test_arrays_in_memory_take_the_same_path():
    slices = [one_slice(clean(), index) for index in (4, 2, 0, 1, 5, 3)]
    assert_same(cine_from_volumes([Volume.of(one.images, one.grid, one.times_ms) for one in slices]))
    assert codes(cine_from_volumes([Volume.of(clean().images[0], clean().grid)] * 2)) == ["identical-frames"]


def test_labels_are_placed_by_position(tmp_path):
    labels = (clean().images // 400).astype(np.uint8)
    grid = clean().grid
    turned = Grid((4, 48, 40), grid.to_lps([0, 0], 4), grid.steps_mm[:, [1, 0, 2]] * [1, 1, -1])
    path = write_volume(replace(clean(), images=labels[:, 4:0:-1].swapaxes(2, 3), grid=turned), tmp_path / "a.nrrd", 0)
    np.testing.assert_array_equal(read_labels(path, grid), labels[0] * np.array([0, 1, 1, 1, 1, 0])[:, None, None])
    with pytest.raises(LVTrackError, match="no label within"):
        read_labels(path, replace(grid, origin_mm=grid.origin_mm + 500))
    with pytest.raises(LVTrackError, match="not a label map"):
        read_labels(write_volume(clean(), tmp_path / "b.nii", 0), grid)


@pytest.mark.parametrize("offset", [0, 348, -4])
def test_a_vox_offset_inside_the_header_stands_for_its_end(nifti, offset):
    assert_same(read_study(patch(nifti, 108, "f", offset)))


@pytest.mark.parametrize("time_axis", [0, 3])
@pytest.mark.parametrize(
    ("space", "signs"),
    [
        ("right-anterior-superior-time", (-1, -1, 1)),
        ("RAST", (-1, -1, 1)),
        ("left-anterior-superior-time", (1, -1, 1)),
        ("left-posterior-superior-time", (1, 1, 1)),
    ],
)
def test_nrrd_in_a_space_with_time(tmp_path, space, signs, time_axis):
    grid = clean().grid
    *steps, origin = ("({},{},{},0)".format(*vector * signs) for vector in (*grid.steps_mm.T, grid.origin_mm))
    steps.insert(time_axis, "(0,0,0,75)")
    fields = [f"space: {space}", f"space directions: {' '.join(steps)}", f"space origin: {origin}"]
    cine = read_study(write_nrrd(tmp_path / "a.nrrd", np.moveaxis(clean().images, 0, 3 - time_axis), fields))
    assert_same(cine)
    np.testing.assert_allclose(cine.times_ms, clean().times_ms)


@pytest.mark.parametrize("note", [b"TE=1.4;Time=101500.000", b"1.5T 2D GR TR=90ms/TE=1.4ms"])
def test_a_repetition_time_is_not_taken_for_the_frame_time(nifti, note):
    assert read_study(patch(nifti, PIXDIM + 12, "f", 0.14)).times_ms is None
    cine = read_study(patch(patch(nifti, PIXDIM + 12, "f", 0.09), 148, "80s", note))
    assert (cine.times_ms, codes(cine)) == (None, ["repetition-time"])


@pytest.mark.parametrize("given", ["by a wildcard", "as a folder"])
@pytest.mark.parametrize(
    ("name", "timed"),
    [
        (lambda f: f"cine_301_t{f * 75}" if f else "cine_301", True),
        (lambda f: f"cine_t{f * 75.0}_301", True),
        (lambda f: f"cine_t{f + 1}", False),
        (lambda f: f"cine ({f + 1})" if f else "cine", False),
        (lambda f: f"cine-{f * 75}" if f else "cine", False),
        (lambda f: f"cine_{f * 0.075:.3g}s", False),
    ],
)
def test_phase_files_are_ordered_by_the_times_in_their_names(tmp_path, name, timed, given):
    files = sorted(write_volume(clean(), tmp_path / f"{name(frame)}.nii", frame) for frame in range(12))
    cine = read_study(files if given == "by a wildcard" else tmp_path)
    assert_same(cine)
    assert cine.times_ms == pytest.approx(clean().times_ms) if timed else cine.times_ms is None


def test_a_first_phase_without_the_others_suffix_comes_first(tmp_path):
    files = [write_volume(clean(), tmp_path / f"cine{f'_delay{f * 75}' * bool(f)}.nii", f) for f in range(12)]
    assert_same(read_study(sorted(files)))


def test_ed_comes_before_es_whatever_their_numbers(tmp_path):
    files = [write_volume(clean(), tmp_path / f"{name}.nii", frame) for name, frame in (("ed_11", 11), ("es_4", 4))]
    for given in (files, tmp_path):
        np.testing.assert_array_equal(read_study(given).images, clean().images[[11, 4]])


def test_masks_are_told_by_their_pixels_and_phase_images_by_their_twin(tmp_path):
    write_volume(clean(), tmp_path / "cine_trufi_seg_sax.nii")
    write_volume(replace(clean(), images=-clean().images), tmp_path / "cine_trufi_seg_sax_ph.nii")
    write_volume(replace(clean(), images=(clean().images > 500) * 255), tmp_path / "lv_seg.nii")
    assert_same(read_study(tmp_path))


def test_the_parts_of_a_stack_may_be_named_as_4d_files(tmp_path):
    files = []
    for start, stop in ((4, 6), (0, 4)):
        grid = replace(one_slice(clean(), start).grid, shape=(stop - start, 40, 48))
        part = replace(clean(), images=clean().images[:, start:stop], grid=grid)
        files.append(write_volume(part, tmp_path / f"{start}.nii"))
    assert_same(read_study(files))


def test_a_qform_that_is_not_a_number_is_called_damaged(nifti):
    patch(nifti, CODES, "2h3f", 1, 0, np.nan, 0, 0)
    with pytest.raises(LVTrackError, match="damaged"):
        read_study(nifti)
