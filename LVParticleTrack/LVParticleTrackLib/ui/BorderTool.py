"""Turns the mouse into corrections: a click into a pin, a drag into a stroke, and the wheel into growth."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import qt
import slicer

from LVParticleTrackLib import Views
from LVParticleTrackLib.ui.Layouts import sliceNode
from LVParticleTrackLib.ui.Mouse import Mouse, worldPoint
from LVParticleTrackLib.ui.PanelContext import PanelContext
from lvtrack.editing import changes
from lvtrack.model.contours import BORDERS, Border, Image
from lvtrack.model.landmarks import Point
from lvtrack.model.structures import LV

GROWTH_MM = 0.5
_CLICK_MM = 2.0  # A hand that clicks moves less than this.
_PULL = 0.7  # Within 35 degrees of straight across.


@dataclass(eq=False)
class _Stroke:
    border: Border
    image: Image
    points: list[Point]


class BorderTool:
    def __init__(self, ui: Any, context: PanelContext) -> None:
        self.ui, self.context = ui, context
        self._mouse = Mouse()
        self._crossed: set[str] = set()
        self._stroke: _Stroke | None = None
        self._compresses = qt.QCoreApplication.testAttribute(qt.Qt.AA_CompressHighFrequencyEvents)
        self._hover: Point | None = None
        context.grid.onMouse, context.grid.onWheel = self._onGridMouse, self._onGridWheel

    def refresh(self) -> None:
        """Follow the Draw button. Call it again when there may be new views."""
        manager, drawing = slicer.app.layoutManager(), self.ui.drawButton.checked
        names = set(manager.sliceViewNames()) if manager and self.context.isActive else set()
        if not names:
            self._mouse.release()
        for name in names:
            handlers: dict[str, Callable[..., bool]] = {
                "LeftButtonPressEvent": self._onPress,
                "LeftButtonDoubleClickEvent": self._onPress,  # Two quick clicks must not maximise the view.
                "MouseMoveEvent": self._onMove,
                "LeftButtonReleaseEvent": lambda name, interactor: self._release(),
                "MouseWheelForwardEvent": partial(self._onWheel, 1),
                "MouseWheelBackwardEvent": partial(self._onWheel, -1),
            }
            interactor = manager.sliceWidget(name).sliceView().interactor()
            self._mouse.watch(interactor, {event: partial(handler, name) for event, handler in handlers.items()})
        crossed, cursor = names if drawing else set(), qt.QCursor(qt.Qt.CrossCursor if drawing else qt.Qt.ArrowCursor)
        for widget in filter(None, (manager.sliceWidget(name) for name in crossed ^ self._crossed)):
            widget.sliceView().setDefaultViewCursor(cursor)
            widget.sliceView().setViewCursor(cursor)
        self._crossed = crossed
        self.context.grid.setCursor(cursor if self._drawsOnGrid else qt.QCursor(qt.Qt.ArrowCursor))
        if not drawing and self._stroke:
            self.abandon()

    def grow(self, steps: int) -> None:
        """The chosen border of the current image, or else the one nearest to the pointer, or the endocardium."""
        context, index = self.context, self.context.currentSlice
        if context.result and index is not None and self.ui.growButton.enabled:
            frame, grid = context.current().frame, context.result.cine.grid
            pointing = self._hover and (context.grid.underMouse() or self._overAView())
            point = grid.point_within(grid.locate(self._hover)[0], index) if self._hover and pointing else None
            border = self._border(frame, point)
            change = changes.grow(border, frame, index, steps * GROWTH_MM, only_here=self._onlyHere)
            context.corrector.change(context.corrector.aimed(change))

    def abandon(self) -> None:
        self._hover = None
        self._hold(None)
        self.context.corrector.preview(None)

    @property
    def _onlyHere(self) -> bool:
        return self.ui.onlyHereBox.checked

    @property
    def _drawsOnGrid(self) -> bool:
        """The tiles of a whole stack are too small to draw on."""
        return self.ui.drawButton.checked and self.context.layouts.arrangement == "pair"

    def _overAView(self) -> bool:
        widget = slicer.app.layoutManager().sliceWidget("Red")
        return bool(widget and widget.sliceView().underMouse())

    def _border(self, frame: int, point: Point | None) -> Border:
        if row := self.ui.borderBox.currentIndex:
            return BORDERS[row - 1] if self.context.corrector.structure == LV else "endo"
        return changes.nearest_border(self.context.result, frame, point) if point and self.context.result else "endo"

    def _hold(self, stroke: _Stroke | None) -> None:
        """Qt drops the moves that come while a view is being drawn, which would cut a stroke's corners."""
        if stroke or self._stroke:
            qt.QCoreApplication.setAttribute(qt.Qt.AA_CompressHighFrequencyEvents, self._compresses and not stroke)
        self._stroke = stroke

    def _press(self, image: Image, point: Point) -> None:
        self.context.goTo(*image)
        self._hold(stroke := _Stroke(self._border(image[0], point), image, [point]))
        self.context.corrector.preview(self._change(stroke))

    def _move(self, point: Point) -> bool:
        self._hover = point
        if (stroke := self._stroke) and (focus := self.context.focus):
            stroke.points.append(focus.grid.point_within(focus.grid.locate(point)[0], stroke.image[1]))
            self.context.corrector.preview(self._change(stroke))
        return stroke is not None

    def _release(self) -> bool:
        if stroke := self._stroke:
            self._hold(None)
            self.context.corrector.change(self._change(stroke))
        return stroke is not None

    def _change(self, stroke: _Stroke) -> changes.Change:
        aimed = self.context.corrector.aimed
        if self._isClick(stroke):
            return aimed(changes.pin(stroke.border, stroke.image[0], stroke.points[-1], only_here=self._onlyHere))
        return aimed(changes.stroke(stroke.border, stroke.image[0], list(stroke.points), only_here=self._onlyHere))

    def _isClick(self, stroke: _Stroke) -> bool:
        """Or a pull straight across the border, which means a click where it ends."""
        if not (result := self.context.result):
            return True
        offsets = (result.cine.grid.from_lps(stroke.points)[0] - result.contours.centre_mm[stroke.image]) @ [1, 1j]
        acrossMm = np.ptp(np.abs(offsets))
        alongMm = np.ptp(np.unwrap(np.angle(offsets))) * np.abs(offsets).mean()
        isRound = self.context.corrector.structure == LV  # A crescent's flanks run outwards too.
        pulled = isRound and alongMm < _PULL * acrossMm
        return bool(np.hypot(acrossMm, alongMm) < _CLICK_MM or pulled)

    def _place(self, name: str, interactor: Any) -> tuple[int, Point] | None:
        """The slice and the point under the mouse, in a view that shows a slice of the result."""
        study, result, view = self.context.study, self.context.result, sliceNode(name)
        if not (study and result) or (index := Views.sliceShown(view, result.cine.grid, study.toWorld)) is None:
            return None
        return index, study.fromWorld(worldPoint(interactor, view))

    def _onPress(self, name: str, interactor: Any) -> bool:
        plain = self.ui.drawButton.checked and not (interactor.GetShiftKey() or interactor.GetControlKey())
        place, focus = plain and self._place(name, interactor), self.context.focus
        if not (place and focus and focus.grid.contains(place[1])):
            return False
        self._press((self.context.current().frame, place[0]), place[1])
        return True

    def _onMove(self, name: str, interactor: Any) -> bool:
        place = self._place(name, interactor)
        return self._move(place[1]) if place else False

    def _onWheel(self, notches: int, name: str, interactor: Any) -> bool:
        place, withControl = self._place(name, interactor), interactor.GetControlKey()
        if place and withControl and self.ui.drawButton.checked:
            self.context.goTo(None, place[0])
            self.grow(notches)
        elif place and not withControl and name == "Red":  # Up is towards the base, however the stack is stored.
            self.context.stepSlice(-notches)
        else:
            return False
        return True

    def _onGridMouse(self, kind: str, image: Image, point: Point) -> None:
        if kind == "move":
            self._move(point)
        elif kind == "release":
            self._release()
        elif self._drawsOnGrid:
            self._press(image, point)
        else:
            self.context.goTo(*image)

    def _onGridWheel(self, notches: int, withControl: bool) -> None:
        if not withControl:
            self.context.stepSlice(-notches)
        elif self.ui.drawButton.checked:
            self.context.goTo(*self.context.grid.pointedAt)
            self.grow(notches)
