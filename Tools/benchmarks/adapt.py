"""How well `lvtrack adapt` learns a convention, on studies left out: `python Tools/benchmarks/adapt.py`."""

import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from evaluation import Case, case_inputs, cases, load_case, overlaps, print_table
from lvtrack import pipeline
from lvtrack.cli.main import main
from lvtrack.cohort.adapt import adapt
from lvtrack.model.cine import Exam
from lvtrack.model.edits import Edits
from lvtrack.model.lab_model import LabModel
from lvtrack.model.result import Result
from lvtrack.model.settings import Settings
from lvtrack.tracking.convention import in_convention

_HEAD = "Cavity Dice ED|ES|Myocardium Dice ED|ES|Epicardial Dice ED|ES|EF error|Mass error, %"


def _imported(folder: Path, case: Case, output: Path) -> Path:
    labels = (
        f"--labels={folder / phase}_labels.nii.gz@{f}" for phase, f in zip(("ed", "es"), case.frames, strict=True)
    )
    with redirect_stdout(None):
        main(["run", *map(str, case_inputs(folder)), "-o", str(output / folder.name), *labels])
    return output / folder.name


def _scores(case: Case, plain: Result, model: LabModel | None) -> list[float]:
    found = plain.delineation if model is None else in_convention(plain.delineation, case.cine, model, case.landmarks)
    result = pipeline.measure(Exam.of(case.cine), Edits(), Settings(model=model), found)
    mass = np.sum(result.labels(case.frames[0]) == 2) / np.sum(case.labels[0] == 2)
    return [*overlaps(case, result).ravel(), abs(result.volumes.ef_percent - case.ef_percent), 100 * abs(mass - 1)]


def _report(name: str, folders: Sequence[Path], splits: Sequence[tuple[list[int], list[int]]]) -> None:
    studies, scores, seconds = list(map(load_case, folders)), [], []
    with tempfile.TemporaryDirectory() as output:
        taught = {i: _imported(folders[i], studies[i], Path(output)) for i in {i for own, _ in splits for i in own}}
        for learn, test in splits:
            started_s = time.process_time()
            found = adapt([taught[index] for index in learn])
            seconds.append(time.process_time() - started_s)
            for case in (studies[index] for index in test):
                plain = pipeline.analyse(case.cine, case.landmarks, Settings())
                scores.append(
                    [_scores(case, plain, model) for model in (None, None if found.is_worse else found.model)]
                )
    rows = zip(("Default", "Adapted"), np.mean(scores, axis=0), strict=True)
    print_table([name, *_HEAD.split("|")], ([row, *(f"{v:.{3 if v < 1 else 1}f}" for v in own)] for row, own in rows))
    print(f"Adapting on {len(splits[0][0])} studies took {np.mean(seconds):.0f} s of CPU.\n")


if __name__ == "__main__":
    _report("A2SI, each left out", cases("a2si-*"), [([*range(i), *range(i + 1, 6)], [i]) for i in range(6)])
    _report("ACDC, the other 32", cases("acdc-*"), [([*range(0, 40, 5)], [i for i in range(40) if i % 5])])
