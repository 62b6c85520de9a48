"""Finding the short-axis cine in a whole exam."""

from dataclasses import replace

import pytest

from lvtrack.model.errors import LVTrackError
from lvtrack.readers.dicom.header import open_dicom
from lvtrack.readers.dicom.selection import DicomContents
from lvtrack.readers.study import inspect_study, read_study
from lvtrack.runtime.progress import silent
from lvtrack.store.folder import write_files
from reading import assert_same, clean, codes
from study_files import dicom_images, one_slice, save_dicom, write_dicom, write_volume


def wanted():
    return clean(4, 6)


def decoy():
    return replace(wanted(), images=wanted().images // 2)


def long_axis(cine):
    steps_mm = cine.grid.steps_mm[:, [0, 2, 1]] * [1, 0.3, 3]
    return replace(cine, grid=replace(cine.grid, steps_mm=steps_mm))


def write_series_per_slice(cine, folder, first, skip=(), **tags):
    for index in set(range(cine.slices)) - set(skip):
        clock = f"10{first + index:02}00"
        write_dicom(
            one_slice(cine, index),
            folder / str(first + index),
            SeriesNumber=first + index,
            AcquisitionTime=clock,
            **tags,
        )


@pytest.fixture
def exam(tmp_path):
    write_dicom(wanted(), tmp_path / "cine")
    return tmp_path


@pytest.mark.parametrize(
    ("tags", "note"),
    [
        ({"ScanningSequence": ["GR", "IR"]}, "mapping"),
        ({"InversionTime": 280}, "late-enhancement"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "PSIR"]}, "late-enhancement"),
        ({"SeriesDescription": "T2Map_TrueFISP"}, "mapping"),
        ({"ImageType": ["DERIVED", "PRIMARY", "P"], "SeriesDescription": "aorta"}, "flow"),
        ({"SequenceName": "*fl2d1_v150in", "SeriesDescription": "aorta"}, "flow"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "P"]}, "flow"),
        ({"Tagging": "GRID"}, "tagged"),
        ({"SeriesDescription": "cine_tagging_sax"}, "tagged"),
        ({"SeriesDescription": "rest perfusion"}, "perfusion"),
        ({"ImageType": ["DERIVED", "SECONDARY"]}, "not chosen"),
        ({"SeriesDescription": "cine_InlineVF"}, "not chosen"),
    ],
)
def test_other_series_on_the_same_slices_are_passed_over(exam, tags, note):
    write_dicom(decoy(), exam / "other", SeriesNumber=8, **tags)
    assert_same(read_study(exam), wanted())
    cine, other = inspect_study(exam)
    assert (cine.chosen, other.chosen, note in other.note) == (True, False, True)


def test_the_magnitude_twin_of_a_flow_series_is_no_cine(tmp_path):
    single = one_slice(decoy(), 0)
    write_dicom(single, tmp_path / "m", SeriesNumber=8, SeriesDescription="aorta")
    write_dicom(
        single, tmp_path / "p", SeriesNumber=9, SeriesDescription="aorta_P", ImageType=["DERIVED", "PRIMARY", "P"]
    )
    with pytest.raises(LVTrackError, match=r"no short-axis cine.*flow"):
        read_study(tmp_path)


def test_long_axis_views_stills_and_trial_slices_are_passed_over(exam):
    write_dicom(one_slice(long_axis(decoy()), 0), exam / "a", SeriesNumber=2)
    write_dicom(long_axis(clean(4, 8)), exam / "b", SeriesNumber=3)
    write_dicom(clean(1, 12), exam / "c", SeriesNumber=4, SeriesDescription="haste")
    trial = one_slice(decoy(), 2)
    write_dicom(
        replace(trial, grid=replace(trial.grid, origin_mm=trial.grid.to_lps([0, 0], 0.4))),
        exam / "d",
        SeriesNumber=1,
        SeriesDescription="trial",
    )
    cine = read_study(exam)
    assert_same(cine, wanted())
    assert "series 5 " in cine.description


@pytest.mark.parametrize("description", ["cine", "cine 4CH"])
def test_a_long_axis_view_alone_is_refused_unless_chosen_and_then_flagged(tmp_path, description):
    write_dicom(one_slice(long_axis(wanted()), 0), tmp_path, SeriesDescription=description)
    with pytest.raises(LVTrackError, match="long-axis"):
        read_study(tmp_path)
    assert codes(read_study(tmp_path, "5")) == ["not-short-axis-cine"]


@pytest.mark.parametrize(
    "other", [lambda: wanted(), lambda: clean(4, 8), lambda: clean(3, 5)], ids=["copy", "longer", "shorter"]
)
def test_two_good_stacks_are_a_question_that_series_answers(exam, other):
    write_dicom(other(), exam / "again", SeriesNumber=6, SeriesDescription="cine again")
    with pytest.raises(LVTrackError, match=r"2 stacks could be.*--series 5.*--series 6"):
        read_study(exam)
    assert not any(summary.chosen for summary in inspect_study(exam))
    assert_same(read_study(exam, "5"), wanted())
    assert_same(read_study(exam, "Again"), other())
    assert [summary.chosen for summary in inspect_study(exam, "6")] == [False, True]


def test_two_stacks_of_a_series_per_slice_are_told_apart(tmp_path):
    write_series_per_slice(decoy(), tmp_path, 1)
    write_series_per_slice(wanted(), tmp_path, 11)
    with pytest.raises(LVTrackError, match="2 stacks could be"):
        read_study(tmp_path)
    summaries = inspect_study(tmp_path)
    assert [summary.series for summary in summaries] == ["1,2,3,4,5,6", "11,12,13,14,15,16"]
    for series in (summaries[1].series, "11-16", "stack2"):
        assert_same(read_study(tmp_path, series), wanted())
    assert_same(read_study(summaries[1].files), wanted())


