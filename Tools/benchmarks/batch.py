"""How `lvtrack batch` scales with cores and with the number of studies, each 200 DICOM images of 256 x 256."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from evaluation import print_table
from lvtrack.phantom import Heart, make_phantom
from study_files import quantised, write_dicom


def make_studies(root: Path, number: int) -> list[Path]:
    """Three different hearts, linked under as many names as are needed."""
    hearts = [Heart(contraction=contraction) for contraction in (0.6, 0.45, 0.3)][:number]
    cines = (quantised(make_phantom(heart, slices=10, frames=20, matrix=256).cine) for heart in hearts)
    studies = [write_dicom(cine, root / f"study{index}") for index, cine in enumerate(cines)]
    for index in range(len(studies), number):
        studies.append(shutil.copytree(studies[index % len(hearts)], root / f"study{index}", copy_function=os.link))
    return studies


def run(studies: list[Path], output: Path, cores: int) -> tuple[float, float, float]:
    """Seconds, and the peak resident MB of the main process and of the largest worker, sampled every 50 ms."""
    command = [sys.executable, "-m", "lvtrack", "batch", *map(str, studies), "-o", str(output), "-j", str(cores)]
    main_mb = worker_mb = 0.0
    started = time.perf_counter()
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as batch:
        if hasattr(batch, "cpu_affinity"):
            batch.cpu_affinity(batch.cpu_affinity()[:cores])
        workers: list[psutil.Process] = []
        while batch.poll() is None:
            with suppress(psutil.Error):
                workers = workers if len(workers) > cores else batch.children()
                main_mb = max(main_mb, batch.memory_info().rss / 1e6)
                worker_mb = max([worker_mb, *(worker.memory_info().rss / 1e6 for worker in workers)])
            time.sleep(0.05)
    if batch.returncode:
        sys.exit(f"The batch failed:\n{(output / 'cohort.csv').read_text()}")
    return time.perf_counter() - started, main_mb, worker_mb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=100)
    number = parser.parse_args().studies
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        studies = make_studies(root, number)
        rows = []
        seconds: dict[str, float] = {}
        for name, count, cores, label in (
            ("few", max(2, number // 10), 2, ""),
            ("two", number, 2, ""),
            ("one", number, 1, ""),
            ("two", number, 2, ", already done"),
        ):
            taken_s, main_mb, worker_mb = run(studies[:count], root / name, cores)
            seconds.setdefault(name, taken_s)
            cells = f"{taken_s:.1f}", f"{taken_s / count:.2f}", f"{main_mb:.0f}", f"{worker_mb:.0f}"
            rows.append([f"{count}{label}", cores, *cells])
        same = (root / "one" / "cohort.csv").read_bytes() == (root / "two" / "cohort.csv").read_bytes()
    print_table(["Studies", "Cores", "Time, s", "Per study, s", "Main process, MB", "Largest worker, MB"], rows)
    print(f"Two cores are {seconds['one'] / seconds['two']:.2f} times as fast as one.", end=" ")
    print(f"Their tables {'are the same' if same else 'DIFFER'}.")


if __name__ == "__main__":
    main()
