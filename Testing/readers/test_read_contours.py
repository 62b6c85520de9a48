"""Other programs' contours, written here from the phantom's. The method is replaced by those same contours."""

from dataclasses import replace
from functools import cache

import numpy as np
import pydicom
import pytest
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian
from scipy.io import savemat

import lvtrack
from lvtrack import methods
from lvtrack.model import drawn, outlines
from lvtrack.model.delineation import Delineation
from lvtrack.model.errors import LVTrackError
from lvtrack.phantom.long_axis import make_view
from lvtrack.readers import point_list
from made_results import small_phantom
from study_files import flipped, write_dicom

PHANTOM = small_phantom(frames=4)
GRID = PHANTOM.cine.grid
ES = int(PHANTOM.contours.enclosed_ml("endo").sum(axis=1).argmin())
TRACKED = Delineation.from_lines(PHANTOM.contours)
SCALE = 0.96
"""The contours are drawn this much smaller than the tracked ones."""


@pytest.fixture
def exact_method(monkeypatch):
    monkeypatch.setattr(methods, "find_left_ventricle", lambda *arguments: TRACKED)


@pytest.fixture(scope="module")
def cine(tmp_path_factory):
    """On the phantom's own grid, whose slices run against DICOM's normal."""
    read = lvtrack.read(write_dicom(PHANTOM.cine, tmp_path_factory.mktemp("cine")))
    return replace(flipped(read, 2), sources=tuple(slices[::-1] for slices in read.sources))


def uid(cine, frame, index):
    return pydicom.dcmread(cine.sources[frame][index][0], stop_before_pixels=True).SOPInstanceUID


@cache
def loops():
    """By frame, slice and border, (points, 2) columns and rows from 0."""
    found = {}
    for frame in (0, ES):
        for index in np.flatnonzero(TRACKED.lv.share[frame]).tolist():
            centre_mm = TRACKED.lv.centre_mm[frame, index]
            for border in ("endo", "epi"):
                for loop in TRACKED.lv.whole(border, frame, index):
                    found[frame, index, border] = (centre_mm + SCALE * (loop - centre_mm)) / GRID.pixel_mm
    return found


def lps(points_px, index):
    return GRID.to_lps(points_px * GRID.pixel_mm, index)


def item(key, text):
    return f'<Hash:item Hash:key="{key}">{text}</Hash:item>'


def cvi42(folder, cine, more=(), offset_px=0.0):
    """`more` holds further images' UIDs, with a contour's name and points."""
    names = {"endo": "saendocardialContour", "epi": "saepicardialContour"}
    contours = [(uid(cine, frame, index), names[border], points) for (frame, index, border), points in loops().items()]
    by_image = {}
    for image, name, points in (*contours, *more):
        corners = np.rint((points + offset_px) * 256).astype(int)
        listed = "".join(f"<List:item><Point:x>{x}</Point:x><Point:y>{y}</Point:y></List:item>" for x, y in corners)
        by_image[image] = by_image.get(image, "") + item(name, item("SubpixelResolution", 256) + item("Points", listed))
    states = item("ImageStates", "".join(item(image, item("Contours", text)) for image, text in by_image.items()))
    root = "http://www.circlecvi.com/cvi42/Workspace/"
    spaces = " ".join(f'xmlns:{name}="{root}{name}/"' for name in ("Hash", "List", "Point"))
    body = item("StudyMapStates", f"<List:item>{states}</List:item>")
    (folder / "a.cvi42wsx").write_text(f'<Workspace xmlns="{root}" {spaces}>{body}</Workspace>')
    return folder / "a.cvi42wsx"


