"""The long-axis views' DICOM Segmentations."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from pydicom import dcmread

import lvtrack
from lvtrack.phantom.long_axis import make_view
from made_results import small_phantom
from study_files import quantised, write_dicom

hd = pytest.importorskip("highdicom", minversion="0.27")


@pytest.mark.parametrize("with_stack", [True, False])
def test_a_views_segmentations_lie_on_its_own_images_and_outlive_reopening(tmp_path, with_stack):
    phantom = small_phantom(frames=2)
    view = make_view(phantom.heart, replace(phantom.scan, frames=8), "4ch").cine
    write_dicom(quantised(view), tmp_path / "exam/long", SeriesNumber=2, SeriesInstanceUID="1.2.3.2")
    if with_stack:
        write_dicom(quantised(phantom.cine), tmp_path / "exam/short", SeriesNumber=1, SeriesDescription="cine SAX")
    exam = shutil.make_archive(tmp_path / "exam", "zip", tmp_path / "exam")
    result = lvtrack.track(exam, atria=True)
    lvtrack.save(result, tmp_path / "first", inputs=exam, dicom=True)
    lvtrack.save(lvtrack.load(tmp_path / "first"), tmp_path / "out")

    es = result.delineation.views[0].phases[1]
    images = sorted(map(dcmread, (tmp_path / "exam/long").rglob("*.dcm")), key=lambda image: image.TriggerTime)
    segmentation = hd.seg.segread(tmp_path / "out/dicom/seg-4ch-es.dcm")
    numbers = segmentation.get_pixels_by_source_instance([images[es].SOPInstanceUID], combine_segments=True)
    assert np.array_equal(np.array([0, 1, 2, 4, 5])[numbers], result.labels(es, "4ch"))
    assert (tmp_path / "out/dicom/seg-es.dcm").exists() == with_stack
    assert "LA greatest volume" in str(dcmread(tmp_path / "out/dicom/measurements.dcm"))
