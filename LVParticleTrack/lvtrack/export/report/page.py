"""The report: one self-contained HTML page."""

import numpy as np
from PIL import Image

from lvtrack.export import naming
from lvtrack.export.report import long_axis, wording
from lvtrack.export.report.bullseye import SCALES, bullseye_svg
from lvtrack.export.report.charts import curve_svg
from lvtrack.export.report.front import FURTHER_IN_VIEWS, flag_list, front, measure_table, shortens_flags, volume_curve
from lvtrack.export.report.inputs import input_section
from lvtrack.export.report.markup import Markup, document, jpeg_address, note, section, swatch, table, tag
from lvtrack.export.report.methods import methods_paragraph
from lvtrack.export.report.overlay import encode
from lvtrack.export.report.player import player
from lvtrack.export.report.summary import Metrics
from lvtrack.export.report.window import Window, key_frames
from lvtrack.model.definitions import DIRECTIONS, SEGMENT_NAMES
from lvtrack.model.result import Result
from lvtrack.model.structures import LEFT_VENTRICLE

_SEGMENT_TABLE_COLUMNS = 3
"""What fits a phone beside the segments' names."""


def report_page(window: Window, metrics: Metrics, overlay: Image.Image, name: str, reviewed: bool) -> bytes:
    """`window`, `metrics` and `overlay` are those of one result."""
    result = window.result
    flags = metrics["flags"]
    sections = [front(window, metrics, name, reviewed)]
    if result.review and result.review.comment:
        comment = tag("p", result.review.comment, class_="typed")
        sections.append(section("Reviewer's comment", comment, class_="long"))
    if shortens_flags(flags):
        sections.append(section("Flags", flag_list(flags), id="flags", class_="long"))
    sections.append(section("Every image", player(window, flags), id="playing"))
    sections.append(
        section("End-diastole and end-systole", _picture(overlay, "Contours at ED and ES"), _legend(result))
    )
    if result.delineation.views:
        sections.append(section("Long axis", *_long_axis(result, metrics), class_="long"))
    if result.cine.frames > 1:
        sections.append(section("Curves", *_curves(result)))
    sections.append(section("AHA segments", *segment_figures(metrics), class_="long"))
    sections.append(input_section(metrics))
    sections.append(section("Methods", tag("p", methods_paragraph(result, metrics, reviewed))))
    sections.append(note(wording.footer_text(metrics["version"])))
    return document(f"{name}: LVParticleTrack report", *sections, sheet="report.css")


def _picture(image: Image.Image, description: str) -> Markup:
    return tag("img", src=jpeg_address(encode(image, "JPEG")), alt=description, class_="overlay")


def _legend(result: Result) -> Markup:
    text = "From base to apex. Red is the endocardium and green the epicardium; a yellow frame marks a flagged image."
    if result.papillary is not None:
        text += " The papillary muscles are tinted green."
    others = [tissue for tissue in naming.tissues_of(result) if tissue not in LEFT_VENTRICLE.tissues]
    return note(text, *(swatch(f" ■ {tissue.name}", tissue.colour) for tissue in others))


def _curves(result: Result) -> list[Markup]:
    def chart(title: str, values: np.ndarray, faint: np.ndarray | None = None) -> Markup:
        return curve_svg(title, values, result.cine.times_ms, key_frames(result), faint)

    measures = result.measures
    charts = [volume_curve(result)]
    for structure in naming.structures_of(result)[1:]:
        volumes_ml = getattr(measures, f"{structure.key}_cavity_ml", None)
        if volumes_ml is not None:
            charts.append(chart(f"{structure.cavity.name} volume, mL", volumes_ml))

    notes = []
    for direction in DIRECTIONS:
        if strain := getattr(result.strain, direction, None):
            by_segment = None
            if strain.segments:
                by_segment = strain.segments.percent[:, np.isfinite(strain.segments.peak_percent)]
                notes = [note("Bold is the whole wall; the faint curves are its 16 segments.")]
            charts.append(chart(f"{direction.title()} strain, %", strain.whole.percent, by_segment))
    twist_deg = getattr(result.strain, "twist_deg", None)
    if twist_deg is not None:
        charts.append(chart("Twist, degrees", twist_deg))

    charts += long_axis.curves(result)
    return [tag("div", *charts, class_="figures curves"), *notes]


def _long_axis(result: Result, metrics: Metrics) -> list[Markup]:
    further = [row for row in wording.measure_rows(metrics) if row.key in FURTHER_IN_VIEWS]
    return [*long_axis.pictures(result), measure_table(further), long_axis.table_by_view(metrics)]


def segment_figures(metrics: Metrics) -> list[Markup]:
    segments = metrics["segments"]
    keys = [key for key in SCALES if key in segments]
    measured = [key for key in keys if segments[key]]
    bullseyes = [bullseye_svg(segments[key], *SCALES[key], standalone=False) for key in measured]
    tables = [
        _segment_table(segments, measured[first : first + _SEGMENT_TABLE_COLUMNS])
        for first in range(0, len(measured), _SEGMENT_TABLE_COLUMNS)
    ]
    remarks = [metrics["unavailable"][key] for key in keys if segments[key] is None]
    conventions = metrics["conventions"]
    remarks += [conventions.get(name) for name in ("segments", "unmeasured_segments", "longitudinal_segments")]
    return [
        tag("div", *bullseyes, class_="figures bullseyes"),
        tag("div", *tables, class_="tables"),
        *(note(remark) for remark in dict.fromkeys(remarks) if remark),
    ]


def _segment_table(segments: Metrics, keys: list[str]) -> Markup:
    headings = ["Segment"]
    cells = []
    for number, name in enumerate(SEGMENT_NAMES, 1):
        cells.append([tag("th", f"{number} {name}", scope="row")])
    for key in keys:
        title, unit, *_ = SCALES[key]
        headings.append(f"{title}, {unit}")
        for row, value in zip(cells, segments[key], strict=True):
            row.append(tag("td", wording.amount(value, unit).removesuffix(unit) or "-"))
    return table(headings, [tag("tr", *row) for row in cells], class_="dense")
