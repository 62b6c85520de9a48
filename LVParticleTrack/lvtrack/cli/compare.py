"""`lvtrack compare`."""

from pathlib import Path

from lvtrack.cli.terminal import columns, progress_bar, say, warn
from lvtrack.cohort.compare import compare
from lvtrack.export.agreement import PAGE
from lvtrack.export.report.agreement import MEASURE_HEADINGS, caution_text, measure_cells, tally_text
from lvtrack.model.comparison import BORDER_SCORES, measures_in

_MOST_UNMATCHED = 20


def run_compare(cohort: Path, reference: Path, output: Path) -> int:
    with progress_bar() as progress:
        summary = compare(cohort, reference, output, progress)
    shown = [measure for measure in measures_in(summary) if measure.headline and summary[measure.key]["n"]]
    rows = [[text for text, _ in measure_cells(measure, summary)] for measure in shown]
    say(f"{tally_text(summary)} Bias is cohort minus reference.\n")
    say(columns([MEASURE_HEADINGS, *rows]) + "\n")
    rows = [["Mean", *map(str.upper, summary["borders"])]]
    for score in ("cavity_dice", "myocardium_dice", "epicardium_dice"):
        means = (levels["all"][score]["mean"] for levels in summary["borders"].values())
        rows.append([BORDER_SCORES[score], *("-" if mean is None else f"{mean:.3f}" for mean in means)])
    if right := summary.get("rv_dice"):
        rows.append(["RV Dice", *(f"{each['mean']:.3f}" if each["n"] else "-" for each in right.values())])
    say(columns(rows) + "\n")
    for caution in summary["cautions"]:
        warn(f"Caution: {caution_text(caution, summary)}")
    for study in summary["unmatched"][:_MOST_UNMATCHED]:
        warn(f"Left out {study['study']}: {study['reason']}")
    if len(summary["unmatched"]) > _MOST_UNMATCHED:
        warn(f"The page lists all {len(summary['unmatched'])} that were left out.")
    say(f"Page: {output / PAGE}")
    return 0