def medis(folder, cine, reverse=False, offset_px=0.5, matrix="80x80"):
    lines = ["[GENERAL]", "Patient_name=Müller", f"Image_resolution={matrix}"]
    for (frame, index, border), points in loops().items():
        place = f"{9 - index if reverse else index} {frame} {int(border == 'epi')}  1.0"
        lines += ["[XYCONTOUR]", place, str(len(points)), *(f"{x:.4f} {y:.4f}" for x, y in points + offset_px)]
        lines += ["[DISTANCE LABELS]", "0"]
    (folder / "a.con").write_bytes("\r\n".join(lines).encode("latin-1"))
    return folder / "a.con"


def segment(folder, cine, **changed):
    along, down = GRID.axes.T
    fields = {f"{name}{axis}": np.full((80, 4, 10), np.nan) for name in ("Endo", "Epi") for axis in "XY"}
    for (frame, index, border), points in loops().items():
        place = slice(len(points)), frame, index
        fields[f"{border.title()}Y"][place], fields[f"{border.title()}X"][place] = points.T + 1
    fields |= {"RVEndoX": np.zeros((0, 0)), "RVEndoY": np.zeros((0, 0)), "Rotated": 0}
    fields |= {"ImagePosition": GRID.to_lps([0, 0], 0), "ImageOrientation": [*along, *down]}
    fields |= {"ResolutionX": 2, "ResolutionY": 2, "SliceThickness": GRID.slice_spacing_mm - 2, "SliceGap": 2}
    savemat(folder / "a.mat", {"setstruct": fields | changed})
    return folder / "a.mat"


def dataset(**tags):
    made = Dataset()
    made.update(tags)
    return made


def saved(path, **tags):
    made = dataset(SOPClassUID="1.2.3", SOPInstanceUID="1.2.3.4", **tags)
    made.file_meta = FileMetaDataset(dataset(TransferSyntaxUID=ExplicitVRLittleEndian))
    made.preamble = bytes(128)
    made.save_as(path)
    return path


def structure_set(folder, cine, ring=False):
    """With `ring`, its one region is the wall, whose hole is a second loop."""
    regions = {1: [], 2: []}
    for (frame, index, border), points in loops().items():
        regions[2 if ring or border == "epi" else 1].append(
            dataset(
                ContourGeometricType="CLOSED_PLANAR",
                ContourData=lps(points, index).round(4).ravel().tolist(),
                ContourImageSequence=[dataset(ReferencedSOPInstanceUID=uid(cine, frame, index))],
            )
        )
    return saved(
        folder / "RS1",
        StructureSetROISequence=[dataset(ROINumber=number, ROIName=f"ROI {number}") for number in regions],
        ROIContourSequence=[dataset(ReferencedROINumber=n, ContourSequence=own) for n, own in regions.items()],
    )


def table(folder, cine):
    """As a spreadsheet saves it, with its rows sorted otherwise."""
    rows = [
        ";".join(map(str, (frame, index, border, number, *point_mm))).replace(".", ",")
        for (frame, index, border), points in loops().items()
        for number, point_mm in enumerate(lps(points, index).round(4).tolist())
    ]
    (folder / "a.csv").write_text("\n".join(["Frame;Slice;Border;Point;x_mm;y_mm;z_mm", *sorted(rows)]))
    return folder / "a.csv"


