"""The arrangements of views: one slice beside the long axis, the surface and the curves, or all the slices."""

from collections.abc import Callable, Iterator

import qt
import slicer
import vtk

from LVParticleTrackLib import Charts, Nodes, Views
from LVParticleTrackLib.Study import Study

_BORROWED = slicer.vtkMRMLLayoutNode.SlicerLayoutConventionalPlotView
_GRID_TAG = "lvparticletrackgrid"
_PLOTS = {Charts.VOLUME_CHART: "PlotView1", Charts.STRAIN_CHART: "PlotView2"}


class Layouts:
    """A scene stores only its layout's number, and a Slicer without this extension shows no view for an unknown one.

    So these arrangements borrow the number of a standard layout, and give it back once the user picks another.
    """

    def __init__(self, grid: qt.QWidget, onLeft: Callable[[], None]) -> None:
        self._onLeft = onLeft
        self._factory = slicer.qSlicerSingletonViewFactory()
        self._factory.setTagName(_GRID_TAG)
        self._factory.setWidget(grid)
        self._shown: str | None = None
        self._observer: int | None = None
        if manager := slicer.app.layoutManager():  # There is none without a main window.
            manager.registerViewFactory(self._factory)
            self._standard = _layoutNode().GetLayoutDescription(_BORROWED)
            self._observer = _layoutNode().AddObserver(vtk.vtkCommand.ModifiedEvent, self._onLayout)

    def close(self) -> None:
        if self._observer is not None:
            _layoutNode().RemoveObserver(self._observer)
        if self._shown:
            _layoutNode().SetLayoutDescription(_BORROWED, self._standard)

    @property
    def showsGrid(self) -> bool:
        return _GRID_TAG in (self._shown or "")

    def showReview(self, study: Study, focus: Views.Focus, aim: bool) -> Iterator[None]:
        """Without `aim` the views keep their slice, zoom and camera. It pauses between slow steps."""
        if study.memory.result is None:
            side = [_slice("Green"), _slice("Yellow")]
        else:
            withStrain = study.settings.strain
            plots = [_view("Plot", tag, "P") for tag in list(_PLOTS.values())[: 1 + withStrain]]
            side = [_view("", "1", "1"), _row("horizontal", plots)]
        self._arrange(_row("horizontal", [_slice("Red"), _row("vertical", side, [550, 450])], [520, 480]))
        yield
        if aim:
            self._aim(study, focus)
            yield
            slicer.app.layoutManager().threeDWidget(0).threeDView().forceRender()  # Its first drawing is slow.
            yield
        self.showCharts(study)

    def _aim(self, study: Study, focus: Views.Focus) -> None:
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

    def showGrid(self) -> None:
        self._arrange(_row("horizontal", [f"<{_GRID_TAG}/>", _slice("Red")], [640, 360]))

    def _arrange(self, description: str) -> None:
        node = _layoutNode()
        if description != self._shown:
            with Nodes.modifying(node):
                self._shown = description
                node.RemoveAllMaximizedViewNodes()
                node.SetLayoutDescription(_BORROWED, description)
                node.SetViewArrangement(_BORROWED)

    def _onLayout(self, node: slicer.vtkMRMLLayoutNode, event: str) -> None:
        if self._shown and node.GetViewArrangement() != _BORROWED:
            self._shown = None
            node.SetLayoutDescription(_BORROWED, self._standard)
            self._onLeft()


def sliceNode(name: str) -> slicer.vtkMRMLSliceNode | None:
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")


def _layoutNode() -> slicer.vtkMRMLLayoutNode:
    return slicer.mrmlScene.GetSingletonNode("vtkMRMLLayoutNode", "vtkMRMLLayoutNode")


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