def test_stacks_that_share_a_series_number_can_still_be_chosen(exam):
    write_dicom(decoy(), exam / "other", AcquisitionTime="120000")
    assert_same(read_study(exam, inspect_study(exam)[0].series), wanted())


def test_slices_acquired_in_two_interleaved_series_are_one_stack(tmp_path):
    loops = dicom_images(wanted())
    for image in (image for loop in loops[1::2] for image in loop):
        image.SeriesNumber = 6
    assert_same(read_study(save_dicom((image for loop in loops for image in loop), tmp_path)), wanted())


def test_an_end_slice_without_pixel_spacing_is_not_dropped_silently(tmp_path):
    write_series_per_slice(wanted(), tmp_path, 1, skip=[0])
    write_dicom(one_slice(wanted(), 0), tmp_path / "odd", PixelSpacing=None, SeriesNumber=77)
    assert codes(read_study(tmp_path)) == ["series-left-out"]


def test_an_end_slice_left_with_one_image_is_not_dropped_silently(tmp_path):
    write_series_per_slice(wanted(), tmp_path, 1)
    for path in sorted((tmp_path / "1").iterdir())[1:]:
        path.unlink()
    with pytest.raises(LVTrackError, match="too many images are missing"):
        read_study(tmp_path)


def test_an_unknown_series_is_refused(exam):
    with pytest.raises(LVTrackError, match="No series matches `9`"):
        read_study(exam, "9")


def test_a_second_patient_is_refused_even_in_a_series_that_is_not_taken(exam):
    write_dicom(one_slice(long_axis(decoy()), 0), exam / "other", SeriesNumber=2, PatientID="B")
    with pytest.raises(LVTrackError, match="2 patients"):
        read_study(exam)
    assert_same(read_study(exam, "5"), wanted())


@pytest.mark.parametrize(
    ("name", "message"), [("gone", "does not exist"), ("notes.txt", "no DICOM, NIfTI or NRRD"), ("study.7z", "Unpack")]
)
def test_input_that_is_no_study_is_refused(tmp_path, name, message):
    if name != "gone":
        (tmp_path / name).write_text("PK")
    with pytest.raises(LVTrackError, match=message):
        read_study(tmp_path / name)


def test_too_many_files_are_refused_before_any_is_opened(exam, monkeypatch):
    monkeypatch.setattr("lvtrack.readers.files.MAX_FILES", 10)
    with pytest.raises(LVTrackError, match="more than 10 files"):
        read_study(exam)


@pytest.mark.parametrize(
    "tags",
    [
        {"SeriesDescription": "SA cine 12 loc pc"},
        {"SeriesDescription": "SAX", "BodyPartExamined": "HEAD"},
        {"ImageType": ["DERIVED", "PRIMARY"]},
    ],
)
def test_a_cine_with_misleading_labels_is_still_taken(tmp_path, tags):
    assert_same(read_study(write_dicom(wanted(), tmp_path, **tags)), wanted())


@pytest.mark.parametrize(
    ("tags", "count"), [({"SeriesDescription": "stress"}, 3), ({"ImageType": ["DERIVED", "PRIMARY"]}, 1)]
)
def test_a_few_slices_of_another_protocol_do_not_replace_the_stacks(exam, tags, count):
    write_series_per_slice(decoy(), exam, 20, skip=range(count, 6), **tags)
    assert_same(read_study(exam), wanted(), flags=["series-left-out"] * (count == 3))


def test_a_gap_between_differently_named_slices_is_not_passed_over(tmp_path):
    for index, name in {0: "base", 1: "base", 2: "base", 3: "base", 5: "apex"}.items():
        write_dicom(one_slice(wanted(), index), tmp_path / str(index), SeriesNumber=index + 1, SeriesDescription=name)
    assert codes(read_study(tmp_path)) == ["series-left-out"]


def test_a_damaged_copy_of_an_image_is_harmless(exam):
    (exam / "a.dcm").write_bytes((exam / "cine/3.dcm").read_bytes()[:-100])
    assert_same(read_study(exam), wanted())


def test_a_dicomdir_stands_for_its_folder_and_earlier_results_are_skipped(exam):
    (exam / "DICOMDIR").touch()
    write_files(exam / "results", {"dicom/seg.dcm": (exam / "cine/3.dcm").read_bytes()[:400]})
    assert_same(read_study(exam / "DICOMDIR"), wanted())


def test_a_volume_file_beside_other_input_is_refused(exam):
    with pytest.raises(LVTrackError, match="one study in one format"):
        read_study([exam / "cine", write_volume(wanted(), exam / "a.nii")])


@pytest.mark.parametrize("series", ["5", "cine", "cin", "4-6"])
def test_a_series_that_names_two_stacks_is_a_question_that_can_be_answered(exam, series):
    write_dicom(decoy(), exam / "other", AcquisitionTime="120000")
    with pytest.raises(LVTrackError, match=r"2 stacks could be.*--series stack1.*--series stack2") as caught:
        read_study(exam, series)
    assert "phantom" not in str(caught.value).lower()
    assert all("2 stacks could be" in summary.note for summary in inspect_study(exam, series))


def test_no_value_of_the_reader_shows_the_patient(tmp_path):
    folder = write_dicom(wanted(), tmp_path / "Phantom^Heart")
    contents = DicomContents.scan(list(folder.iterdir()), [], silent, whole=True)
    image = contents.images[0]
    values = [contents, contents.stacks, image, image.header, image.plane, open_dicom(folder / "0.dcm")]
    assert "phantom" not in repr([*values, inspect_study(folder)]).lower()