def segmentation(folder, cine, kind):
    """Of the phantom's labels at ED and ES, with the empty frames left out."""
    images, groups = [], []
    for frame, index in dict.fromkeys(key[:2] for key in loops()):
        labels = PHANTOM.contours.labels(frame)[index]
        for number, image in [(0, labels)] if kind == "LABELMAP" else [(1, labels == 1), (2, labels == 2)]:
            source = dataset(ReferencedSOPInstanceUID=uid(cine, frame, index))
            images.append(image * (200 if kind == "FRACTIONAL" else 1))
            groups.append(
                dataset(
                    PlanePositionSequence=[dataset(ImagePositionPatient=GRID.to_lps([0, 0], index).round(4).tolist())],
                    SegmentIdentificationSequence=[dataset(ReferencedSegmentNumber=number)],
                    DerivationImageSequence=[dataset(SourceImageSequence=[source])],
                )
            )
    pixels = np.array(images, np.uint8)
    bits = 1 if kind == "BINARY" else 8
    shared = dataset(
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=GRID.axes.T.round(8).ravel().tolist())],
        PixelMeasuresSequence=[dataset(PixelSpacing=[2, 2])],
    )
    return saved(
        folder / "a.dcm",
        **{"Rows": 80, "Columns": 80, "NumberOfFrames": len(pixels), "SamplesPerPixel": 1, "PixelRepresentation": 0},
        **{"BitsAllocated": bits, "BitsStored": bits, "PhotometricInterpretation": "MONOCHROME2"},
        **({"MaximumFractionalValue": 255} if kind == "FRACTIONAL" else {}),
        SegmentationType=kind,
        SegmentSequence=[dataset(SegmentNumber=number, SegmentLabel=f"Segment {number}") for number in (1, 2)],
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=groups,
        PixelData=(np.packbits(pixels, bitorder="little") if bits == 1 else pixels).tobytes(),
    )


def label_codes(result):
    return [flag.code for flag in result.flags if "label" in flag.code]


@pytest.mark.parametrize(
    ("write", "options"),
    [
        (cvi42, {}),
        (cvi42, {"offset_px": 0.5}),
        (medis, {}),
        (medis, {"reverse": True, "offset_px": 0}),
        (segment, {}),
        (structure_set, {}),
        (structure_set, {"ring": True}),
        (table, {}),
    ],
)
def test_contours_count_as_the_exact_polygons_that_were_drawn(exact_method, cine, tmp_path, write, options):
    result = lvtrack.track(cine, labels=write(tmp_path, cine, **options))
    assert not label_codes(result) and (result.volumes.ed_frame, result.volumes.es_frame) == (0, ES)
    for (frame, index, border), points in loops().items():
        expected = (points * GRID.pixel_mm,)
        found = result.delineation.lv.outline(border, frame, index)
        assert outlines.area_mm2(found) == pytest.approx(outlines.area_mm2(expected), rel=1e-3)
        assert outlines.centroid_mm(found) == pytest.approx(outlines.centroid_mm(expected), abs=0.02)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_a_dicom_segmentation_gives_its_labels_on_the_frames_that_it_names(exact_method, cine, tmp_path, kind):
    result = lvtrack.track(cine, labels=segmentation(tmp_path, cine, kind))
    assert {frame for frame, _ in result.edits.given()} == {0, ES} and not label_codes(result)
    assert all(np.array_equal(result.labels(frame), PHANTOM.contours.labels(frame)) for frame in (0, ES))


def test_cvi42s_muscles_are_cut_out_and_its_other_contours_left_aside(exact_method, cine, tmp_path):
    endo = loops()[0, 4, "endo"]
    muscle = endo.mean(axis=0) + (endo - endo.mean(axis=0)) / 5 + [6, 0]
    more = [
        (uid(cine, 0, 4), "sapapilMuscContour0001", muscle),
        (uid(cine, 0, 5), "freeDrawRoiContour", muscle),
        (uid(cine, ES + 1, 4), "sarvendocardialContour", endo - [25, 0]),
        ("1.2.3", "saendocardialContour", endo),
    ]
    result = lvtrack.track(cine, labels=cvi42(tmp_path, cine, more), papillary="mass")
    for index, fraction in ((4, 24 / 25), (5, 1)):
        drawn_mm2 = outlines.area_mm2((loops()[0, index, "endo"] * GRID.pixel_mm,))
        found_mm2 = outlines.area_mm2(result.delineation.lv.outline("endo", 0, index))
        assert found_mm2 == pytest.approx(fraction * drawn_mm2, rel=1e-3)
    assert label_codes(result) == ["labels-outside"]


