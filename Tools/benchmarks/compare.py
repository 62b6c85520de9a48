"""How long `lvtrack compare` takes on many pairs, each a whole cycle of 12 slices x 25 frames of 256 x 256."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import lvtrack
from evaluation import print_table
from lvtrack.export.labels import nifti_file
from lvtrack.model.settings import PAPILLARY_CONVENTIONS
from lvtrack.phantom import Heart, make_phantom
from lvtrack.readers.point_list import from_landmarks

_CONTRACTIONS = (0.6, 0.45, 0.3)


def make_cohorts(root: Path, pairs: int, papillary: str) -> None:
    """Three hearts, tracked with and without fiducials, and linked under as many names as are needed."""
    for index, contraction in enumerate(_CONTRACTIONS):
        phantom = make_phantom(Heart(contraction=contraction), slices=12, frames=25, matrix=256)
        cine, path = phantom.cine, root / f"heart{index}.nii.gz"
        path.write_bytes(nifti_file(cine, cine.images * (2000 / cine.images.max()), "int16", ""))
        guided = replace(phantom.landmarks, ed_frame=24)  # The last frame is the slowest to reach.
        for side, points in (("cohort", ()), ("reference", from_landmarks(guided))):
            lvtrack.save(
                lvtrack.track(path, points, papillary=papillary), first := root / side / f"{index}", inputs=path
            )
            for copy in range(index + len(_CONTRACTIONS), pairs, len(_CONTRACTIONS)):
                shutil.copytree(first, root / side / f"{copy}", copy_function=os.link, ignore=lambda *_: ["meshes"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--papillary", choices=PAPILLARY_CONVENTIONS, nargs="+", default=PAPILLARY_CONVENTIONS)
    arguments, rows = parser.parse_args(), []
    for papillary in arguments.papillary:
        with tempfile.TemporaryDirectory() as scratch:
            make_cohorts(root := Path(scratch), arguments.pairs, papillary)
            command = [sys.executable, "-m", "lvtrack", "compare", "cohort", "reference", "-o", "out"]
            before, started = os.times(), time.perf_counter()
            subprocess.run(command, cwd=root, check=True, capture_output=True)
            taken_s, cpu_s = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
            page_mb = (root / "out/agreement.html").stat().st_size / 1e6
        rows.append([arguments.pairs, papillary, f"{cpu_s:.1f}", f"{taken_s:.1f}", f"{page_mb:.1f}"])
    print_table(["Pairs", "Papillary muscles count as", "CPU time, s", "Time, s", "Page, MB"], rows)


if __name__ == "__main__":
    main()
