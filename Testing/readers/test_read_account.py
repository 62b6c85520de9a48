"""Every file and series is used, or listed with the reason."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from pydicom.uid import generate_uid

from lvtrack.cli.main import main
from lvtrack.model.checks import check_cine
from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import Grid
from lvtrack.readers.study import read_study
from lvtrack.readers.views import read_views
from reading import assert_same, clean, codes
from study_files import dicom_images, enhanced, one_slice, save_dataset, save_dicom, write_dicom, write_volume


def stack():
    return clean(8, 6)


def across(turn=(0, 2, 1)):
    """One slice's cine, in a plane square to the stack."""
    view = one_slice(stack(), 2)
    steps_mm = view.grid.steps_mm / np.linalg.norm(view.grid.steps_mm, axis=0)
    return replace(view, grid=replace(view.grid, steps_mm=steps_mm[:, list(turn)] * [2.5, 2.5, 8]))


def write_slices(folder, **tags):
    for index in range(stack().slices):
        own = {keyword: make() for keyword, make in tags.items()}
        write_dicom(one_slice(stack(), index), folder / str(index), SeriesNumber=index + 1, **own)
    return folder


def zipped(folder):
    return shutil.make_archive(folder, "zip", folder)


def levels(cine):
    return [(flag.code, flag.level) for flag in cine.flags]


def test_all_that_is_not_used_is_listed_without_a_path_or_the_patient(tmp_path, capsys):
    write_dicom(stack(), tmp_path / "cine")
    write_dicom(one_slice(stack(), 1), tmp_path / "map", SeriesNumber=8, SeriesDescription="T1", InversionTime=200)
    write_dicom(one_slice(stack(), 1), tmp_path / "b", SeriesNumber=9, SeriesDescription="Phantom", Tagging="GRID")
    write_volume(stack(), tmp_path / "Doe.nii")
    shutil.copy(tmp_path / "cine/3.dcm", tmp_path / "again.dcm")
    (tmp_path / "Doe.txt").write_text("notes")
    cine = read_study(tmp_path)
    assert_same(cine, stack())
    assert cine.left_out == (
        ('DICOM series 8 "T1"', "a mapping or late-enhancement series"),
        ("DICOM series 9", "a tagged series"),
        ("1 DICOM image", "stored twice"),
        ("1 file", "no image"),
        ("1 file", "volume files beside DICOM, which takes precedence"),
    )
    main(["inspect", str(tmp_path)])
    assert "Skipped 1 file (no image): Doe.txt" in capsys.readouterr().out


def test_a_series_that_is_still_zipped_is_read_and_one_also_unpacked_counts_once(tmp_path):
    write_slices(tmp_path)
    zipped(tmp_path / "0")
    shutil.rmtree(tmp_path / "0")
    zipped(tmp_path / "1")
    cine = read_study(tmp_path)
    assert_same(cine, stack())
    assert cine.left_out == (("8 files", "packed, and also there unpacked"),)


@pytest.mark.parametrize("name", ["7.zip", "7.7z", "7.tar.gz", "7.dcm.gz"])
def test_an_archive_that_cannot_be_opened_is_a_check(tmp_path, name):
    write_dicom(stack(), tmp_path)
    (tmp_path / name).write_bytes(b"PK")
    assert levels(read_study(tmp_path)) == [("unreadable-file", "check")]


@pytest.mark.parametrize("as_list", [False, True])
@pytest.mark.parametrize("file_per_slice", [False, True])
def test_volume_files_across_the_stack_lie_beside_it_whatever_their_names(tmp_path, file_per_slice, as_list):
    parts = [one_slice(stack(), index) for index in range(6)] if file_per_slice else [stack()]
    cines = across(), *parts, across((2, 1, 0))
    files = [write_volume(cine, tmp_path / f"cine_{number}.nii") for number, cine in enumerate(cines)]
    cine = read_study(files if as_list else tmp_path)
    assert_same(cine, stack())
    assert [view.description for view in cine.beside] == ["NIfTI set 1", "NIfTI set 3"]
    assert_same(cine.beside[0], across())


def test_a_cine_file_that_may_be_more_of_the_stack_is_a_check(tmp_path):
    write_volume(stack(), tmp_path / "sa.nii")
    write_volume(one_slice(stack(), 0), tmp_path / "apex.nii")
    write_volume(stack(), tmp_path / "sa_ED.nii", 0)
    cine = read_study(tmp_path)
    assert levels(cine) == [("series-left-out", "check")]
    assert cine.left_out == (("NIfTI set 1", "not chosen"), ("NIfTI set 3", "still images"))


