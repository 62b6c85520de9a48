"""`lvtrack adapt`."""

import math
import tempfile
from pathlib import Path

from lvtrack.cli.terminal import columns, progress_bar, say
from lvtrack.cohort.adapt import SCORES, adapt
from lvtrack.cohort.cohort import result_folders_in
from lvtrack.model.errors import LVTrackError
from lvtrack.store.folder import write_file
from lvtrack.store.lab_model import encode_model


def run_adapt(cohort: Path, output: Path) -> int:
    _check_new(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=output.parent).close()  # Fails now, rather than after the work.
    with progress_bar() as progress:
        found = adapt(result_folders_in(cohort), progress)
    for name, cause in found.skipped.items():
        say(f"Left out {name}: {cause}")
    agreement = {
        name: [round(float(value), 3) for value in pair]
        for name, *pair in zip(SCORES, found.before, found.after, strict=True)
        if math.isfinite(pair[0])
    }
    rows = [(name, *(f"{value:.{3 if 'Dice' in name else 1}f}" for value in pair)) for name, pair in agreement.items()]
    say(f"Agreement with your images in {found.studies} studies, each left out of the model that was tested on it:\n")
    say(columns([("Mean", "Before", "After"), *rows]) + "\n")
    if found.is_worse:
        raise LVTrackError("Adapting makes the agreement worse, so no model was written. Add studies, or use none.")
    _check_new(output)  # Another process may have taken the name during the work.
    write_file(output, encode_model(found.model, {"studies": found.studies, "before_and_after": agreement}))
    if not found.model.moves_anything:
        say("Your borders and base do not clearly differ from the default's, so this model leaves them in place.")
    say(f"Papillary muscles count as {found.model.papillary}.")
    say(f"Model {found.model.checksum}: use it with --model {output}")
    return 0


def _check_new(output: Path) -> None:
    if output.exists():
        raise LVTrackError(f"{output} exists, and results may have been made with it. Choose a new file name.")
