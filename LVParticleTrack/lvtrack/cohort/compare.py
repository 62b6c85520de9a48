"""Compares two cohorts' results, study by study. docs/validation.md describes what comes out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from lvtrack import __version__
from lvtrack.cohort.cohort import members_of, results_in
from lvtrack.cohort.pairing import Found, pair
from lvtrack.cohort.study_pair import compare_study, exhibit
from lvtrack.export.agreement import check_output, write_agreement
from lvtrack.measures.agreement import agreement, spread_of
from lvtrack.model.comparison import BORDER_SCORES, LEVELS, PHASES, SETUP, SIDES, Agreement, Study, difference
from lvtrack.model.definitions import OF_THE_HEART
from lvtrack.model.errors import LVTrackError
from lvtrack.runtime import workers
from lvtrack.runtime.progress import Progress, silent
from lvtrack.store.run import STORE

FORMAT_VERSION = 1
_FEW_PAIRS, _WORST_OF_EACH = 10, 3
_DEFINITIONS = {
    "bias": "Bias is the mean of cohort minus reference, and the limits of agreement lie 1.96 SD to either side of it.",
    "icc": "The ICC is ICC(2,1): two-way random effects, absolute agreement, single rating.",
    "intervals": "Intervals are 95% confidence intervals.",
    "dice": "Dice counts voxels, at the reference's ED and ES frames or on the images that were drawn.",
    "distances": "Distances run both ways between the two borders, within the slices that have both.",
    "unshared_slices": "An unshared slice has a cavity in only one of the two results.",
}


def compare(cohort: Path, reference: Path, output: Path | None = None, progress: Progress = silent) -> Agreement:
    """What `agreement.json` holds. With `output`, it is written there, with its page and tables."""
    roots = cohort.resolve(), reference.resolve()
    found = [[(member, root / member.folder) for member in members_of(root)] for root in roots]
    if output:
        check_output(output, roots)
    if all((root / STORE).exists() for root in roots):  # Two single results need not share a name.
        found[1] = [(found[0][0][0], roots[1])]
    pairs, rows = pair(*found), []
    for done, study in enumerate(workers.spread(lambda each: compare_study(*each), pairs)):
        progress(0.9 * done / len(pairs), "Comparing")
        rows.append(study)
    rows.sort(key=lambda study: study["study"])
    studies, unmatched = [row for row in rows if "reason" not in row], [row for row in rows if "reason" in row]
    if not studies:
        example = {study["reason"]: study["study"] for study in unmatched}
        causes = "".join(f" {name}: {reason}" for reason, name in list(example.items())[:4])
        raise LVTrackError(f"No study has a result in both cohorts. Studies are matched by name.{causes}")
    summary = {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        **{
            side: _described(side, root, len(own), studies) for side, root, own in zip(SIDES, roots, found, strict=True)
        },
        "pairs": len(studies),
        "unmatched": unmatched,
    }
    summary["cautions"] = list(_cautions(summary, studies, roots, found))
    summary |= _statistics(studies) | {"definitions": dict(_DEFINITIONS), "studies": studies}
    if output:
        progress(0.9, "Drawing the worst")
        write_agreement(summary, [exhibit(study) for study in _worst(studies)], output)
    progress(1.0, "Done")
    return summary


def _described(side: str, root: Path, size: int, studies: list[Study]) -> dict[str, Any]:
    """How many of the pairs were analysed in each way."""
    return {"folder": str(root), "studies": size} | {key: dict(Counter(s[side][key] for s in studies)) for key in SETUP}


def _cautions(
    summary: Agreement, studies: list[Study], roots: Sequence[Path], found: Sequence[list[Found]]
) -> Iterator[dict[str, Any]]:
    named: dict[str, list[str]] = defaultdict(list)
    if roots[0] == roots[1]:
        named["The cohort and the reference are the same folder."] = []
    if len(studies) < _FEW_PAIRS:
        named[f"With fewer than {_FEW_PAIRS} pairs, the limits of agreement and the ICC are rough."] = []
    for side, root, own in zip(SIDES, roots, found, strict=True):
        for key in SETUP:
            if len(kinds := summary[side][key]) > 1:
                named[f"The {side} mixes studies that differ in {key}: {', '.join(map(str, kinds))}."] = []
        if strays := sorted({*results_in(root)} - {member.folder for member, _ in own}):
            named[f"The {side}'s folder holds results that its last batch did not list. They are left out."] = strays
    for study in studies:
        for note in study["notes"]:
            named[note].append(study["study"])
    return ({"message": message, "studies": names} for message, names in named.items())


def _statistics(studies: list[Study]) -> Agreement:
    found: Agreement = {}
    for measure in OF_THE_HEART:
        if any(measure.key in study[side] for study in studies for side in SIDES):
            values = np.array([[study[side].get(measure.key) for side in SIDES] for study in studies], float)
            found[measure.key] = agreement(values[np.isfinite(values).all(axis=1)])
    found["borders"] = {phase: {} for phase in PHASES}
    for phase, level in product(PHASES, LEVELS):
        rows = [study["borders"][phase][level] for study in studies if phase in study["borders"]]
        found["borders"][phase][level] = {
            score: spread_of([row[score] for row in rows if row[score] is not None]) for score in BORDER_SCORES
        }
    both = {phase: [study["borders"].get(phase, {}).get("rv_dice") for study in studies] for phase in PHASES}
    right = {phase: spread_of([dice for dice in own if dice is not None]) for phase, own in both.items()}
    return found | ({"rv_dice": right} if any(spread["n"] for spread in right.values()) else {})


def _worst(studies: list[Study]) -> list[Study]:
    """Those furthest apart in EF, then those of lowest Dice."""

    def ef_apart(study: Study) -> float:
        return abs(difference(study, "ef_percent") or 0)

    def dice(study: Study) -> float:
        scores = (
            each["all"][f"{name}_dice"] for each in study["borders"].values() for name in ("cavity", "myocardium")
        )
        return min((score for score in scores if score is not None), default=1)

    drawable = [study for study in studies if study["borders"]]
    worst = sorted(filter(ef_apart, drawable), key=ef_apart, reverse=True)[:_WORST_OF_EACH]
    return [*worst, *(study for study in sorted(drawable, key=dice) if study not in worst)][: 2 * _WORST_OF_EACH]
