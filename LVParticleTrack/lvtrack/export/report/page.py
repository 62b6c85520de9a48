"""The report: one self-contained HTML page."""

import numpy as np
from PIL import Image

from lvtrack.export import naming
from lvtrack.export.report import wording
from lvtrack.export.report.bullseye import SCALES, bullseye_svg
from lvtrack.export.report.charts import curve_svg
from lvtrack.export.report.front import flag_list, front, shortens_flags, volume_curve
from lvtrack.export.report.markup import Markup, document, jpeg_address, note, section, swatch, table, tag
from lvtrack.export.report.methods import methods_paragraph
from lvtrack.export.report.overlay import encode
from lvtrack.export.report.player import player
from lvtrack.export.report.summary import Metrics
from lvtrack.export.report.views import ViewWindow
from lvtrack.export.report.window import Window, key_frames
from lvtrack.model.definitions import BY_VIEW, DIRECTIONS, SEGMENT_NAMES, view_key
from lvtrack.model.result import Result
from lvtrack.model.structures import LEFT_VENTRICLE
from lvtrack.model.views import VIEW_NAMES, View

_SEGMENT_TABLE_COLUMNS = 3
"""What fits a phone beside the segments' names."""
_VIEW_PX = 256
_LONG_AXIS_CURVES = {
    "longitudinal_percent": "Longitudinal strain, %",
    "valve_descent_mm": "Valve's descent, mm",
}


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
        sections.append(section("Long axis", *_long_axis(result, metrics)))
    if result.cine.frames > 1:
        sections.append(section("Curves", *_curves(result)))
    sections.append(section("AHA segments", *_segments(metrics), class_="long"))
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
    for structure in naming.other_structures():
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

    views = result.delineation.views
    for key, title in _LONG_AXIS_CURVES.items():
        if views and key in measures.by_key:
            by_view = np.transpose([getattr(measures, view_key(key, view.name)) for view in views])
            charts.append(chart(title, getattr(measures, key), by_view))
    return [tag("div", *charts, class_="figures curves"), *notes]


def _long_axis(result: Result, metrics: Metrics) -> list[Markup]:
    views = result.delineation.views
    measures = [measure for measure in BY_VIEW if measure.per == "study" and measure.key in metrics]
    rows = []
    for view in views:
        values = metrics["views"][view.name]
        cells = []
        for measure in measures:
            amount = wording.amount(values[measure.key], measure.unit)
            interval = wording.span(values[measure.interval_key])
            cells.append(tag("td", f"{amount} ({interval})", data_label=measure.label))
        rows.append(tag("tr", tag("th", VIEW_NAMES[view.name].capitalize(), scope="row"), *cells))
    return [
        tag("div", *(_view_figure(result, view) for view in views), class_="figures"),
        note("ED above ES. Yellow joins the mitral hinges, and the blue lines are the short-axis slices."),
        table(["View", *(measure.label for measure in measures)], rows, class_="stack dense"),
    ]


def _view_figure(result: Result, view: View) -> Markup:
    name = VIEW_NAMES[view.name].capitalize()
    ed_frame, es_frame = view.phases
    picture = ViewWindow.of(view, result.cine.grid).picture(_VIEW_PX)
    caption = f"{name}. {view.cine.description}; ED is its frame {ed_frame} and ES {es_frame}."
    return tag("figure", _picture(picture, f"{name} view at ED and ES"), tag("figcaption", caption))


def _segments(metrics: Metrics) -> list[Markup]:
    segments = metrics["segments"]
    keys = [key for key in SCALES if key in segments]
    measured = [key for key in keys if segments[key]]
    bullseyes = [bullseye_svg(segments[key], *SCALES[key], standalone=False) for key in measured]
    tables = [
        _segment_table(segments, measured[first : first + _SEGMENT_TABLE_COLUMNS])
        for first in range(0, len(measured), _SEGMENT_TABLE_COLUMNS)
    ]
    remarks = [metrics["unavailable"][key] for key in keys if segments[key] is None]
    remarks += [metrics["conventions"].get(name) for name in ("segments", "unmeasured_segments")]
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
