"""The report's colours, as MRML takes them."""

from PIL import ImageColor

from lvtrack.report.window import BORDER_COLOURS, DOUBT_COLOUR

Colour = tuple[float, float, float]


def colour(name: str) -> Colour:
    red, green, blue = ImageColor.getrgb(name)[:3]
    return red / 255, green / 255, blue / 255


BORDERS = {border: colour(name) for border, name in BORDER_COLOURS.items()}
DOUBT = colour(DOUBT_COLOUR)
