"""Mouse events in Slicer's views, seen ahead of the views themselves."""

from collections.abc import Callable, Mapping
from typing import Any

import slicer

Handler = Callable[[Any], bool]
"""It is given the interactor, and says whether the event is used up."""
_PRIORITY = 2.0  # Higher than the views' own.


class Mouse:
    def __init__(self) -> None:
        self._observers: dict[Any, dict[str, int]] = {}  # By interactor, and then by event.

    def watch(self, interactor: Any, handlers: Mapping[str, Handler]) -> None:
        """Does nothing for a view that is watched already."""
        if interactor in self._observers:
            return

        def onEvent(caller: Any, event: str) -> None:
            if handlers[event](caller) and (command := caller.GetCommand(observers[event])):
                command.AbortFlagOn()

        observers = {event: interactor.AddObserver(event, onEvent, _PRIORITY) for event in handlers}
        self._observers[interactor] = observers

    def stopWatching(self) -> None:
        for interactor, observers in self._observers.items():
            for observer in observers.values():
                interactor.RemoveObserver(observer)
        self._observers.clear()


def worldPoint(interactor: Any, sliceNode: slicer.vtkMRMLSliceNode) -> tuple[float, ...]:
    x, y = interactor.GetEventPosition()
    return sliceNode.GetXYToRAS().MultiplyPoint([x, y, 0, 1])[:3]


def isMouseFree() -> bool:
    """Whether it is in its usual mode, and not placing points or adjusting the window."""
    interaction = slicer.app.applicationLogic().GetInteractionNode()
    return interaction.GetCurrentInteractionMode() == interaction.ViewTransform
