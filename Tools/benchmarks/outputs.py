"""Times start-up, each export and the report, beside the plainest library route to the same kind of file."""

import csv
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import highdicom as hd
import numpy as np
import SimpleITK as sitk
import vtk
from matplotlib.figure import Figure
from PIL import Image
from pydicom import dcmread
from pydicom.sr.codedict import codes
from vtk.util.numpy_support import numpy_to_vtk

sys.path.insert(0, str(Path(__file__).parents[1]))

from evaluation import print_table
from lvtrack import pipeline
from lvtrack.export import files, results
from lvtrack.export.dicom_export import dicom_files
from lvtrack.export.labels import label_map
from lvtrack.export.report.overlay import encode, overlay
from lvtrack.export.report.summary import summarise
from lvtrack.export.report.window import heart_window, key_frames
from lvtrack.export.tables import tables
from lvtrack.model.body import Body
from lvtrack.model.cine import Exam
from lvtrack.model.delineation import Delineation
from lvtrack.model.edits import Edits
from lvtrack.model.result import Result
from lvtrack.model.settings import Settings
from lvtrack.phantom import make_phantom
from lvtrack.readers.study import read_study
from study_files import quantised, write_dicom


def best_ms(work: Callable[[], object]) -> float:
    """The best of up to three tries; slow work is tried once."""
    times_s: list[float] = []
    while len(times_s) < 3 and sum(times_s) < 0.7:
        started = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - started)
    return 1000 * min(times_s)


def exact_result(folder: Path, slices: int) -> Result:
    phantom = make_phantom(slices=slices, frames=20, matrix=256)
    sources = read_study(write_dicom(quantised(phantom.cine), folder)).sources
    return pipeline.measure(
        Exam.of(replace(phantom.cine, sources=sources)), Edits(), Settings(), Delineation.from_lines(phantom.contours)
    )


def ten_times(result: Result) -> Result:
    """Each frame ten times over."""
    cine, contours = result.cine, result.contours
    assert cine.sources is not None
    frames = np.repeat(np.arange(cine.frames), 10)
    sources = tuple(cine.sources[frame] for frame in frames)
    cine = replace(cine, images=cine.images[frames], times_ms=np.arange(len(frames)) * 4.5, sources=sources)
    borders = {name: getattr(contours, name)[frames] for name in ("centre_mm", "endo_mm", "epi_mm")}
    return pipeline.measure(Exam.of(cine), Edits(), Settings(), Delineation.from_lines(replace(contours, **borders)))


def all_labels(result: Result) -> np.ndarray:
    return np.stack([result.labels(frame) for frame in range(result.cine.frames)])


def itk_labels(result: Result, folder: Path) -> None:
    sitk.WriteImage(sitk.GetImageFromArray(all_labels(result), isVector=False), folder / "itk.nii.gz")


def csv_contours(result: Result) -> None:
    writer = csv.writer(io.StringIO())
    for border in ("endo", "epi"):
        points_mm = result.contours.points_lps(border).round(3)
        for frame, index in np.argwhere(result.contours.present(border)).tolist():
            writer.writerows((frame, index, border, *point) for point in points_mm[frame, index].tolist())


def vtk_meshes(result: Result) -> None:
    for frame in range(result.cine.frames):
        labels = np.pad(result.labels(frame), 1)
        image = vtk.vtkImageData(dimensions=labels.shape[::-1])
        image.GetPointData().SetScalars(numpy_to_vtk(labels.ravel()))
        surfaces = vtk.vtkDiscreteFlyingEdges3D(input_data=image)
        surfaces.GenerateValues(2, 1, 2)
        writer = vtk.vtkPolyDataWriter(input_connection=surfaces.GetOutputPort(), write_to_output_string=True)
        writer.SetFileTypeToBinary()
        writer.Write()


def matplotlib_overlay(result: Result) -> None:
    figure = Figure((1.8 * result.cine.slices, 3.6))
    for row, frame in zip(
        figure.subplots(2, result.cine.slices, squeeze=False), key_frames(result).values(), strict=True
    ):
        for axes, image, labels in zip(row, result.cine.images[frame], result.labels(frame), strict=True):
            axes.imshow(image, cmap="gray")
            axes.contour(labels, [0.5, 1.5])
            axes.set_axis_off()
    figure.savefig(io.BytesIO(), format="png")