def test_a_view_with_its_phases_on_the_third_axis_is_a_cine_and_a_still_stack_is_not(tmp_path):
    view = across()
    as_slices = Cine(view.images.swapaxes(0, 1), replace(view.grid, shape=(8, *view.grid.shape[1:])))
    path = write_volume(as_slices, tmp_path / "exam/view.nii", 0)
    write_volume(stack(), tmp_path / "exam/sa.nii")
    assert_same(*read_views([path]), view)
    assert_same(*read_study(path.parent).beside, view)
    with pytest.raises(LVTrackError, match="no cine"):
        read_views([write_volume(clean(1, 12), tmp_path / "still.nii", 0)])


@pytest.mark.parametrize("tags", [{"EchoNumbers": (1, 2)}, {"EchoTime": (1.4, 2.9)}])
def test_a_second_echo_in_the_series_is_left_out(tmp_path, tags):
    for echo, cine in enumerate([stack(), replace(stack(), images=stack().images // 2)]):
        own = {keyword: values[echo] for keyword, values in tags.items()}
        write_dicom(cine, tmp_path / str(1 - echo), SeriesInstanceUID="2.25.5", **own)
    cine = read_study(tmp_path)
    assert_same(cine, stack())
    assert cine.left_out == (('DICOM series 5 "cine"', "a later echo"),)


def test_series_with_no_uid_in_common_are_a_check_and_another_weight_parts_them(tmp_path):
    anew = {"StudyInstanceUID": generate_uid, "FrameOfReferenceUID": generate_uid}
    assert levels(read_study(write_slices(tmp_path / "one", **anew))) == [("exam-unproven", "check")]
    weights = iter([70, 70, 70, 76, 76, 76])
    with pytest.raises(LVTrackError, match="different exams"):
        read_study(write_slices(tmp_path / "two", PatientWeight=weights.__next__, **anew))


@pytest.mark.parametrize(
    ("times_ms", "level"),
    [([0], None), ([850], None), ([0, 330], None), ([330, 860], None), ([330], "stop"), ([0, 150], "check")],
)
def test_trigger_times_show_whether_one_or_two_frames_are_ed_and_es(tmp_path, times_ms, level):
    cine = replace(stack(), images=stack().images[[0, 3][: len(times_ms)]], times_ms=np.array(times_ms, float))
    images = [image for loop in dicom_images(cine, NominalInterval=900) for image in loop]
    expected = [("partial-cycle", level)] if level else []
    assert levels(read_study(save_dicom(images, tmp_path / "classic"))) == expected
    assert levels(read_study(save_dataset(enhanced(images), tmp_path / "enhanced.dcm"))) == expected


def test_pixels_of_exactly_one_millimetre_with_no_orientation_are_a_check(tmp_path):
    cine = replace(stack(), grid=Grid(stack().grid.shape, np.zeros(3), np.diag([1.0, 1, 10])))
    assert codes(read_study(write_volume(cine, tmp_path / "a.nii"))) == ["default-spacing"]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (1, 0, 2, 3)], ids=["phase by phase", "slice by slice"])
def test_phases_stored_as_thin_slices_are_refused(order):
    images = clean().images.transpose(order).reshape(1, 72, 40, 48)
    with pytest.raises(LVTrackError, match="out of order"):
        check_cine(Cine(images, Grid((72, 40, 48), np.zeros(3), np.diag([2.5, 3, 0.31]))))


@pytest.mark.parametrize("first", ["sa.nii", "sa_e1.nii"])
def test_a_converted_second_echo_is_left_out(tmp_path, first):
    write_volume(stack(), tmp_path / first)
    write_volume(replace(stack(), images=stack().images // 2), tmp_path / "sa_e2.nii")
    assert_same(read_study(tmp_path), stack())


def test_a_series_across_the_stack_that_cannot_be_a_view_says_why(tmp_path):
    write_dicom(stack(), tmp_path / "cine")
    write_dicom(replace(across(), images=across().images[:1]), tmp_path / "still", SeriesNumber=6)
    write_dicom(across(), tmp_path / "real-time", SeriesNumber=7, NominalInterval=300, SeriesDescription="rt")
    assert [reason for _, reason in read_study(tmp_path).left_out] == ["still images", "several heartbeats"]
