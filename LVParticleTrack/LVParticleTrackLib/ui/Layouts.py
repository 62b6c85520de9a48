"""The two arrangements of views: one slice beside the surface and the curves, or every slice at once."""

import math
from collections.abc import Iterator

import qt
import slicer

from LVParticleTrackLib import Charts, Views
from LVParticleTrackLib.Study import Study

_UNTRACKED, _REVIEW, _REVIEW_WITH_STRAIN, _FIRST_GRID = 7409, 7410, 7411, 7500
_GRID_VIEW_GROUP = 74
_PLOTS = {Charts.VOLUME_CHART: "PlotView1", Charts.STRAIN_CHART: "PlotView2"}


class Layouts:
    def __init__(self) -> None:
        self._hidden: int | None = None
        scene = slicer.mrmlScene
        self._observers = [
            scene.AddObserver(scene.StartSaveEvent, self._onStartSave),
            scene.AddObserver(scene.EndSaveEvent, self._onEndSave),
        ]

    def close(self) -> None:
        for observer in self._observers:
            slicer.mrmlScene.RemoveObserver(observer)

    @property
    def showsGrid(self) -> bool:
        return _FIRST_GRID <= _layoutNode().GetViewArrangement() < _FIRST_GRID + 200

    def showReview(self, study: Study, focus: Views.Focus, aim: bool) -> Iterator[None]:
        """Without `aim` the views keep their slice, zoom and camera. It pauses between slow steps."""
        if study.memory.result is None:
            number, side = _UNTRACKED, [_slice("Green"), _slice("Yellow")]
        else:
            withStrain = study.settings.strain
            plots = [_view("Plot", tag, "P") for tag in list(_PLOTS.values())[: 1 + withStrain]]
            number, side = _REVIEW + withStrain, [_view("", "1", "1"), _row("horizontal", plots)]
        _arrange(number, _row("horizontal", [_slice("Red"), _row("vertical", side, [550, 450])], [520, 480]))
        yield
        self.showCharts(study)
        if not aim:
            return
        for name in ("Red", "Green", "Yellow"):
            _showCine(name, study)
        Views.showShortAxis(sliceNode("Red"), focus, study.toWorld, focus.middle)
        for quarterTurns, name in enumerate(("Green", "Yellow")):
            Views.showLongAxis(sliceNode(name), focus, study.toWorld, quarterTurns)
        view = slicer.mrmlScene.GetSingletonNode("1", "vtkMRMLViewNode")
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        view.SetBackgroundColor(0.08, 0.09, 0.12)
        view.SetBackgroundColor2(0.2, 0.23, 0.3)
        Views.aimCamera(slicer.modules.cameras.logic().GetViewActiveCameraNode(view), focus, study.toWorld)

    def showCharts(self, study: Study) -> None:
        for role, tag in _PLOTS.items():
            if view := slicer.mrmlScene.GetSingletonNode(tag, "vtkMRMLPlotViewNode"):
                view.SetPlotChartNodeID(chart.GetID() if (chart := study.reference(role)) else None)

    def showGrid(self, study: Study, focus: Views.Focus) -> Iterator[None]:
        """Base first. A view takes a moment to make, so they are made one at a time."""
        names = [f"LV{place}" for place in range(len(focus.slices))]
        for name, index in zip(names, focus.slices, strict=True):
            view = sliceNode(name) or _addSliceView(name)
            view.SetLayoutLabel(str(index))
            # Its bar would otherwise force the window wider than the screen.
            widget = slicer.app.layoutManager().sliceWidget(name)
            widget.sliceController().showSliceOffsetSlider = False
            widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
            _showCine(name, study)
            yield
        size = slicer.app.layoutManager().viewport().size
        columns = min(len(names), math.ceil(math.sqrt(len(names) * size.width() / size.height())))
        columns = math.ceil(len(names) / math.ceil(len(names) / columns))
        rows = [names[first : first + columns] for first in range(0, len(names), columns)]
        _arrange(_FIRST_GRID + len(names), _row("vertical", [_row("horizontal", list(map(_slice, r))) for r in rows]))
        yield
        for name, index in zip(names, focus.slices, strict=True):
            Views.showShortAxis(sliceNode(name), focus, study.toWorld, index)

    def _onStartSave(self, scene: slicer.vtkMRMLScene, event: str) -> None:
        """A Slicer without this extension would show no view for our layouts, so a scene names a standard one."""
        node = _layoutNode()
        if node.GetViewArrangement() in (_UNTRACKED, _REVIEW, _REVIEW_WITH_STRAIN) or self.showsGrid:
            self._hidden = node.GetViewArrangement()
            node.DisableModifiedEventOn()
            node.SetViewArrangement(node.SlicerLayoutConventionalPlotView)

    def _onEndSave(self, scene: slicer.vtkMRMLScene, event: str) -> None:
        if self._hidden is not None:
            _layoutNode().SetViewArrangement(self._hidden)
            _layoutNode().DisableModifiedEventOff()
            self._hidden = None


def sliceNode(name: str) -> slicer.vtkMRMLSliceNode | None:
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")


def _layoutNode() -> slicer.vtkMRMLLayoutNode:
    return slicer.mrmlScene.GetSingletonNode("vtkMRMLLayoutNode", "vtkMRMLLayoutNode")


def _arrange(number: int, description: str) -> None:
    node = _layoutNode()
    if not node.IsLayoutDescription(number):
        node.AddLayoutDescription(number, description)
    node.SetViewArrangement(number)


def _addSliceView(name: str) -> slicer.vtkMRMLSliceNode:
    view = slicer.mrmlScene.CreateNodeByClass("vtkMRMLSliceNode")
    view.UnRegister(None)
    view.SetDefaultOrientation("Axial")
    view.SetLayoutName(name)
    view.SetName(name)
    view.SetViewGroup(_GRID_VIEW_GROUP)
    view.SetLayoutColor(0.72, 0.76, 0.82)
    return slicer.mrmlScene.AddNode(view)


def _showCine(name: str, study: Study) -> None:
    layers = slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceCompositeNode")
    layers.SetBackgroundVolumeID(study.volume.GetID())


def _slice(name: str) -> str:
    return f'<view class="vtkMRMLSliceNode" singletontag="{name}"/>'


def _view(kind: str, tag: str, label: str) -> str:
    named = f'<property name="viewlabel" action="default">{label}</property>'
    return f'<view class="vtkMRML{kind}ViewNode" singletontag="{tag}">{named}</view>'


def _row(direction: str, parts: list[str], sizes: list[int] | None = None) -> str:
    starts = [f'<item splitSize="{size}">' for size in sizes] if sizes else ["<item>"] * len(parts)
    items = "".join(f"{start}{part}</item>" for start, part in zip(starts, parts, strict=True))
    return f'<layout type="{direction}" split="{"true" if sizes else "false"}">{items}</layout>'
