"""Long operations, written once for scripts and for the interface.

A task is a generator. It touches the scene only between its yields, so on the main thread.
It yields one of two things:

- Work that needs no scene, and may run on a thread. The task is sent its answer or its error.
- None, where the interface may catch up.

Cancelling raises inside work alone. So a task that changes the scene only after its last work
changes all or nothing.
"""

from collections.abc import Callable, Generator
from typing import Any, TypeVar

from lvtrack.runtime import blas
from lvtrack.runtime.progress import Progress, silent

Answer = TypeVar("Answer")
Work = Callable[[Progress], Any]
Task = Generator[Work | None, Any, Answer]


def perform(work: Work, progress: Progress) -> Any:
    with blas.on_one_thread():
        return work(progress)


def run(task: Task[Answer], progress: Progress = silent) -> Answer:
    """Do a whole task on this thread."""
    try:
        work = next(task)
        while True:
            try:
                answer = perform(work, progress) if work else None
            except Exception as error:
                work = task.throw(error)
            else:
                work = task.send(answer)
    except StopIteration as finished:
        return finished.value
