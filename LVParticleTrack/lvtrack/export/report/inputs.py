"""The report's list of the series and files that were given."""

from lvtrack.export.report.markup import Markup, section, tag
from lvtrack.export.report.summary import Metrics


def input_section(metrics: Metrics) -> Markup:
    items = []
    for part in metrics["input"]["parts"]:
        name = part["name"].rstrip(",") or "The given images"
        text = f"Used as {part['note']}: {name}." if part["used"] else f"Left out: {name} ({part['note']})."
        items.append(tag("li", text))
    return section("Input", tag("ul", *items), class_="long")
