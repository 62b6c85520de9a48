"""Two cohorts' agreement: one self-contained HTML page."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from lvtrack.export.files import REPORT
from lvtrack.export.report import wording
from lvtrack.export.report.charts import Dot, bland_altman_svg, scatter_svg
from lvtrack.export.report.markup import Markup, document, jpeg_address, note, section, table, tag
from lvtrack.export.report.overlay import SIDE_COLOURS, encode, superposed
from lvtrack.model.comparison import BORDER_SCORES, SETUP, SIDES, Agreement, Exhibit, Study, difference, measures_in
from lvtrack.model.definitions import Definition

MEASURE_HEADINGS = ["Measure", "n", "Bias", "Lower limit", "Upper limit", "ICC"]
_STATISTICS = ("bias", "loa_low", "loa_high", "icc")
_MOST_NAMES = 8
_Links = dict[str, list[str]]
"""By study, the addresses of its two reports."""


def agreement_page(summary: Agreement, exhibits: Sequence[Exhibit], folder: Path) -> bytes:
    """`folder` is where the page will lie, from which it links to the studies' reports."""
    studies, definitions = summary["studies"], summary["definitions"]
    links = {s["study"]: [_address(Path(s[side]["folder"], REPORT), folder) for side in SIDES] for s in studies}
    title = "Agreement of {} with {}".format(*(Path(summary[side]["folder"]).name for side in SIDES))
    cautions = [tag("li", caution_text(caution, summary)) for caution in summary["cautions"]]
    unmatched = [tag("tr", tag("td", each["study"]), tag("td", each["reason"])) for each in summary["unmatched"]]
    measures = [measure for measure in measures_in(summary) if summary[measure.key]["n"]]
    plots = [plot for measure in measures if measure.headline for plot in _plots(measure, summary, links)]
    how_to_plot = (
        "Bland-Altman plots show the bias and the dashed limits. A point opens the cohort's report of its study."
    )
    how_to_draw = "The studies furthest apart in EF, then those of lowest Dice. Each third shows its worst slice. "
    legend = (
        tag("b", f"■ {side} ", style=f"color: {colour}") for side, colour in zip(SIDES, SIDE_COLOURS, strict=True)
    )
    return document(
        title,
        tag("h1", title),
        tag("p", tally_text(summary)),
        tag("ul", *cautions, class_="flags") if cautions else None,
        section("Measures", *_measures(summary), note(" ".join(definitions[k] for k in ("bias", "icc", "intervals")))),
        section("Borders", _borders(summary), note(_border_text(summary))),
        section("Left out", table(["Study", "Reason"], unmatched), class_="long") if unmatched else None,
        section("Plots", note(how_to_plot), tag("div", *plots, class_="figures pairs"), class_="long"),
        section(
            "Worst disagreements",
            tag("p", how_to_draw, *legend, class_="note"),
            *(_exhibit(exhibit, links) for exhibit in exhibits),
            class_="long",
        )
        if exhibits
        else None,
        section("What was compared", _setups(summary)),
        tag("details", tag("summary", "Every pair, furthest apart in EF first"), _pairs(studies, links)),
        note(f"LVParticleTrack {summary['version']}. For research use; not a medical device."),
        sheet="agreement.css",
    )


def tally_text(summary: Agreement) -> str:
    left_out = wording.count(len(summary["unmatched"]), "study", "studies")
    return f"{wording.count(summary['pairs'], 'pair')} compared; {left_out} unmatched or failed, and left out."


def caution_text(caution: dict[str, Any], summary: Agreement) -> str:
    names = caution["studies"]
    if names == [study["study"] for study in summary["studies"]]:
        return f"{caution['message']} (every pair)"
    which = ", ".join(names[:_MOST_NAMES]) + f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
    return caution["message"] + (f" ({wording.count(len(names), 'study', 'studies')}: {which})" if names else "")


def measure_cells(measure: Definition, summary: Agreement) -> list[tuple[str, str]]:
    """The texts under MEASURE_HEADINGS, each with its interval."""
    found = summary[measure.key]
    cells = [(f"{measure.label}, {measure.unit}", ""), (str(found["n"]), "")]
    for name in _STATISTICS:
        places = 3 if name == "icc" else 2 if measure.unit in ("1/s", "L/min") else 1
        interval = " to ".join(_number(end, places) for end in found[f"{name}_ci"] or ())
        cells.append((_number(found[name], places), interval))
    return cells


def _number(value: float | None, places: int = 1) -> str:
    return "-" if value is None else f"{value:z.{places}f}"


def _address(path: Path, folder: Path) -> str:
    with suppress(ValueError):  # Windows has no relative path to another drive.
        return quote(Path(os.path.relpath(path, folder)).as_posix(), errors="surrogateescape")
    return path.as_uri()


