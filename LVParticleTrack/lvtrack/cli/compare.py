"""`lvtrack compare`."""

import sys
from pathlib import Path

from lvtrack.cli.terminal import columns, progress_bar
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
    print(tally_text(summary), "Bias is cohort minus reference.\n")
    print(columns([MEASURE_HEADINGS, *rows]), end="\n\n")
    rows = [["Mean", *map(str.upper, summary["borders"])]]
    for score in ("cavity_dice", "myocardium_dice", "epicardium_dice"):
        means = (levels["all"][score]["mean"] for levels in summary["borders"].values())
        rows.append([BORDER_SCORES[score], *("-" if mean is None else f"{mean:.3f}" for mean in means)])
    if right := summary.get("rv_dice"):
        rows.append(["RV Dice", *(f"{each['mean']:.3f}" if each["n"] else "-" for each in right.values())])
    print(columns(rows), end="\n\n", flush=True)
    for caution in summary["cautions"]:
        print(f"Caution: {caution_text(caution, summary)}", file=sys.stderr)
    for study in summary["unmatched"][:_MOST_UNMATCHED]:
        print(f"Left out {study['study']}: {study['reason']}", file=sys.stderr)
    if len(summary["unmatched"]) > _MOST_UNMATCHED:
        print(f"The page lists all {len(summary['unmatched'])} that were left out.", file=sys.stderr)
    print(f"Page: {output / PAGE}")
    return 0
