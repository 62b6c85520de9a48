"""Undo and redo."""

from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar


class Comparable(Protocol):
    def same_marks(self, other: Self) -> bool: ...


State = TypeVar("State", bound=Comparable)


@dataclass(frozen=True)
class History(Generic[State]):
    """Of `Edits`, or of whatever holds them."""

    present: State
    past: tuple[State, ...] = ()
    future: tuple[State, ...] = ()

    def then(self, state: State) -> "History[State]":
        return self if state.same_marks(self.present) else History(state, (*self.past, self.present))

    def undone(self) -> "History[State]":
        return History(self.past[-1], self.past[:-1], (self.present, *self.future)) if self.past else self

    def redone(self) -> "History[State]":
        return History(self.future[0], (*self.past, self.present), self.future[1:]) if self.future else self
