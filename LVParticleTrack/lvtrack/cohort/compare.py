"""Compares two cohorts' results, study by study. docs/validation.md describes what comes out."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from lvtrack import __version__
from lvtrack.cohort.cohort import members_of, results_in
from lvtrack.cohort.pairing import Located, pair
from lvtrack.cohort.study_pair import compare_study, exhibit
from lvtrack.export import naming
from lvtrack.export.agreement import check_output, write_agreement
from lvtrack.measures.agreement import agreement, spread_of
from lvtrack.model.comparison import BORDER_SCORES, LEVELS, PHASES, SETUP, SIDES, Agreement, Study, ef_distance
from lvtrack.model.definitions import OF_THE_HEART
from lvtrack.model.errors import LVTrackError
from lvtrack.runtime import workers
from lvtrack.runtime.progress import Progress, silent
from lvtrack.store.run import STORE

FORMAT_VERSION = 1
_FEW_PAIRS = 10
_WORST_BY_EF = 3
_MOST_DRAWN = 6
_MOST_CAUSES = 4
_COMPARING_FRACTION = 0.9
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
    roots = {"cohort": cohort.resolve(), "reference": reference.resolve()}
    located = {side: _studies_in(root) for side, root in roots.items()}
    if output:
        check_output(output, list(roots.values()))
    if all((root / STORE).exists() for root in roots.values()):  # Two single results need not share a name.
        located["reference"] = [Located(located["cohort"][0].member, roots["reference"])]
    studies, unmatched = _compare_pairs(located, progress)

    summary: Agreement = {"format_version": FORMAT_VERSION, "version": __version__}
    for side in SIDES:
        summary[side] = {"folder": str(roots[side]), "studies": len(located[side]), **_setups(side, studies)}
    summary["pairs"] = len(studies)
    summary["unmatched"] = unmatched
    summary["cautions"] = _cautions(summary, studies, roots, located)
    summary |= _measure_statistics(studies)
    summary["borders"] = {phase: _border_statistics(studies, phase) for phase in PHASES}
    summary |= _other_structures_dice(studies)
    summary["view_dice"] = _view_dice(studies)
    summary["definitions"] = dict(_DEFINITIONS)
    summary["studies"] = studies
    if output:
        progress(_COMPARING_FRACTION, "Drawing the worst")
        write_agreement(summary, [exhibit(study) for study in _worst(studies)], output)
    progress(1.0, "Done")
    return summary


def _studies_in(root: Path) -> list[Located]:
    return [Located(member, root / member.folder) for member in members_of(root)]


def _compare_pairs(located: dict[str, list[Located]], progress: Progress) -> tuple[list[Study], list[Study]]:
    """The studies that were compared and those that were left out, each in order of name."""
    pairs = pair(located["cohort"], located["reference"])
    rows = []
    for done, row in enumerate(workers.spread(compare_study, pairs)):
        progress(_COMPARING_FRACTION * done / len(pairs), "Comparing")
        rows.append(row)
    rows.sort(key=lambda row: row["study"])
    studies = [row for row in rows if "reason" not in row]
    unmatched = [row for row in rows if "reason" in row]
    if not studies:
        examples = {row["reason"]: row["study"] for row in unmatched}
        causes = " ".join(f"{name}: {reason}" for reason, name in list(examples.items())[:_MOST_CAUSES])
        raise LVTrackError(f"No study has a result in both cohorts. Studies are matched by name. {causes}")
    return studies, unmatched


def _setups(side: str, studies: list[Study]) -> dict[str, dict[str, int]]:
    """How many of the pairs were analysed in each way."""
    return {key: dict(Counter(study[side][key] for study in studies)) for key in SETUP}


def _cautions(
    summary: Agreement, studies: list[Study], roots: dict[str, Path], located: dict[str, list[Located]]
) -> list[dict[str, Any]]:
    """Each message, with the names of the studies that it concerns."""
    cautions: dict[str, list[str]] = defaultdict(list)
    if roots["cohort"] == roots["reference"]:
        cautions["The cohort and the reference are the same folder."] = []
    if len(studies) < _FEW_PAIRS:
        cautions[f"With fewer than {_FEW_PAIRS} pairs, the limits of agreement and the ICC are rough."] = []
    for side in SIDES:
        for key in SETUP:
            kinds = [str(kind) for kind in summary[side][key]]
            if len(kinds) > 1:
                cautions[f"The {side} mixes studies that differ in {key}: {', '.join(kinds)}."] = []
        listed = {study.member.folder for study in located[side]}
        if unlisted := sorted(set(results_in(roots[side])) - listed):
            message = f"The {side}'s folder holds results that its last batch did not list. They are left out."
            cautions[message] = unlisted
    for study in studies:
        for note in study["notes"]:
            cautions[note].append(study["study"])
    return [{"message": message, "studies": names} for message, names in cautions.items()]


def _measure_statistics(studies: list[Study]) -> Agreement:
    statistics = {}
    for measure in OF_THE_HEART:
        if any(measure.key in study[side] for study in studies for side in SIDES):
            values = np.array([[study[side].get(measure.key) for side in SIDES] for study in studies], float)
            in_both = np.isfinite(values).all(axis=1)
            statistics[measure.key] = agreement(values[in_both])
    return statistics


def _borders_at(phase: str, studies: list[Study]) -> list[dict[str, Any]]:
    return [study["borders"][phase] for study in studies if phase in study["borders"]]


def _score_statistics(rows: list[dict[str, Any]], score: str) -> dict[str, Any]:
    return spread_of([row[score] for row in rows if row.get(score) is not None])


def _border_statistics(studies: list[Study], phase: str) -> dict[str, Any]:
    """By level and score."""
    statistics = {}
    for level in LEVELS:
        rows = [borders[level] for borders in _borders_at(phase, studies)]
        statistics[level] = {score: _score_statistics(rows, score) for score in BORDER_SCORES}
    return statistics


def _other_structures_dice(studies: list[Study]) -> Agreement:
    """By phase, for each structure that some pair has on both sides."""
    statistics = {}
    for key in map(naming.dice_key, naming.other_structures()):
        by_phase = {phase: _score_statistics(_borders_at(phase, studies), key) for phase in PHASES}
        if any(dice["n"] for dice in by_phase.values()):
            statistics[key] = by_phase
    return statistics


def _view_dice(studies: list[Study]) -> Agreement:
    """By tissue and phase, over every long-axis view that a pair shares."""
    views = [view for study in studies for view in study["view_dice"].values()]
    statistics = {}
    for tissue in dict.fromkeys(tissue for view in views for tissue in view["ed"]):
        statistics[tissue] = {phase: _score_statistics([view[phase] for view in views], tissue) for phase in PHASES}
    return statistics


def _worst(studies: list[Study]) -> list[Study]:
    """Those furthest apart in EF, then those of lowest Dice."""
    drawable = [study for study in studies if study["borders"]]
    differing = [study for study in drawable if ef_distance(study) > 0]
    worst = sorted(differing, key=ef_distance, reverse=True)[:_WORST_BY_EF]
    worst += [study for study in sorted(drawable, key=_lowest_dice) if study not in worst]
    return worst[:_MOST_DRAWN]


def _lowest_dice(study: Study) -> float:
    whole_hearts = [borders["all"] for borders in study["borders"].values()]
    scores = [heart[score] for heart in whole_hearts for score in ("cavity_dice", "myocardium_dice")]
    return min((score for score in scores if score is not None), default=1)
