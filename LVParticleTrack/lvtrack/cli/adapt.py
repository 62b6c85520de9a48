"""`lvtrack adapt`."""

from pathlib import Path

from lvtrack.cli.terminal import columns, progress_bar, say
from lvtrack.cohort.adapt import Adaptation, adapt
from lvtrack.cohort.cohort import result_folders_in
from lvtrack.model.errors import LVTrackError
from lvtrack.store.disk import check_can_write
from lvtrack.store.folder import write_file
from lvtrack.store.lab_model import encode_model

_DICE_DECIMALS = 3


def run_adapt(cohort: Path, output: Path) -> int:
    _check_new(output)
    check_can_write(output.parent)  # Now, rather than after the work.
    output.parent.mkdir(parents=True, exist_ok=True)
    with progress_bar() as progress:
        adaptation = adapt(result_folders_in(cohort), progress)
    _show_agreement(adaptation)
    if adaptation.is_worse:
        raise LVTrackError("Adapting makes the agreement worse, so no model was written. Add studies, or use none.")

    model = adaptation.model
    scores = {
        name: [round(before, _DICE_DECIMALS), round(adaptation.after[name], _DICE_DECIMALS)]
        for name, before in adaptation.before.items()
    }
    _check_new(output)  # Another process may have taken the name during the work.
    write_file(output, encode_model(model, {"studies": adaptation.studies, "before_and_after": scores}))
    if not model.moves_anything:
        say("Your borders and base do not clearly differ from the default's, so this model leaves them in place.")
    say(f"Papillary muscles count as {model.papillary}.")
    if model.muscles_in_borders:
        say("Your endocardium runs round part of them. So does the model's, and --papillary mass takes no more.")
    say(f"Model {model.checksum}: use it with --model {output}")
    return 0


def _check_new(output: Path) -> None:
    if output.exists():
        raise LVTrackError(f"{output} exists, and results may have been made with it. Choose a new file name.")


def _show_agreement(adaptation: Adaptation) -> None:
    for name, cause in adaptation.skipped.items():
        say(f"Left out {name}: {cause}")
    rows = [("Mean", "Before", "After")]
    for name, before in adaptation.before.items():
        decimals = _DICE_DECIMALS if "Dice" in name else 1
        rows.append((name, f"{before:.{decimals}f}", f"{adaptation.after[name]:.{decimals}f}"))
    studies = adaptation.studies
    say(f"Agreement with your images in {studies} studies, each left out of the model that was tested on it:\n")
    say(f"{columns(rows)}\n")
