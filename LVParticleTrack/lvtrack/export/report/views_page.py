"""The report and the pictures of a result that has long-axis views and no stack."""

from PIL import Image

from lvtrack.export.report import long_axis, wording
from lvtrack.export.report.front import flag_list, measure_table
from lvtrack.export.report.inputs import input_section
from lvtrack.export.report.markup import Markup, document, note, section, tag
from lvtrack.export.report.methods import views_methods_paragraph
from lvtrack.export.report.page import segment_figures
from lvtrack.export.report.player import views_player
from lvtrack.export.report.summary import Metrics
from lvtrack.export.report.views import ViewWindow
from lvtrack.model.result import Result

_VIEW_PX = 256
_THUMBNAIL_PX = 176


def views_page(result: Result, metrics: Metrics, name: str) -> bytes:
    flags = metrics["flags"]
    byline = f"Long-axis report. Analysed on {metrics['date_of_analysis']}. {wording.review_text(metrics, False)}"
    sections: list[Markup | None] = [
        tag("h1", name),
        tag("p", byline, class_="byline"),
        note(wording.subject_text(metrics)),
        flag_list(flags) if flags else note("No flag was raised."),
        measure_table(wording.measure_rows(metrics)),
        note(wording.sentences(*wording.table_notes(metrics))),
    ]
    if result.review and result.review.comment:
        sections.append(section("Reviewer's comment", tag("p", result.review.comment, class_="typed"), class_="long"))
    sections += [
        section("Long axis", *long_axis.pictures(result), long_axis.table_by_view(metrics), class_="long"),
        section("Every image", views_player(result, flags), id="playing"),
        section("Curves", tag("div", *long_axis.curves(result), class_="figures curves")),
        section("AHA segments", *segment_figures(metrics), class_="long") if result.settings.strain else None,
        input_section(metrics),
        section("Methods", tag("p", views_methods_paragraph(result, metrics))),
        note(wording.footer_text(metrics["version"])),
    ]
    return document(f"{name}: LVParticleTrack report", *sections, sheet="report.css")


def views_overlay(result: Result) -> Image.Image:
    """The views side by side, ED above ES."""
    views = result.delineation.views
    overlay = Image.new("RGB", (len(views) * _VIEW_PX, 2 * _VIEW_PX))
    for column, view in enumerate(views):
        overlay.paste(ViewWindow.of(view, result).picture(_VIEW_PX), (column * _VIEW_PX, 0))
    return overlay


def views_thumbnail(result: Result) -> Image.Image:
    """One view, with ED beside ES."""
    picture = ViewWindow.of(result.delineation.views[-1], result).picture(_THUMBNAIL_PX)
    thumbnail = Image.new("RGB", (2 * _THUMBNAIL_PX, _THUMBNAIL_PX))
    thumbnail.paste(picture, (0, 0))
    thumbnail.paste(picture, (_THUMBNAIL_PX, -_THUMBNAIL_PX))
    return thumbnail