def test_a_frame_picks_its_contours_and_the_point_list_repeats_the_run(exact_method, cine, tmp_path, monkeypatch):
    monkeypatch.setattr(drawn, "_MOST_POINTS", 400)
    result = lvtrack.track(cine, labels={ES: medis(tmp_path, cine)})
    points = point_list.points_used(result)
    assert {frame for frame, _ in result.edits.given()} == {ES} and len(points) < 450
    drawn_px2 = sum(outlines.area_mm2((loop,)) for key, loop in loops().items() if (key[0], key[2]) == (ES, "endo"))
    assert result.volumes.esv_ml == pytest.approx(drawn_px2 * GRID.voxel_ml, rel=1e-4)
    assert lvtrack.track(cine, points).volumes.cavity_ml == pytest.approx(result.volumes.cavity_ml)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-200])
    return path


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda *given: cut_short(cvi42(*given)), "damaged"),
        (lambda *given: cut_short(medis(*given)), "damaged"),
        (lambda *given: cut_short(segment(*given)), "damaged"),
        (lambda *given: cut_short(structure_set(*given)), "damaged"),
        (lambda *given: medis(*given, matrix="256x208"), "256 x 208"),
        (lambda *given: segment(*given, Rotated=1), "rotated"),
        (lambda *given: segment(*given, ImagePosition=[900, 0, 0]), "None of its contours"),
        (lambda *given: f"{table(*given)}@1", f"frames 0 and {ES}"),
        (lambda folder, cine: cine.sources[0][0][0], "holds no labels"),
        (lambda folder, cine: folder / "a.cvi42ws", "Export Workspace"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(exact_method, cine, tmp_path, write, cause):
    with pytest.raises(LVTrackError, match=cause):
        lvtrack.track(cine, labels=write(tmp_path, cine))


@pytest.mark.parametrize(("write", "cause"), [(cvi42, "UIDs"), (structure_set, "several times")])
def test_contours_that_name_their_images_need_those_images(cine, tmp_path, write, cause):
    with pytest.raises(LVTrackError, match=cause):
        lvtrack.track(PHANTOM.cine, labels=write(tmp_path, cine))


def test_long_axis_contours_and_our_own_exports_count_as_given(cine, tmp_path):
    made = make_view(PHANTOM.heart, replace(PHANTOM.scan, frames=8), "4ch").cine
    view = lvtrack.read(
        write_dicom(replace(made, images=np.rint(made.images * 1000 / made.images.max())), tmp_path / "v")
    )
    tracked = lvtrack.track(cine, long_axis=view)
    (found,) = tracked.delineation.views
    endo_mm, epi_mm = found.borders_mm[3]
    narrower_mm = endo_mm.mean(axis=0) + 0.9 * (endo_mm - endo_mm.mean(axis=0))
    more = [
        (uid(view, 3, 0), name, view.grid.locate_all(found.cine.grid.to_lps(curve_mm, 0))[0] / view.grid.pixel_mm)
        for name, curve_mm in (("laendocardialContour", narrower_mm), ("laepicardialContour", epi_mm))
    ]
    given = lvtrack.track(cine, long_axis=view, labels=cvi42(tmp_path, cine, more))
    areas_mm2 = [each.delineation.chamber("lv", "4ch").whole_areas_mm2("endo") for each in (tracked, given)]
    assert areas_mm2[1][3] == pytest.approx(0.81 * areas_mm2[0][3], rel=1e-3) and not label_codes(given)

    lvtrack.save(given, tmp_path / "out")
    again = lvtrack.track(
        cine, long_axis=view, labels=[tmp_path / "out/contours.csv", tmp_path / "out/long-axis-contours.csv"]
    )
    assert again.volumes.cavity_ml == pytest.approx(given.volumes.cavity_ml, rel=3e-3)
    exported_mm2 = [abs(outlines.area_mm2((curve_mm,))) for curve_mm in given.delineation.views[0].borders_mm[:, 0]]
    found_mm2 = again.delineation.chamber("lv", "4ch").whole_areas_mm2("endo")[:, 0]
    assert found_mm2 == pytest.approx(exported_mm2, rel=1e-3)
