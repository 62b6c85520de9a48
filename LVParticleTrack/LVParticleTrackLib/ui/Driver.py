"""Works the module as a user would, with real mouse events. The self-test and the benchmark share it."""

import time
from collections.abc import Sequence

import numpy as np
import qt
import slicer

from LVParticleTrackLib import Nodes
from LVParticleTrackLib.Study import Study
from lvtrack import polar
from lvtrack.contours import Border
from lvtrack.result import Result

_PATIENCE_S = 600


class Driver:
    def __init__(self) -> None:
        slicer.util.selectModule("LVParticleTrack")
        self.widget = slicer.util.getModuleWidget("LVParticleTrack")
        self.ui, self.desk, self.logic = self.widget.ui, self.widget.desk, self.widget.logic

    @property
    def study(self) -> Study:
        return self.desk.current()

    @property
    def result(self) -> Result:
        assert self.desk.result is not None, "There is no result."
        return self.desk.result

    def settle(self, mayFail: bool = False) -> None:
        """Let the application run until the module is idle."""
        deadline = time.monotonic() + _PATIENCE_S
        slicer.app.processEvents()
        while not self.desk.settled:
            assert time.monotonic() < deadline, "The module is still busy."
            slicer.app.processEvents()
        if self.desk.error and not mayFail:
            raise self.desk.error

    def press(self, name: str, mayFail: bool = False) -> None:
        button = getattr(self.ui, f"{name}Button")
        assert button.enabled, f"The button {name} is disabled."
        button.click()
        self.settle(mayFail)

    def offBorder(self, border: Border, line: int, outwardsMm: float) -> np.ndarray:
        """The LPS point that far outside a border of the image in the red view."""
        contours, image = self.result.contours, (self.study.frame, self.desk.currentSlice)
        planeMm = polar.to_plane(contours.centre_mm[image], contours.radii_mm(border)[image] + outwardsMm)
        return contours.grid.to_lps(planeMm[line], image[1])

    def drag(self, pointsLps: Sequence[np.ndarray], viewName: str = "Red") -> None:
        """Press the left button on the first point, and release it on the last. One point is a click."""
        view, left, none = (
            slicer.app.layoutManager().sliceWidget(viewName).sliceView(),
            qt.Qt.LeftButton,
            qt.Qt.NoButton,
        )
        toXy = np.linalg.inv(slicer.util.arrayFromVTKMatrix(view.mrmlSliceNode().GetXYToRAS())) @ self.study.toWorld
        pixels = Nodes.lpsToRas(np.array(pointsLps), toXy)[:, :2] / view.devicePixelRatioF()
        places = [qt.QPointF(x, view.height - 1 - y) for x, y in pixels.round().tolist()]
        events = [(qt.QEvent.MouseMove, places[0], none, none), (qt.QEvent.MouseButtonPress, places[0], left, left)]
        events += [(qt.QEvent.MouseMove, place, none, left) for place in places[1:]]
        for event in (*events, (qt.QEvent.MouseButtonRelease, places[-1], left, none)):
            qt.QApplication.sendEvent(view.VTKWidget(), qt.QMouseEvent(*event, qt.Qt.NoModifier))
            slicer.app.processEvents()
        self.settle()
