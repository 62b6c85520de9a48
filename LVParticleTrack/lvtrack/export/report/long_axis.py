"""The report's section on the long-axis views: their pictures, each one's own values, and their curves."""

import numpy as np

from lvtrack.export.report import wording
from lvtrack.export.report.charts import curve_svg
from lvtrack.export.report.markup import Markup, jpeg_address, note, swatch, table, tag
from lvtrack.export.report.overlay import encode
from lvtrack.export.report.summary import Metrics
from lvtrack.export.report.views import ViewWindow
from lvtrack.export.report.window import key_frames
from lvtrack.model.definitions import BY_VIEW, view_key
from lvtrack.model.result import Result
from lvtrack.model.structures import STRUCTURES
from lvtrack.model.views import VIEW_NAMES, View

_VIEW_PX = 256
_CURVES = {
    "long_axis_cavity_ml": "Long-axis cavity volume, mL",
    "longitudinal_percent": "Longitudinal strain, %",
    "valve_descent_mm": "Mitral valve's descent, mm",
    "tricuspid_descent_mm": "Lateral tricuspid hinge's descent, mm",
    "rv_free_wall_percent": "RV free-wall strain, %",
    "la_cavity_ml": "LA volume, mL",
    "la_strain_percent": "LA strain, %",
    "ra_cavity_ml": "RA volume, mL",
    "ra_strain_percent": "RA strain, %",
}


def pictures(result: Result) -> list[Markup]:
    views = result.delineation.views
    text = "ED above ES. Yellow joins the hinges."
    if any(view.is_placed for view in views):
        text += " The blue lines are the short-axis slices."
    shown = {key for key, name in result.delineation.chambers if name in VIEW_NAMES}
    tissues = [tissue for key, structure in STRUCTURES.items() if key in shown for tissue in structure.tissues]
    return [
        tag("div", *(_figure(result, view) for view in views), class_="figures"),
        note(text, *(swatch(f" ■ {tissue.name}", tissue.colour) for tissue in tissues)),
    ]


def table_by_view(metrics: Metrics) -> Markup:
    views = metrics["views"]
    measures = [each for each in BY_VIEW if each.per == "study" and any(each.key in own for own in views.values())]
    rows = []
    for name, values in views.items():
        cells = []
        for measure in measures:
            text = "-"
            if measure.key in values:
                amount = wording.amount(values[measure.key], measure.unit)
                text = f"{amount} ({wording.span(values[measure.interval_key])})"
            cells.append(tag("td", text, data_label=measure.label))
        rows.append(tag("tr", tag("th", VIEW_NAMES[name].capitalize(), scope="row"), *cells))
    return table(["View", *(measure.label for measure in measures)], rows, class_="stack dense")


def curves(result: Result) -> list[Markup]:
    """Where each view has its own curve, that is drawn faintly."""
    measures = result.measures
    charts = []
    for key, title in _CURVES.items():
        values = getattr(measures, key, None)
        if values is not None:
            keys = [view_key(key, view.name) for view in result.delineation.views]
            own = [getattr(measures, each) for each in keys if each in measures.by_key]
            by_view = np.transpose(own) if own else None
            charts.append(curve_svg(title, values, result.timed_cine.times_ms, key_frames(result), by_view))
    return charts


def _figure(result: Result, view: View) -> Markup:
    name = VIEW_NAMES[view.name].capitalize()
    ed_frame, es_frame = view.phases
    address = jpeg_address(encode(ViewWindow.of(view, result).picture(_VIEW_PX), "JPEG"))
    picture = tag("img", src=address, alt=f"{name} view at ED and ES", class_="overlay")
    caption = f"{name}. {view.cine.description}; ED is its frame {ed_frame} and ES {es_frame}."
    return tag("figure", picture, tag("figcaption", caption))
