"""How far EF moves when a real study is stored reversed, turned, mirrored or scaled. Needs LVTRACK_DATA."""

import argparse
import json
import os
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from lvtrack.io.points import read_points, to_landmarks
from lvtrack.io.study import read_study
from lvtrack.landmarks import Landmarks
from lvtrack.pipeline import analyse
from lvtrack.settings import Settings
from study_files import REWRITES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", default="acdc-0?1", help="pattern of the cases' folder names")
    folders = sorted(Path(os.environ["LVTRACK_DATA"], "cases").glob(parser.parse_args().cases))
    changes: dict[tuple[str, str], dict[str, float]] = {}
    for folder in folders:
        cine = read_study([folder / name for name in json.loads((folder / "case.json").read_text())["inputs"]])
        guided = to_landmarks(read_points(folder / "points.mrk.json"))
        for mode, landmarks in (("guided", guided), ("automatic", Landmarks())):
            forms = [cine, *(rewrite(cine) for rewrite in REWRITES.values())]
            clean, *others = np.array([analyse(form, landmarks, Settings()).volumes.ef_percent for form in forms])
            for name, ef_percent in zip(REWRITES, others, strict=True):
                changes.setdefault((mode, name), {})[folder.name] = abs(ef_percent - clean)
    print("| Mode | Change | Median EF change (points) | Largest | Cases over 1 point |\n|---|---|---|---|---|")
    for (mode, name), by_case in changes.items():
        values = np.array(list(by_case.values()))
        largest = f"{values.max():.2f} ({list(by_case)[values.argmax()]})"
        print(f"| {mode} | {name} | {np.median(values):.2f} | {largest} | {(values > 1).sum()} of {len(values)} |")


if __name__ == "__main__":
    main()
