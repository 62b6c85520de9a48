"""Several images at once: every slice of a frame, or a slice at ED and ES.

It is one picture. A slice view shows only the browser's frame, and many of them would slow playback.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import qt

from LVParticleTrackLib.Aiming import Focus
from LVParticleTrackLib.ui.Overlay import Annotation
from lvtrack.export.report.overlay import encode
from lvtrack.export.report.window import DOUBT_COLOUR, Square
from lvtrack.model.chamber import Chamber
from lvtrack.model.contours import Image
from lvtrack.model.landmarks import Point

MouseHandler = Callable[[Image, Point], object]
_MARGIN_PX = 2
_MOST_PICTURE_PX = 256
_WHEEL_UNITS_PER_NOTCH = 120
_LINE_WIDTH_PX = 1.8
_FRAME_WIDTH_PX = 4
_TEXT_PADDING_PX = 5
_TEXT_CENTRING_PX = 9
_TEXT_BACKGROUND = (0, 0, 0, 170)


@dataclass(frozen=True, eq=False)
class Tile:
    """`badge` is written in its colour, which also frames the image."""

    image: Image
    title: str
    badge: str = ""
    colour: str = ""
    annotations: Sequence[Annotation] = ()


class Gallery(qt.QWidget):
    """Its owner sets `onPress`, `onMove`, `onRelease` and `onWheel(notches, withControl)`."""

    def __init__(self) -> None:
        qt.QWidget.__init__(self)
        self.onPress: MouseHandler = _ignore
        self.onMove: MouseHandler = _ignore
        self.onRelease: MouseHandler = _ignore
        self.onWheel: Callable[[int, bool], None] = _ignore
        self.pointedAt: Image | None = None
        self._chambers: Sequence[Chamber] = ()
        self._tiles: Sequence[Tile] = ()
        self._pictures: dict[object, qt.QImage] = {}
        self._pressedOn: Image | None = None
        self._wheelUnits = 0
        self._window: Any = None
        self.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Expanding)
        self.setFocusPolicy(qt.Qt.ClickFocus)
        self.setMouseTracking(True)

    def display(
        self,
        window: Square,
        focus: Focus,
        tiles: Sequence[Tile],
        chambers: Sequence[Chamber],
        current: Image | None,
    ) -> None:
        """The chambers are drawn over the tiles, with the first on top."""
        self._window = window
        self._focus = focus
        self._tiles = tiles
        self._chambers = chambers
        self._current = current
        self.update()

    def clear(self) -> None:
        self._tiles = ()
        self._chambers = ()
        self._pictures = {}
        self._window = None  # It holds the whole cine.
        self.update()

    def squares(self) -> dict[Image, qt.QRect]:
        """Each image's square, as large as the widget allows."""
        count = len(self._tiles)
        if not count:
            return {}

        def cellPxWith(columns: int) -> int:
            return min(self.width // columns, self.height // math.ceil(count / columns))

        columns = max(range(count, 0, -1), key=cellPxWith)
        rows = math.ceil(count / columns)
        cellPx = cellPxWith(columns)
        leftPx = (self.width - columns * cellPx) // 2 + _MARGIN_PX
        topPx = (self.height - rows * cellPx) // 2 + _MARGIN_PX
        sidePx = max(cellPx - 2 * _MARGIN_PX, 1)
        squares = {}
        for number, tile in enumerate(self._tiles):
            row, column = divmod(number, columns)
            cornerPx = leftPx + column * cellPx, topPx + row * cellPx
            squares[tile.image] = qt.QRect(*cornerPx, sidePx, sidePx)
        return squares

    def toWidget(self, planeMm: np.ndarray, square: qt.QRect) -> np.ndarray:
        onScreenMm = (planeMm - self._focus.centreMm) @ self._focus.screenAxes.T
        fractions = onScreenMm / self._window.side_mm + 0.5
        return fractions * square.width() + [square.x(), square.y()]

    def _toPlane(self, position: qt.QPoint, square: qt.QRect) -> np.ndarray:
        pixelCentrePx = np.array([position.x() - square.x(), position.y() - square.y()]) + 0.5
        onScreenMm = (pixelCentrePx / square.width() - 0.5) * self._window.side_mm
        return self._focus.centreMm + onScreenMm @ self._focus.screenAxes

    def mousePressEvent(self, event: qt.QMouseEvent) -> None:
        if event.button() == qt.Qt.LeftButton:
            self._pressedOn = self._imageAt(event.pos())
            self._passOn(self.onPress, self._pressedOn, event.pos())

    def mouseMoveEvent(self, event: qt.QMouseEvent) -> None:
        self.pointedAt = self._imageAt(event.pos())
        self._passOn(self.onMove, self._pressedOn or self.pointedAt, event.pos())

    def mouseReleaseEvent(self, event: qt.QMouseEvent) -> None:
        if event.button() == qt.Qt.LeftButton:
            image = self._pressedOn
            self._pressedOn = None
            self._passOn(self.onRelease, image, event.pos())

    def wheelEvent(self, event: qt.QWheelEvent) -> None:
        self._wheelUnits += event.angleDelta().y()  # A touchpad sends parts of a notch.
        if notches := int(self._wheelUnits / _WHEEL_UNITS_PER_NOTCH):
            self._wheelUnits -= _WHEEL_UNITS_PER_NOTCH * notches
            self.onWheel(notches, bool(event.modifiers() & qt.Qt.ControlModifier))

    def paintEvent(self, event: qt.QPaintEvent) -> None:
        lastPictures = self._pictures
        self._pictures = {}
        painter = qt.QPainter(self)
        try:
            painter.fillRect(self.rect, qt.QColor("black"))
            painter.setRenderHint(qt.QPainter.Antialiasing)
            painter.setRenderHint(qt.QPainter.SmoothPixmapTransform)
            for tile, square in zip(self._tiles, self.squares().values(), strict=True):
                sidePx = min(square.width(), _MOST_PICTURE_PX)
                key = tile.image, sidePx, self._window.levels.tobytes(), self._focus
                self._pictures[key] = lastPictures.get(key) or self._picture(tile.image, sidePx)
                painter.setClipRect(square)
                painter.drawImage(square, self._pictures[key])
                for chamber in reversed(self._chambers):
                    self._paintChamber(painter, chamber, tile.image, square)
                for annotation in tile.annotations:
                    self._paintAnnotation(painter, annotation, square)
                self._paintCaptions(painter, tile, square)
        finally:
            painter.end()

    def _imageAt(self, position: qt.QPoint) -> Image | None:
        for image, square in self.squares().items():
            if square.contains(position):
                return image
        return None

    def _passOn(self, handler: MouseHandler, image: Image | None, position: qt.QPoint) -> None:
        if image and (square := self.squares().get(image)):
            _frame, index = image
            handler(image, self._focus.grid.point_within(self._toPlane(position, square), index))

    def _picture(self, image: Image, sidePx: int) -> qt.QImage:
        picture = qt.QImage()
        picture.loadFromData(qt.QByteArray(encode(self._window.tile(*image, sidePx), "PPM")))
        toScreen = qt.QTransform(*self._focus.screenAxes.T.ravel().tolist(), 0.0, 0.0)
        return picture.transformed(toScreen)

    def _qtPoints(self, planeMm: np.ndarray, square: qt.QRect) -> list[qt.QPointF]:
        return [qt.QPointF(x, y) for x, y in self.toWidget(planeMm, square).tolist()]

    def _paintChamber(self, painter: qt.QPainter, chamber: Chamber, image: Image, square: qt.QRect) -> None:
        for tissue in chamber.structure.tissues:
            for loopMm in chamber.outline(tissue.border, *image):
                points = self._qtPoints(loopMm, square)
                painter.setPen(_pen(tissue.colour))
                painter.drawPolygon(qt.QPolygonF(points))
                painter.setPen(_pen(DOUBT_COLOUR))
                for number in np.flatnonzero(chamber.doubtful(tissue.border, *image, loopMm)):
                    painter.drawLine(points[number - 1], points[number])

    def _paintAnnotation(self, painter: qt.QPainter, annotation: Annotation, square: qt.QRect) -> None:
        points = self._qtPoints(self._focus.grid.from_lps(annotation.pointsLps)[0], square)
        if annotation.text:
            leftPx = round(points[0].x()) - _TEXT_CENTRING_PX
            topPx = round(points[0].y()) - _TEXT_CENTRING_PX
            _write(painter, annotation.text, annotation.colour, leftPx, topPx)
        else:
            painter.setPen(_pen(annotation.colour))
            painter.drawPolyline(qt.QPolygonF(points))

    def _paintCaptions(self, painter: qt.QPainter, tile: Tile, square: qt.QRect) -> None:
        _write(painter, tile.title, "white", square.x(), square.y())
        if tile.badge:
            topPx = square.bottom() - painter.fontMetrics().height()
            _write(painter, tile.badge, tile.colour, square.x(), topPx)
        frameColour = "white" if tile.image == self._current else tile.colour
        if frameColour:
            painter.setPen(_pen(frameColour, _FRAME_WIDTH_PX))
            painter.drawRect(square)


def _ignore(*event: object) -> None:
    pass


def _write(painter: qt.QPainter, text: str, colour: str, leftPx: int, topPx: int) -> None:
    font = painter.fontMetrics()
    widthPx = font.boundingRect(text).width() + 2 * _TEXT_PADDING_PX
    painter.fillRect(leftPx, topPx, widthPx, font.height() + 1, qt.QColor(*_TEXT_BACKGROUND))
    painter.setPen(_pen(colour))
    painter.drawText(leftPx + _TEXT_PADDING_PX, topPx + font.ascent(), text)


def _pen(colour: str, widthPx: float = _LINE_WIDTH_PX) -> qt.QPen:
    return qt.QPen(qt.QBrush(qt.QColor(colour)), widthPx)