def overlay_and_gif(result: Result) -> None:
    matplotlib_overlay(result)
    scale = 255 / result.cine.images[0].max()
    first, *rest = (Image.fromarray((np.hstack(volume) * scale).astype(np.uint8)) for volume in result.cine.images)
    first.save(io.BytesIO(), "GIF", save_all=True, append_images=rest, optimize=False)


def bare_highdicom(result: Result) -> None:
    assert result.cine.sources is not None
    kinds = codes.SCT.AnatomicalStructure, codes.SCT.LeftVentricle
    segments = [hd.seg.SegmentDescription(number, "LV", *kinds, "MANUAL") for number in (1, 2)]
    for frame in key_frames(result).values():
        images = [dcmread(path, stop_before_pixels=True) for path, _ in filter(None, result.cine.sources[frame])]
        identity = hd.UID(), 1, hd.UID(), 1, "maker", "model", "1", "1"
        hd.seg.Segmentation(images, result.labels(frame), "BINARY", segments, *identity).save_as(io.BytesIO())


def cases(result: Result, folder: Path) -> dict[tuple[str, str], tuple[Callable[[], object], Callable[[], object]]]:
    metrics = summarise(result, Body())
    return {
        ("Labels", "SimpleITK's writer"): (partial(label_map, result), partial(itk_labels, result, folder)),
        ("Tables", "`csv` on the contours"): (partial(tables, result, metrics), partial(csv_contours, result)),
        ("Meshes", "VTK's flying edges"): (partial(files.mesh_files, result), partial(vtk_meshes, result)),
        ("Overlay", "Matplotlib"): (
            lambda: encode(overlay(heart_window(result)), "PNG"),
            partial(matplotlib_overlay, result),
        ),
        ("Report, with the overlay", "Matplotlib and a GIF"): (
            partial(files.picture_files, result, metrics, "Phantom"),
            partial(overlay_and_gif, result),
        ),
        ("DICOM, three objects", "highdicom, the two masks alone"): (
            partial(dicom_files, result, metrics),
            partial(bare_highdicom, result),
        ),
        ("Whole folder, without DICOM", "SimpleITK, the labels alone"): (
            partial(results.write_result, result, folder / "out"),
            partial(itk_labels, result, folder),
        ),
        ("Reopening, with the measures", "SimpleITK, the labels alone"): (
            partial(results.open_result, folder / "out", result.cine),
            partial(sitk.ReadImage, folder / "itk.nii.gz"),
        ),
    }


def main() -> None:
    def python(*arguments: str) -> float:
        return best_ms(partial(subprocess.run, [sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL))

    starts = []
    for name, arguments, baseline in (
        ("lvtrack --help", ("-m", "lvtrack", "--help"), "import argparse"),
        ("import lvtrack", ("-c", "import lvtrack"), "pass"),
        ("from lvtrack import track", ("-c", "from lvtrack import track"), "import numpy, PIL.Image"),
    ):
        ours_ms, theirs_ms = python(*arguments), python("-c", baseline)
        starts.append([f"`{name}`", f"{ours_ms:.0f}", f"`python -c '{baseline}'`", f"{theirs_ms:.0f}"])
    print_table(["Whole process", "ms", "Baseline", "ms"], starts)

    rows: dict[tuple[str, str], list[str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        usual = exact_result(root / "usual", 10)
        for result in (exact_result(root / "one", 1), usual, ten_times(usual)):
            for names, (ours, theirs) in cases(result, root).items():
                rows.setdefault(names, []).append(f"{best_ms(ours):.0f} ({best_ms(theirs):.0f})")
    print("Milliseconds for slices x frames of 256 x 256, with the baseline's in brackets.\n")
    head = ["Output", "Baseline", "1 x 20", "10 x 20", "10 x 200"]
    print_table(head, ([*names, *cells] for names, cells in rows.items()))


if __name__ == "__main__":
    main()
