"""`lvtrack run` beside the peer U-Net, then every method and interface on three sizes of study. Needs `peer`."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from evaluation import print_table
from lvtrack.phantom import Heart, make_phantom
from study_files import one_slice, quantised, write_dicom

_PEER = Path(__file__).with_name("peer.py")
_TRACKING = """
import sys, time
import lvtrack
from lvtrack import pipeline
from lvtrack.editing import changes
cine = lvtrack.read(sys.argv[1])
started = time.perf_counter()
result = lvtrack.track(cine)
tracked = time.perf_counter()
pin = changes.pin("endo", 0, tuple(result.contours.points_lps("endo")[0, cine.slices // 2, 0] + 2))
pipeline.run(result.exam, pin(result.edits, result), result.settings, result)
print(tracked - started, time.perf_counter() - tracked)
"""
# A child's peak memory counts its parent's at the fork, so a small process stands between.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
printed = subprocess.run([sys.executable, *sys.argv[1:]], capture_output=True, text=True, check=True).stdout
peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
print(time.perf_counter() - started, peak_mb, "" if "-m" in sys.argv else printed)
"""


def measure(*arguments: str | Path) -> list[float]:
    """Seconds and peak megabytes of one Python process, then the numbers that it prints."""
    command = [sys.executable, "-c", _METER, *map(str, arguments)]
    return [float(word) for word in subprocess.check_output(command, text=True).split()]


def run(study: Path, *options: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        return measure("-m", "lvtrack", "run", study, "-o", folder, *options)


def side_by_side(name: str, study: Path, model: Path) -> list[str]:
    """Medians of nine interleaved runs."""
    runs = [[*run(study), *measure(_PEER, model, study)[:2], *run(study, "--strain", "--rv")] for _ in range(9)]
    ours_s, ours_mb, peer_s, peer_mb, full_s, full_mb = map(statistics.median, zip(*runs, strict=True))
    ours, peer, full = (
        f"{s:.2f} s, {mb:.0f} MB" for s, mb in ((ours_s, ours_mb), (peer_s, peer_mb), (full_s, full_mb))
    )
    return [name, peer, ours, f"{peer_s / ours_s:.1f}", full]


def by_size(studies: list[Path]) -> Iterator[list[str]]:
    def cells(runs: Iterator[list[float]]) -> list[str]:
        return [f"{seconds:.2f} s, {peak_mb:.0f} MB" for seconds, peak_mb, *_ in runs]

    for options in (
        "",
        "--strain",
        "--rv",
        "--papillary mass",
        "--save-cine",
        "--method imanirad2006",
        "--method zhu2008",
    ):
        yield [f"`lvtrack run {options}`".replace(" `", "`"), *cells(run(study, *options.split()) for study in studies)]
    calls = [measure("-c", _TRACKING, study) for study in studies]
    yield ["`lvtrack.track` in a plain Python process", *(f"{call[2]:.2f} s" for call in calls)]
    yield ["One correction", *(f"{call[3]:.3f} s" for call in calls)]


def main(folder: Path) -> None:
    subprocess.run(
        [sys.executable, "-W", "ignore", _PEER.with_name("peer_unet.py"), model := folder / "peer.onnx"], check=True
    )
    usual, long = (
        quantised(make_phantom(Heart(radius_mm=27), frames=frames, slices=10, matrix=256, seed=5).cine)
        for frames in (20, 200)
    )
    cines = {"1 x 20": one_slice(usual, 4), "10 x 20": usual, "10 x 200": long}
    studies = {name: write_dicom(cine, folder / name) for name, cine in cines.items()}
    compared = {"Phantom, 200 images": studies["10 x 20"]}
    if data := os.environ.get("LVTRACK_DATA"):
        compared["Sunnybrook HF-I-05, 220 images"] = Path(data) / "cases" / "sunnybrook-hf-i-05" / "dicom"
        exam = Path(data) / "studies" / "siemens-whole-exam"
        timed = (statistics.median(run(exam, *extra)[0] for _ in range(5)) for extra in ((), ("--strain", "--rv")))
        print("Siemens exam, with three long-axis views: {:.2f} s; with strain and the RV {:.2f} s\n".format(*timed))
    head = ["Study", "Peer", "`lvtrack run`", "Ratio", "With `--strain --rv`"]
    print_table(head, (side_by_side(*item, model) for item in compared.items()))
    print_table(["Slices x frames", *studies], by_size(list(studies.values())))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
