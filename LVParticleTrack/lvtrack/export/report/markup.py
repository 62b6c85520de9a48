"""Builds HTML and SVG in which every string is text unless it is marked as markup."""

import base64
import html
import json
from pathlib import Path

_VOID_ELEMENTS = ("img", "input", "meta", "link")
_POLICY = "default-src 'none'; img-src data: file: 'self'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


class Markup(str):
    """Already escaped."""


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """An element. In attribute names `_` stands for `-`, and a last `_` is dropped. None is left out."""
    opening = name
    for key, value in attributes.items():
        if value is not None:
            attribute = key.rstrip("_").replace("_", "-")
            opening += f' {attribute}="{html.escape(_text(value))}"'
    if name in _VOID_ELEMENTS:
        return Markup(f"<{opening}>")
    content = "".join(_escaped(child) for child in children if child is not None)
    return Markup(f"<{opening}>{content}</{name}>")


def section(heading: str, *content: object, **attributes: object) -> Markup:
    return tag("section", tag("h2", heading), *content, **attributes)


def note(*content: object) -> Markup:
    return tag("p", *content, class_="note")


def swatch(text: str, colour: str) -> Markup:
    """An entry of a legend."""
    return tag("b", text, style=f"color: {colour}")


def table(headings: list[str], rows: list[Markup], **attributes: object) -> Markup:
    head = tag("thead", tag("tr", *(tag("th", text) for text in headings)))
    return tag("table", head, tag("tbody", *rows), **attributes)


def document(title: str, *body: object, sheet: str) -> bytes:
    """A whole page, which its content security policy keeps off the network. `sheet` holds its own styles."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("link", rel="icon", href="data:,"),
        tag("title", title),
        tag("style", _resource("page.css"), _resource(sheet)),
    )
    page = tag("html", head, tag("body", *body), lang="en")
    return f"<!DOCTYPE html>\n{page}\n".encode(errors="replace")


def script(name: str, data: object) -> Markup:
    """A page's one script, and the JSON that it reads, in which no text can end the element."""
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    data_element = tag("script", Markup(text), type="application/json", id="data")
    return Markup(data_element + tag("script", _resource(name)))


def _resource(name: str) -> Markup:
    return Markup(Path(__file__).with_name(name).read_text("utf-8"))


def jpeg_address(content: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(content).decode()}"


def _escaped(child: object) -> str:
    return child if isinstance(child, Markup) else html.escape(_text(child))


def _text(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)
