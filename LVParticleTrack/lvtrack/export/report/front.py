"""The report's summary, which fills at most one printed page."""

from collections.abc import Sequence
from textwrap import shorten
from typing import Any

from lvtrack.export import naming
from lvtrack.export.report import wording
from lvtrack.export.report.bullseye import SCALES, bullseye_svg
from lvtrack.export.report.charts import curve_svg
from lvtrack.export.report.markup import Markup, jpeg_address, note, table, tag
from lvtrack.export.report.overlay import encode, three_levels
from lvtrack.export.report.player import image_anchor
from lvtrack.export.report.summary import Metrics
from lvtrack.export.report.window import Window, key_frames
from lvtrack.model.definitions import GROUPS
from lvtrack.model.result import Result

_MOST_FLAGS = 3
_LONGEST_TEXT = 220
FURTHER_IN_VIEWS = {
    *(measure.key for group in ("right_long_axis", "la", "ra") for measure in GROUPS[group]),
    *(measure.key for measure in GROUPS["long_axis"] if measure.key.startswith("long_axis_")),
}
"""The page has no room for these, so they stand with the long-axis views."""
Flags = Sequence[dict[str, Any]]


def front(window: Window, metrics: Metrics, name: str, reviewed: bool) -> Markup:
    rows = [row for row in wording.measure_rows(metrics) if row.key not in FURTHER_IN_VIEWS]
    no_ef = wording.no_ef_text(metrics)
    measures = tag("div", measure_table(rows), _measure_notes(metrics))
    return tag(
        "section",
        tag("h1", name),
        _byline(window.result, metrics, reviewed),
        _subject_and_source(metrics),
        tag("p", no_ef, class_="alert", role="alert") if no_ef else None,
        _first_flags(metrics["flags"]),
        tag("div", measures, tag("aside", *_figures(window, metrics)), class_="front"),
        id="summary",
    )


def shortens_flags(flags: Flags) -> bool:
    """Whether the summary leaves any of them out, or cuts one short."""
    return len(flags) > _MOST_FLAGS or any(len(wording.flag_text(flag)) > _LONGEST_TEXT for flag in flags)


def flag_list(flags: Flags, last_item: Markup | None = None, longest: int = 10_000) -> Markup:
    items = []
    for flag in flags:
        text = shorten(wording.flag_text(flag), longest, placeholder=" ...")
        items.append(tag("a", text, href=f"#{image_anchor(flag)}"))
    if last_item:
        items.append(last_item)
    return tag("ul", *(tag("li", item) for item in items), class_="flags")


def volume_curve(result: Result) -> Markup:
    title = "Cavity volume" if result.volumes.edv_ml is not None else "Cavity volume of one slice"
    return curve_svg(f"{title}, mL", result.volumes.cavity_ml, result.cine.times_ms, key_frames(result))


def _byline(result: Result, metrics: Metrics, reviewed: bool) -> Markup:
    date = metrics["date_of_analysis"]
    text = wording.sentences(
        f"{naming.title(naming.structures_of(result))} report.",
        f"Analysed on {date}." if date else "The date is not recorded.",
        wording.review_text(metrics, reviewed),
    )
    return tag("p", text, class_="byline")


def _subject_and_source(metrics: Metrics) -> Markup:
    description = metrics["input"]["description"].rstrip(".")
    source = f"{description}. {wording.stack_text(metrics)}.".lstrip(". ")
    return note(wording.sentences(wording.subject_text(metrics), shorten(source, _LONGEST_TEXT)))


def _first_flags(flags: Flags) -> Markup:
    if not flags:
        return note("No flag was raised.")
    link = tag("a", f"All flags in full ({len(flags)})", href="#flags") if shortens_flags(flags) else None
    return flag_list(flags[:_MOST_FLAGS], link, _LONGEST_TEXT)


def _figures(window: Window, metrics: Metrics) -> list[Markup]:
    picture = jpeg_address(encode(three_levels(window), "JPEG"))
    figures = [tag("img", src=picture, alt="Three slices at ED and ES")]
    if window.cine.frames > 1:
        figures.append(volume_curve(window.result))
    if thickness_mm := metrics["segments"]["thickness_ed_mm"]:
        figures.append(bullseye_svg(thickness_mm, *SCALES["thickness_ed_mm"], standalone=False))
    return figures


def measure_table(rows: Sequence[wording.Row]) -> Markup:
    """A column that no row fills is left out."""
    rows = [row for row in rows if row.value]
    headings = list(dict.fromkeys(heading for row in rows for heading in row.cells))
    headings = [heading for heading in headings if any(row.cells[heading] for row in rows)]
    lines = []
    for row in rows:
        styles = {
            "Value": "value outside" if row.standing else "value",
            "Indexed": "outside" if row.indexed_standing else None,
        }
        cells = [tag("td", row.cells[name], class_=styles.get(name), data_label=name) for name in headings]
        lines.append(tag("tr", tag("th", row.label, scope="row"), *cells))
    return table(["Measure", *headings], lines, class_="stack measures")


def _measure_notes(metrics: Metrics) -> Markup:
    texts = wording.table_notes(metrics)
    if metrics["edv_ml"] is not None:
        texts.append(metrics["unavailable"].get("edv_interval_ml", ""))
    return note(wording.sentences(*texts))
