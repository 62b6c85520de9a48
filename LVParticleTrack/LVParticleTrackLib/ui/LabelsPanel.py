"""The user's own labels, from a segmentation node."""

from typing import Any

import slicer
from slicer.i18n import tr as _

from LVParticleTrackLib import Analysis, Nodes
from LVParticleTrackLib.Tasks import Task
from LVParticleTrackLib.ui.PanelContext import PanelContext


class LabelsPanel:
    def __init__(self, ui: Any, context: PanelContext) -> None:
        self.ui = ui
        self.context = context
        ui.labelsButton.clicked.connect(lambda: self._use())
        ui.labelsSelector.connect("currentNodeChanged(vtkMRMLNode*)", context.changed)
        context.onStudy.append(lambda: ui.labelsSelector.setCurrentNode(None))
        context.onMove.append(self._refresh)

    def _use(self) -> None:
        node = self.ui.labelsSelector.currentNode()
        self.context.start(self._using(node, self.context.current().frame))

    def _using(self, node: slicer.vtkMRMLSegmentationNode, frame: int) -> Task[None]:
        study = self.context.current()
        yield from self.context.tracking(Analysis.useLabels(study, node, frame))
        node.SetDisplayVisibility(False)  # It would lie over every frame.
        self.context.goTo(frame)
        self.context.say(study.sceneEdits.labelsNote)

    def _refresh(self) -> None:
        node = self.ui.labelsSelector.currentNode()
        self.ui.labelsButton.enabled = bool(node) and not self.context.runner.busy
        if node and Nodes.sequenceOf(node):
            text = _("Each of its frames is taken for the cine's frame of the same number.")
        else:
            text = _("They are taken for the frame in view, now frame {frame}. Go to the one that they were drawn on.")
        self.ui.labelsLabel.text = text.format(frame=self.context.current().frame)
