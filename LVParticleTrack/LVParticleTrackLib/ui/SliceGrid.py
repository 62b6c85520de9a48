"""Several images at once: every slice of a frame, or a slice at ED and ES.

It is one picture. A slice view shows only the browser's frame, and one for each slice would slow every later step.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import qt

from LVParticleTrackLib import Views
from LVParticleTrackLib.ui.Overlay import Mark
from lvtrack.export.report.overlay import encode
from lvtrack.export.report.window import DOUBT_COLOUR, Square
from lvtrack.model.chamber import Chamber
from lvtrack.model.contours import Image
from lvtrack.model.landmarks import Point

_GAP_PX, _MOST_SOURCE_PX = 4, 256


@dataclass(frozen=True, eq=False)
class Tile:
    """`badge` is written in its colour, which also frames the image."""

    image: Image
    title: str
    badge: str = ""
    colour: str = ""
    marks: Sequence[Mark] = ()


class SliceGrid(qt.QWidget):
    """`onMouse("press", "move" or "release", image, point)` and `onWheel(notches, with Ctrl)` are set by its owner."""

    def __init__(self) -> None:
        qt.QWidget.__init__(self)
        self.onMouse: Callable[[str, Image, Point], None] = lambda *event: None
        self.onWheel: Callable[[int, bool], None] = lambda *event: None
        self.chambers: Sequence[Chamber] = ()
        self._tiles: Sequence[Tile] = ()
        self._pictures: dict[object, qt.QImage] = {}
        self.pointedAt: Image | tuple[None, None] = None, None
        self._held: Image | None = None
        self._turned = 0
        self._window: Any = None
        self.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Expanding)
        self.setFocusPolicy(qt.Qt.ClickFocus)
        self.setMouseTracking(True)

    def display(self, window: Square, focus: Views.Focus, tiles: Sequence[Tile], current: Image | None) -> None:
        """`chamber` is drawn over them, if there is one."""
        self._window, self._focus, self._tiles, self._current = window, focus, tiles, current
        self.update()

    def clear(self) -> None:
        self._tiles, self._pictures, self.chambers = (), {}, ()
        self._window = None  # It holds the whole cine.
        self.update()

    def tiles(self) -> dict[Image, qt.QRect]:
        """Each image's square, as large as the widget allows."""
        count, width, height = len(self._tiles), self.width, self.height
        if not count:
            return {}
        step, columns = max((min(width // n, height // math.ceil(count / n)), n) for n in range(1, count + 1))
        left, top = (width - columns * step) // 2, (height - math.ceil(count / columns) * step) // 2
        side = max(step - _GAP_PX, 1)
        return {
            tile.image: qt.QRect(left + place % columns * step + 2, top + place // columns * step + 2, side, side)
            for place, tile in enumerate(self._tiles)
        }

    def toWidget(self, planeMm: np.ndarray, square: qt.QRect) -> np.ndarray:
        offsets = (planeMm - self._focus.centreMm) @ self._focus.turn.T / self._window.side_mm
        return (offsets + 0.5) * square.width() + [square.x(), square.y()]

    def mousePressEvent(self, event: qt.QMouseEvent) -> None:
        if event.button() == qt.Qt.LeftButton:
            self._held = self._under(event)
            self._tell("press", self._held, event)

    def mouseMoveEvent(self, event: qt.QMouseEvent) -> None:
        self.pointedAt = (under := self._under(event)) or (None, None)
        self._tell("move", self._held or under, event)

    def mouseReleaseEvent(self, event: qt.QMouseEvent) -> None:
        if event.button() == qt.Qt.LeftButton:
            held, self._held = self._held, None
            self._tell("release", held, event)

    def wheelEvent(self, event: qt.QWheelEvent) -> None:
        self._turned += event.angleDelta().y()  # A touchpad sends parts of a notch.
        if notches := int(self._turned / 120):
            self._turned -= 120 * notches
            self.onWheel(notches, bool(event.modifiers() & qt.Qt.ControlModifier))

    def paintEvent(self, event: qt.QPaintEvent) -> None:
        painter, known = qt.QPainter(self), self._pictures
        try:
            painter.fillRect(self.rect, qt.QColor("black"))
            painter.setRenderHint(qt.QPainter.Antialiasing)
            painter.setRenderHint(qt.QPainter.SmoothPixmapTransform)
            self._pictures = {}
            for tile, square in zip(self._tiles, self.tiles().values(), strict=True):
                key = tile.image, min(square.width(), _MOST_SOURCE_PX), self._window.levels.tobytes(), self._focus
                self._pictures[key] = known.get(key) or self._picture(*key[:2])
                painter.setClipRect(square)
                painter.drawImage(square, self._pictures[key])
                self._paintOver(painter, tile, square)
        finally:
            painter.end()

    def _under(self, event: qt.QMouseEvent) -> Image | None:
        return next((image for image, square in self.tiles().items() if square.contains(event.pos())), None)

    def _tell(self, kind: str, image: Image | None, event: qt.QMouseEvent) -> None:
        if image and (square := self.tiles().get(image)):
            place = np.array([event.pos().x() - square.x(), event.pos().y() - square.y()]) + 0.5
            planeMm = self._focus.centreMm + (place / square.width() - 0.5) * self._window.side_mm @ self._focus.turn
            self.onMouse(kind, image, self._focus.grid.point_within(planeMm, image[1]))

    def _picture(self, image: Image, sidePx: int) -> qt.QImage:
        picture = qt.QImage()
        picture.loadFromData(qt.QByteArray(encode(self._window.tile(*image, sidePx), "PPM")))
        return picture.transformed(qt.QTransform(*self._focus.turn.T.ravel().tolist(), 0.0, 0.0))

    def _paintOver(self, painter: qt.QPainter, tile: Tile, square: qt.QRect) -> None:
        def places(planeMm: np.ndarray) -> list[Any]:
            return [qt.QPointF(x, y) for x, y in self.toWidget(planeMm, square).tolist()]

        for chamber, tissue in ((each, tissue) for each in self.chambers[::-1] for tissue in each.structure.tissues):
            for loop in chamber.outline(tissue.border, *tile.image):
                points = places(loop)
                painter.setPen(_pen(tissue.colour))
                painter.drawPolygon(qt.QPolygonF(points))
                painter.setPen(_pen(DOUBT_COLOUR))
                for number in np.flatnonzero(chamber.doubtful(tissue.border, *tile.image, loop)):
                    painter.drawLine(points[number - 1], points[number])
        for mark in tile.marks:
            points = places(self._focus.grid.from_lps(mark.pointsLps)[0])
            if mark.text:
                _write(painter, mark.text, mark.colour, round(points[0].x()) - 9, round(points[0].y()) - 9)
            else:
                painter.setPen(_pen(mark.colour))
                painter.drawPolyline(qt.QPolygonF(points))
        _write(painter, tile.title, "white", square.x(), square.y())
        if tile.badge:
            _write(painter, tile.badge, tile.colour, square.x(), square.bottom() - painter.fontMetrics().height())
        if colour := "white" if tile.image == self._current else tile.colour:
            painter.setPen(_pen(colour, 4))
            painter.drawRect(square)


def _write(painter: qt.QPainter, text: str, colour: str, x: int, y: int) -> None:
    metrics = painter.fontMetrics()
    painter.fillRect(x, y, metrics.boundingRect(text).width() + 10, metrics.height() + 1, qt.QColor(0, 0, 0, 170))
    painter.setPen(_pen(colour))
    painter.drawText(x + 5, y + metrics.ascent(), text)


def _pen(colour: str, width: float = 1.8) -> qt.QPen:
    return qt.QPen(qt.QBrush(qt.QColor(colour)), width)
