"""A structure that is only a row in the table, with its measures, reaches every export."""

import json
import sys

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image

import lvtrack
from lvtrack import pipeline
from lvtrack.cohort.cohort import Member, write_cohort
from lvtrack.model.cine import Exam
from lvtrack.model.definitions import GROUPS
from lvtrack.model.edits import Edits
from lvtrack.model.settings import Settings
from lvtrack.model.structures import STRUCTURES, Structure, Tissue
from made_results import read_table, small_phantom
from made_structure import RADIUS_MM, SLICES
from study_files import write_dicom

CYST = Structure(
    "cy",
    "cyst",
    (Tissue("cyst", "Cyst", 7, "endo", "#ff00ff", ("367643001", "SCT", "Cyst")),),
    tracker="made_structure:track",
    measurer="made_structure:measure",
)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    pytest.importorskip("highdicom", minversion="0.27")
    import lvtrack.api
    import lvtrack.cohort.compare
    import lvtrack.export.dicom_export  # The tables of measures are patched in each module that has imported them.

    measures = [
        each._replace(key=each.key.replace("rv_", "cy_"), label=each.label.replace("RV", "Cyst"))
        for each in GROUPS["right"]
    ]
    of_the_heart = [each for each in measures if each.per == "study"]
    additions = {"DEFINITIONS": measures, "HEADLINES": of_the_heart, "OF_THE_HEART": of_the_heart}
    root = tmp_path_factory.mktemp("cohort")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(STRUCTURES, CYST.key, CYST)
        for module in [module for name, module in sys.modules.items() if name.startswith("lvtrack.")]:
            for name in additions.keys() & vars(module).keys():
                patch.setattr(module, name, (*getattr(module, name), *additions[name]))
        images = write_dicom(small_phantom(frames=2).cine, tmp_path_factory.mktemp("images"))
        result = pipeline.run(Exam.of(lvtrack.read(images)), Edits(), Settings(structures=("cy",)))
        lvtrack.save(result, root / "p", inputs=images, dicom=True)
        write_cohort(root, [Member("p", "p")])
        yield root


def volume_ml():
    return np.pi * RADIUS_MM**2 * len(SLICES) * small_phantom().cine.grid.slice_spacing_mm / 1000


def test_its_label_contours_and_mesh_are_written(cohort):
    voxel_ml = small_phantom().cine.grid.voxel_ml
    labels = sitk.GetArrayFromImage(sitk.ReadImage(cohort / "p/labels.nii.gz"))
    assert np.sum(labels[0] == 7) * voxel_ml == pytest.approx(volume_ml(), rel=0.05)
    segmentation = sitk.ReadImage(cohort / "p/labels-ed.seg.nrrd")
    assert [segmentation.GetMetaData(f"Segment2_{key}") for key in ("Name", "LabelValue")] == ["Cyst", "7"]
    assert {int(row["slice"]) for row in read_table(cohort / "p/contours.csv") if row["border"] == "cy"} == {*SLICES}
    series = json.loads((cohort / "p/meshes/cy.vtk.series").read_text())
    assert [(cohort / "p/meshes" / step["name"]).exists() for step in series["files"]] == [True, True]


def test_its_numbers_reach_the_tables_and_pages(cohort):
    (row,) = read_table(cohort / "cohort.csv")
    for value in (row["cy_edv_ml"], row["automatic_cy_edv_ml"], read_table(cohort / "p/frames.csv")[0]["cy_cavity_ml"]):
        assert float(value) == pytest.approx(volume_ml(), rel=0.01)
    assert "rv_edv_ml" not in row
    assert "Cyst end-diastolic volume" in (cohort / "index.html").read_text("utf-8")
    report = (cohort / "p/report.html").read_text("utf-8")
    assert "Cyst volume, mL" in report and '"colour":"#ff00ff"' in report
    red, green, blue = np.array(Image.open(cohort / "p/overlay.png"), int).T
    assert np.sum(np.minimum(red, blue) - green > 150) > 50


def test_dicom_numbers_its_segment_without_a_gap_and_refers_to_it(cohort):
    segmentation = pydicom.dcmread(cohort / "p/dicom/seg-ed.dcm")
    last = segmentation.SegmentSequence[-1]
    assert (last.SegmentNumber, last.SegmentLabel) == (3, "Cyst")
    frames = segmentation.PerFrameFunctionalGroupsSequence
    is_cyst = [groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber == 3 for groups in frames]
    voxels = segmentation.pixel_array[is_cyst].sum()
    assert voxels * small_phantom().cine.grid.voxel_ml == pytest.approx(volume_ml(), rel=0.05)
    elements = list(pydicom.dcmread(cohort / "p/dicom/measurements.dcm").iterall())
    assert "cy_edv_ml" in [each.value for each in elements if each.keyword == "CodeValue"]
    assert {each.value for each in elements if each.keyword == "ReferencedSegmentNumber"} == {1, 2, 3}


def test_compare_gives_its_dice_and_bias(cohort):
    agreement = lvtrack.compare(cohort, cohort)
    assert (agreement["cy_dice"]["ed"]["mean"], agreement["cy_edv_ml"]["bias"]) == (1, 0)
