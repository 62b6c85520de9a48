"""Real scanners' files, against SimpleITK and the experts' labels."""

import json

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from lvtrack.model.checks import check_cine
from lvtrack.model.edit_checks import check_edits
from lvtrack.model.edits import Edits
from lvtrack.model.errors import LVTrackError
from lvtrack.model.settings import Settings
from lvtrack.readers.labels import read_labels
from lvtrack.readers.point_list import to_landmarks
from lvtrack.readers.points import read_points
from lvtrack.readers.study import inspect_study, read_study
from reading import codes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")


@pytest.mark.parametrize(
    ("name", "shape", "spacing_mm", "flags"),
    [
        ("ge-one-series", (20, 12), 10, []),
        ("ge-folder-per-slice", (20, 11), 10, []),
        ("siemens-whole-exam", (25, 6), 17.7, ["sparse-stack"]),
    ],
)
def test_real_studies_come_out_whole_and_in_place(data_dir, name, shape, spacing_mm, flags):
    cine = read_study(data_dir / "studies" / name)
    check_cine(cine)
    assert (cine.images.shape[:2], codes(cine), cine.closes_cycle) == (shape, flags, True)
    assert cine.grid.slice_spacing_mm == pytest.approx(spacing_mm, abs=0.01)
    for frame, index in ((0, 0), (7, 3), (19, shape[1] - 1)):
        image = sitk.ReadImage(cine.sources[frame][index][0])
        np.testing.assert_array_equal(sitk.GetArrayFromImage(image)[0], cine.images[frame, index])
        place_mm = cine.grid.to_lps(cine.grid.pixel_mm * (200, 100), index)
        np.testing.assert_allclose(image.TransformIndexToPhysicalPoint((200, 100, 0)), place_mm, atol=0.05)
    assert (np.diff([pydicom.dcmread(frame[2][0]).TriggerTime for frame in cine.sources]) > 0).all()


def test_each_real_long_axis_view_is_recognised(data_dir):
    stack, *views = inspect_study(data_dir / "studies/siemens-whole-exam")
    assert stack.chosen and [view.note for view in views] == ["a long-axis view"] * 5
    for view in views:
        with pytest.raises(LVTrackError, match="long-axis"):
            read_study(view.files)


def test_a_real_enhanced_head_scan_is_laid_out_rightly_and_refused(data_dir):
    with pytest.raises(LVTrackError, match="no short-axis cine"):
        read_study(data_dir / "headers")
    cine = read_study(data_dir / "headers", "301")
    assert cine.images.shape == (8, 6, 80, 80)
    assert cine.grid.slice_spacing_mm == pytest.approx(6.6, abs=0.01)
    path, frame = cine.sources[3][4]
    dataset = pydicom.dcmread(path)
    slope = dataset.PerFrameFunctionalGroupsSequence[frame].PixelValueTransformationSequence[0].RescaleSlope
    np.testing.assert_allclose(cine.images[3, 4], dataset.pixel_array[frame] * slope, rtol=1e-5)


def test_every_case_has_its_clicks_in_the_experts_cavity(data_dir):
    folders = sorted((data_dir / "cases").iterdir())
    assert folders
    for folder in folders:
        cine = read_study([folder / name for name in json.loads((folder / "case.json").read_text())["inputs"]])
        landmarks = to_landmarks(read_points(folder / "points.mrk.json"))
        check_cine(cine)
        check_edits(Edits(landmarks), cine, Settings())
        assert not cine.flags, folder
        assert cine.orientation_known == (cine.times_ms is not None) == folder.name.startswith("sunnybrook")
        labels = read_labels(folder / "ed_labels.nii.gz", cine.grid)
        assert labels.sum() == sitk.GetArrayFromImage(sitk.ReadImage(folder / "ed_labels.nii.gz")).sum()
        for point in (landmarks.base, landmarks.apex):
            plane_mm, index = cine.grid.locate(point)
            column, row = np.rint(plane_mm / cine.grid.pixel_mm).astype(int)
            assert labels[index, row, column] == 1, folder
