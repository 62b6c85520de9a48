"""`lvtrack inspect`. Its table is all that it gives, so it fails if that cannot be printed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lvtrack import pipeline
from lvtrack.cli.terminal import columns
from lvtrack.export.report.wording import amount
from lvtrack.model.errors import LVTrackError
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.settings import Settings
from lvtrack.model.views import VIEW_NAMES
from lvtrack.readers.study import StackSummary, inspect_study
from lvtrack.readers.views import read_input

_HEADINGS = ("Taken", "Series", "Description", "Slices", "Frames", "Matrix", "Spacing", "Note")
_LONGEST_NOTE = 50


def run_inspect(inputs: Sequence[Path], series: str | None) -> int:
    stacks = inspect_study(inputs, series)
    cines = [stack for stack in stacks if stack.frames > 1]
    left_out: list[str] = []
    if not all(stack.chosen for stack in cines):
        views, left_out = _views(inputs, series)
        stacks = [_with_view(stack, views) for stack in stacks]
    footnotes = list(dict.fromkeys(stack.note for stack in stacks if len(stack.note) > _LONGEST_NOTE))
    lines = [columns([_HEADINGS, *(_row(stack, footnotes) for stack in stacks)])]
    lines += [f"{number}. {note}" for number, note in enumerate(footnotes, 1)]
    print("\n".join(lines + left_out), flush=True)
    return 0


def _views(inputs: Sequence[Path], series: str | None) -> tuple[dict[str, str], list[str]]:
    """The name of each long-axis view by one of its files, and why others are left out. This tracks the study."""
    try:
        cine = read_input(inputs, series)
    except LVTrackError:  # The table's notes say why.
        return {}, []
    if not (cine.beside or cine.why_no_stack):
        return {}, []
    try:
        result = pipeline.analyse(cine, Landmarks(), Settings())
    except LVTrackError as error:
        return {}, [f"No long-axis view can be chosen. {error}"]
    names = {}
    for view in result.delineation.views:
        if view.cine.sources:
            first_file, _ = view.cine.sources[0][0]
            names[first_file] = view.name
    return names, [flag.message for flag in result.flags if flag.code == "long-axis-left-out"]


def _with_view(stack: StackSummary, views: dict[str, str]) -> StackSummary:
    for file in stack.files:
        if file in views:
            return replace(stack, chosen=True, note=f"the {VIEW_NAMES[views[file]]} long-axis view")
    if views and stack.note == "a long-axis view":
        return replace(stack, note="not used as a long-axis view of this ventricle")
    return stack


def _row(stack: StackSummary, footnotes: list[str]) -> tuple[str, ...]:
    return (
        "yes" if stack.chosen else "no",
        stack.series,
        stack.description,
        str(stack.slices),
        str(stack.frames),
        f"{stack.columns} x {stack.rows}",
        amount(stack.spacing_mm, "mm"),
        f"see {footnotes.index(stack.note) + 1} below" if stack.note in footnotes else stack.note,
    )