def _measures(summary: Agreement) -> list[Markup]:
    rows, reasons = [], {}  # type: ignore[var-annotated]
    for measure in measures_in(summary):
        if reason := summary[measure.key]["unavailable"]:
            reasons.setdefault(reason, []).append(measure.label)
        if summary[measure.key]["n"]:
            (label, _), *cells = measure_cells(measure, summary)
            shown = (
                tag("td", text, " ", tag("span", f"({span})" * bool(span), class_="note"), class_="amount")
                for text, span in cells
            )
            rows.append(tag("tr", tag("th", label, scope="row"), *shown))
    notes = (note(f"{reason} ({'; '.join(labels)})") for reason, labels in reasons.items())
    return [table(MEASURE_HEADINGS, rows, class_="dense"), *notes]


def _borders(summary: Agreement) -> Markup:
    rows = []
    for phase, levels in summary["borders"].items():
        for level, scores in levels.items():
            counts = [spread["n"] for spread in scores.values() if spread["n"]]
            cells = []
            for score, spread in scores.items():
                places = 3 if score.endswith("dice") else 1
                sd = "" if spread["sd"] is None else f"({_number(spread['sd'], places)})"
                fewer = f" n={spread['n']}" if 0 < spread["n"] < max(counts, default=0) else ""
                cells.append(tag("td", _number(spread["mean"], places), " ", tag("span", sd + fewer, class_="note")))
            if counts:
                head = tag("th", f"{phase.upper()}, {level}", scope="row"), tag("td", max(counts), class_="amount")
                rows.append(tag("tr", *head, *cells, class_="total" if level == "all" else None))
    headings = ["", "n", *BORDER_SCORES.values()]
    return table(headings, rows, class_="dense stacked") if rows else tag("p", "No borders could be compared.")


def _border_text(summary: Agreement) -> str:
    rules = (summary["definitions"][key] for key in ("dice", "distances", "unshared_slices"))
    right = (
        f"The right ventricle's mean Dice at {phase.upper()} is {own['mean']:.3f} (n={own['n']})."
        for phase, own in summary.get("rv_dice", {}).items()
        if own["n"]
    )
    return " ".join(["Mean (SD) over the studies.", *rules, *right])


def _plots(measure: Definition, summary: Agreement, links: _Links) -> list[Markup]:
    dots = [
        Dot(values[0], values[1], study["study"], links[study["study"]][0])
        for study in summary["studies"]
        if None not in (values := [study[side].get(measure.key) for side in SIDES])
    ]
    title, found = f"{measure.label}, {measure.unit}", summary[measure.key]
    limits = [] if found["sd"] is None else [found["loa_low"], found["loa_high"]]
    return [bland_altman_svg(title, dots, found["bias"], limits), scatter_svg(title, dots)]


def _dice(study: Study, name: str) -> str:
    return ", ".join(f"{p.upper()} {_number(own['all'][f'{name}_dice'], 2)}" for p, own in study["borders"].items())


def _against(study: Study, key: str) -> str:
    return " against ".join(_number(study[side].get(key)) for side in SIDES)


def _reports(study: Study, links: _Links) -> list[object]:
    ours, theirs = (tag("a", side, href=href) for side, href in zip(SIDES, links[study["study"]], strict=True))
    return [ours, ", ", theirs]


def _exhibit(exhibit: Exhibit, links: _Links) -> Markup:
    study = exhibit.study
    facts = f": EF {_against(study, 'ef_percent')} %. Cavity Dice {_dice(study, 'cavity')}. "
    facts += f"Myocardium Dice {_dice(study, 'myocardium')}. "
    facts += "" if exhibit.has_images else "Its images cannot be opened from where they were. "
    picture = tag("img", src=jpeg_address(encode(superposed(exhibit), "JPEG")), alt="Both contours", class_="overlay")
    return tag(
        "section",
        tag("p", tag("b", study["study"]), facts, "Reports: ", *_reports(study, links)),
        picture,
        class_="exhibit",
    )


def _setups(summary: Agreement) -> Markup:
    rows = []
    for key, label in zip(("folder", "studies", *SETUP), ("Folder", "Studies", *SETUP.values()), strict=True):
        values = (summary[side][key] for side in SIDES)
        texts = (", ".join(f"{k} ({n})" for k, n in v.items()) if isinstance(v, dict) else v for v in values)
        rows.append(tag("tr", tag("th", label, scope="row"), *(tag("td", text) for text in texts)))
    return table(["", "Cohort", "Reference"], rows, class_="dense")


def _pairs(studies: list[Study], links: _Links) -> Markup:
    rows = []
    for study in sorted(studies, key=lambda study: -abs(difference(study, "ef_percent") or 0)):
        texts = *(_against(study, key) for key in ("ef_percent", "edv_ml", "mass_g")), _dice(study, "cavity")
        rows.append(
            tag("tr", *(tag("td", text) for text in (study["study"], *texts)), tag("td", *_reports(study, links)))
        )
    return table(["Study", "EF, %", "EDV, mL", "Mass, g", "Cavity Dice", "Reports"], rows, class_="dense")
