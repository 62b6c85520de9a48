"""Corrections on their way: drawn while the mouse is down, questioned if doubtful, and then counted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from LVParticleTrackLib import Analysis, Models
from LVParticleTrackLib.Study import Study
from LVParticleTrackLib.Tasks import Task
from LVParticleTrackLib.ui.Runner import singleShot
from lvtrack.editing.changes import Change, on, question
from lvtrack.model.chamber import Chamber
from lvtrack.model.structures import LV

if TYPE_CHECKING:
    from LVParticleTrackLib.ui.PanelContext import PanelContext


@dataclass(eq=False)
class _Batch:
    """What arrives while one correction is being counted is counted together next. Each step has its change, if any."""

    study: Study
    steps: list[tuple[Analysis.Step, Change | None]] = field(default_factory=list)


class Corrector:
    def __init__(self, context: "PanelContext") -> None:
        self.context = context
        self.timer = singleShot(self._draw)
        self.structure = LV
        self._waiting: _Batch | None = None
        self._proposed: Change | None = None
        self._foreseen: tuple[object, Chamber | None] = None, None

    @property
    def chamber(self) -> Chamber | None:
        """The chamber that is being corrected, as it is drawn."""
        return self.drawn.get(self.structure)

    @property
    def drawn(self) -> Mapping[str, Chamber]:
        """The result's chambers, or during a drag what they would be."""
        result, (revision, foreseen) = self.context.result, self._foreseen
        if result is None:
            return {}
        if foreseen and revision == self.context.current().memory.revision:
            return {**result.delineation.in_view(), foreseen.structure.key: foreseen}
        return result.delineation.in_view()

    def aimed(self, change: Change) -> Change:
        """At the chamber that is being corrected."""
        return on(self.structure, change)

    def preview(self, change: Change | None) -> None:
        """Draw what a change would give, once the mouse's waiting events are through. None draws the result again."""
        self._proposed = change
        self.timer.start(0)

    def change(self, change: Change) -> None:
        """It is drawn on this frame at once, and stays so until it has been counted or refused."""
        self.timer.stop()
        if not (self._proposed or self.context.runner.busy):
            self._proposed = change
            self._draw()
        self._proposed = None
        self._batch().steps.append((Analysis.applying(change), change))

    def correct(self, *steps: Analysis.Step) -> None:
        """With no step, it counts what has changed in the scene."""
        self._batch().steps.extend((step, None) for step in steps)

    def _batch(self) -> _Batch:
        context, study = self.context, self.context.current()
        if not (self._waiting and self._waiting.study is study and context.runner.busy):
            self._waiting = _Batch(study)
            context.start(self._counting(self._waiting))
        return self._waiting

    def _counting(self, batch: _Batch) -> Task[None]:
        study, result, steps = batch.study, batch.study.memory.result, []
        if self._waiting is batch:
            self._waiting = None
        try:
            study.checkExists()
            doubts = yield lambda progress: [
                result and change and question(change, result) for _, change in batch.steps
            ]
            for (step, change), doubt in zip(batch.steps, doubts, strict=True):
                if not doubt or self.context.confirm(doubt):
                    steps.append(step)
                if change and study is self.context.study and study.get("Hidden"):
                    study.setShown(True)
            yield from Analysis.correct(study, steps)
        finally:
            self.timer.start(0)

    def _draw(self) -> None:
        context, drawn = self.context, self.chamber
        self._foreseen = (
            context.study and context.study.memory.revision,
            Analysis.foresee(context.result, self._proposed),
        )
        if self.chamber and self.chamber is not drawn:
            Models.preview(context.current(), self.chamber)
            context.moved()
