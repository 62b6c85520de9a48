"""Time and peak memory of each reader beside a plain library read, and the time to refuse oversize input.

Each read runs in a fresh process and includes every import but NumPy's. The largest studies are read once; other
figures are the best of three. Needs Linux.
"""

import json
import os
import struct
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from evaluation import print_table
from lvtrack.model.checks import MAX_FILES, check_cine
from lvtrack.model.cine import Cine
from lvtrack.model.edit_checks import check_edits
from lvtrack.model.edits import Edits
from lvtrack.model.settings import Settings
from lvtrack.phantom import make_phantom
from study_files import dicom_images, enhanced, one_slice, quantised, save_dataset, write_dicom, write_volume

CAP_MB = 1024
PROGRAM = """
import json, pathlib, resource, sys, time
import numpy as np
if {cap_mb}:
    resource.setrlimit(resource.RLIMIT_AS, ({cap_mb} * 2**20,) * 2)
path, message, wall, cpu = pathlib.Path(sys.argv[1]), "", time.perf_counter(), time.process_time()
{work}
seconds = time.perf_counter() - wall, time.process_time() - cpu
peak_kb = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(json.dumps([*seconds, int(peak_kb) / 1024, message]))
"""
OURS = "from lvtrack.readers.study import read_study; read_study(path)"
PYDICOM = "import pydicom; np.array([pydicom.dcmread(file).pixel_array for file in path.iterdir()], np.float32)"
SIMPLEITK = "import SimpleITK as sitk; sitk.GetArrayFromImage(sitk.ReadImage(path)).astype(np.float32)"
REFUSAL = """
from lvtrack.readers.study import LVTrackError, read_study
try:
    read_study(path)
except LVTrackError as error:
    message = str(error)
"""


def measure(work: str, path: Path, cap_mb: int = 0, repeats: int = 3) -> tuple[float, float, float, str]:
    """Wall seconds, CPU seconds, peak MB and the refusal, if any."""
    command = [sys.executable, "-c", PROGRAM.format(work=work, cap_mb=cap_mb), str(path)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return min(tuple(json.loads(subprocess.check_output(command, env=environment))) for _ in range(repeats))


def enlarged(cine: Cine, frames: int, slices: int) -> Cine:
    images = cine.images.astype(np.int16).repeat(frames, axis=0).repeat(slices, axis=1)
    grid = replace(cine.grid, shape=images.shape[1:], steps_mm=cine.grid.steps_mm / [1, 1, slices])
    return Cine(images, grid, np.arange(len(images)) * 900 / len(images))


def write_enhanced(cine: Cine, folder: Path) -> Path:
    for index in range(cine.slices):
        save_dataset(enhanced(dicom_images(one_slice(cine, index))[0]), folder / f"{index}.dcm")
    return folder


def cells(wall_s: float, cpu_s: float, peak_mb: float, _message: str) -> list[str]:
    return [f"{wall_s:.2f}", f"{cpu_s:.2f}", f"{peak_mb:.0f}"]


def compare_readers(usual: Cine) -> Iterator[list[object]]:
    for name, file, write in (
        ("DICOM", "dicom", write_dicom),
        ("Enhanced DICOM", "dicom", write_enhanced),
        ("NIfTI, gzip", "cine.nii.gz", partial(write_volume, dtype=np.int16)),
        ("NRRD", "cine.nrrd", partial(write_volume, dtype=np.int16)),
    ):
        peer, baseline = ("pydicom", PYDICOM) if file == "dicom" else ("SimpleITK", SIMPLEITK)
        for cine in (one_slice(usual, 5), usual, enlarged(usual, 5, 2)):
            with tempfile.TemporaryDirectory() as folder:
                path = write(cine, Path(folder, file))
                repeats = 3 if cine.frames == usual.frames else 1
                ours, theirs = (cells(*measure(work, path, 0, repeats)) for work in (OURS, baseline))
            yield [name, cine.frames * cine.slices, *ours, peer, *theirs]


def time_refusals(usual: Cine, root: Path) -> Iterator[list[str]]:
    small = one_slice(usual, 5)
    nifti = write_volume(small, root / "huge.nii")
    header = bytearray(nifti.read_bytes()[:352])
    struct.pack_into("<4h", header, 42, 1024, 1024, 40, 200)
    nifti.write_bytes(header)
    os.truncate(nifti, 352 + 1024 * 1024 * 40 * 200 * 4)
    nrrd = write_volume(small, root / "huge.nrrd")
    nrrd.write_bytes(nrrd.read_bytes().replace(b"sizes: 256 256 1 20", b"sizes: 1024 1024 40 200"))
    tiny = replace(usual, images=usual.images[..., :2, :2], grid=replace(usual.grid, shape=(usual.slices, 2, 2)))
    (root / "many").mkdir()
    for number in range(MAX_FILES + 1):
        (root / "many" / str(number)).touch()
    for name, path in {
        "NIfTI, 1024 x 1024 x 40 x 200": nifti,
        "NRRD, the same": nrrd,
        "DICOM, 200 files of 4096 x 4096": write_dicom(tiny, root / "wide", Rows=4096, Columns=4096),
        "DICOM, 2,000 files of 1024 x 1024": write_dicom(enlarged(tiny, 5, 2), root / "long", Rows=1024, Columns=1024),
        f"{MAX_FILES + 1:,} files": root / "many",
    }.items():
        wall_s, cpu_s, peak_mb, message = measure(REFUSAL, path, CAP_MB)
        if "limit" not in message:
            raise RuntimeError(f"{name} was not refused for its size: {message}")
        yield [name, *cells(wall_s, cpu_s, peak_mb, message)]


def main() -> None:
    phantom = make_phantom(slices=10, frames=20, matrix=256)
    usual = quantised(phantom.cine)
    costs = ["Wall s", "CPU s", "Peak MB"]
    print_table(["Format", "Images of 256 x 256", *costs, "Baseline", *costs], compare_readers(usual))
    with tempfile.TemporaryDirectory() as folder:
        print_table([f"Refused under a cap of {CAP_MB} MB", *costs], time_refusals(usual, Path(folder)))
    rows = []
    for check in (partial(check_cine, usual), partial(check_edits, Edits(phantom.landmarks), usual, Settings())):
        rows.append([f"`{check.func.__name__}`", f"{min(timeit.repeat(check, number=1, repeat=9)) * 1000:.1f}"])
    print_table(["Check of 200 images", "ms"], rows)


if __name__ == "__main__":
    main()
