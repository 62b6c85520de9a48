"""`lvtrack adapt`."""

import math
import tempfile
from pathlib import Path

from lvtrack.cli.terminal import columns, progress_bar
from lvtrack.cohort.adapt import SCORES, adapt
from lvtrack.cohort.cohort import result_folders_in
from lvtrack.model.errors import LVTrackError
from lvtrack.store.lab_model import encode_model


def run_adapt(cohort: Path, output: Path) -> int:
    if output.exists():
        raise LVTrackError(f"{output} exists, and results may have been made with it. Choose a new file name.")
    output.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=output.parent).close()  # Fails now, rather than after the work.
    with progress_bar() as progress:
        found = adapt(result_folders_in(cohort), progress)
    for name, cause in found.skipped.items():
        print(f"Left out {name}: {cause}")
    agreement = {
        name: [round(float(value), 3) for value in pair]
        for name, *pair in zip(SCORES, found.before, found.after, strict=True)
        if math.isfinite(pair[0])
    }
    rows = [(name, *(f"{value:.{3 if 'Dice' in name else 1}f}" for value in pair)) for name, pair in agreement.items()]
    print(f"Agreement with your images in {found.studies} studies, each left out of the model that was tested on it:\n")
    print(columns([("Mean", "Before", "After"), *rows]), end="\n\n")
    if found.is_worse:
        raise LVTrackError("Adapting makes the agreement worse, so no model was written. Add studies, or use none.")
    with output.open("xb") as file:
        file.write(encode_model(found.model, {"studies": found.studies, "before_and_after": agreement}))
    if not found.model.moves_anything:
        print("Your borders and base do not clearly differ from the default's, so this model leaves them in place.")
    print(f"Papillary muscles count as {found.model.papillary}.")
    print(f"Model {found.model.checksum}: use it with --model {output}")
    return 0
