"""The commands. Each takes the parsed arguments and returns the exit status."""

import glob
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from lvtrack import pipeline
from lvtrack.cli.terminal import columns, progress_bar, say, show_result, warn
from lvtrack.cohort.job import Job, run_job
from lvtrack.export.files import REPORT
from lvtrack.export.report.summary import Metrics
from lvtrack.export.report.wording import amount
from lvtrack.model.body import Body
from lvtrack.model.errors import LVTrackError
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.norms import NormalRange, Norms
from lvtrack.model.provenance import LabelFile, Origin
from lvtrack.model.settings import Settings
from lvtrack.model.views import VIEW_NAMES
from lvtrack.readers.study import inspect_study, read_study

_LONGEST_NOTE = 50


def run(arguments: Namespace) -> int:
    body = Body(arguments.height, arguments.weight)
    if (body.height_cm is None) != (body.weight_kg is None):
        raise LVTrackError("Body surface area needs both --height and --weight. Give both, or neither.")
    norms = Norms(_ranges(arguments), arguments.age, arguments.sex)
    files = arguments.points, arguments.follow, arguments.first_labels
    labels, views = tuple(map(LabelFile.of, arguments.labels)), _expanded(arguments.long_axis)
    origin = Origin(_expanded(arguments.inputs), arguments.series, body, *files, labels, views, arguments.name, norms)
    _run_and_show(Job(origin, _settings(arguments), arguments.output, arguments.dicom, save_cine=arguments.save_cine))
    return 0


def demo(arguments: Namespace) -> int:
    from lvtrack.cli.demo import comparison, write_phantom

    settings = _settings(arguments)
    phantom, origin = write_phantom(arguments.output, settings)
    metrics = _run_and_show(Job(origin, settings, arguments.output))
    say(f"\nThe phantom's exact values, with its papillary muscles as cavity:\n{columns(comparison(phantom, metrics))}")
    return 0


def inspect(arguments: Namespace) -> int:
    stacks = inspect_study(_expanded(arguments.inputs), arguments.series)
    others = {stack.chosen for stack in stacks if stack.frames > 1} == {True, False}
    views, left_out = _views(arguments) if others else ({}, [])
    for place, stack in enumerate(stacks):
        if stack.note == "a long-axis view" and views:
            stacks[place] = replace(stack, note="not used as a long-axis view of this ventricle")
        if name := next((views[file] for file in stack.files if file in views), None):
            stacks[place] = replace(stack, chosen=True, note=f"the {VIEW_NAMES[name]} long-axis view")
    rows = [("Taken", "Series", "Description", "Slices", "Frames", "Matrix", "Spacing", "Note")]
    footnotes = list(dict.fromkeys(stack.note for stack in stacks if len(stack.note) > _LONGEST_NOTE))
    for stack in stacks:
        sizes = str(stack.slices), str(stack.frames), f"{stack.columns} x {stack.rows}", amount(stack.spacing_mm, "mm")
        note = f"see {footnotes.index(stack.note) + 1} below" if stack.note in footnotes else stack.note
        rows.append(("yes" if stack.chosen else "no", stack.series, stack.description, *sizes, note))
    print(columns(rows), *(f"{number}. {note}" for number, note in enumerate(footnotes, 1)), *left_out, sep="\n")
    return 0


def batch(arguments: Namespace) -> int:
    from lvtrack.cli.batch import run_batch

    return run_batch(_expanded(arguments.inputs), _settings(arguments), _ranges(arguments), arguments)


def adapt(arguments: Namespace) -> int:
    from lvtrack.cli.adapt import run_adapt

    return run_adapt(arguments.cohort, arguments.output)


def compare(arguments: Namespace) -> int:
    from lvtrack.cli.compare import run_compare

    return run_compare(arguments.cohort, arguments.reference, arguments.output)


def _views(arguments: Namespace) -> tuple[dict[str, str], list[str]]:
    """The name of each long-axis view by one of its files, and why others are left out. This tracks the study."""
    try:
        cine = read_study(_expanded(arguments.inputs), arguments.series)
        if not cine.beside:
            return {}, []
        result = pipeline.analyse(cine, Landmarks(), Settings())
    except LVTrackError as error:
        return {}, [f"No long-axis view can be chosen. {error}"]
    files = {view.cine.sources[0][0][0]: view.name for view in result.delineation.views if view.cine.sources}
    return files, [flag.message for flag in result.flags if flag.code == "long-axis-left-out"]


def _run_and_show(job: Job) -> Metrics:
    with progress_bar() as progress:
        metrics = run_job(job, progress)
    show_result(metrics)
    say(f"Report: {job.folder / REPORT}")
    return metrics


def _settings(arguments: Namespace) -> Settings:
    if arguments.enhanced_resampling and arguments.method != "imanirad2006":
        raise LVTrackError("--enhanced-resampling belongs to --method imanirad2006. Add that, or leave it out.")
    model = None
    if arguments.model:
        from lvtrack.store.lab_model import read_model
        from lvtrack.tracking.convention import check_fits

        check_fits(model := read_model(arguments.model))
    options = arguments.method, arguments.seed, arguments.strain, arguments.papillary, arguments.enhanced_resampling
    return Settings(*options, model, not arguments.no_long_axis, arguments.rv)


def _ranges(arguments: Namespace) -> tuple[NormalRange, ...]:
    if not arguments.ranges:
        return ()
    from lvtrack.readers.ranges import read_ranges

    if not (ranges := read_ranges(arguments.ranges)):
        warn(f"{arguments.ranges} holds no limits yet, so nothing is marked. Fill in low and high.")
    return ranges


def _expanded(given: list[Path]) -> tuple[Path, ...]:
    """Windows shells leave wildcards to the program."""
    paths = []
    for path in given:
        matches = [] if path.exists() else glob.glob(str(path))  # noqa: PTH207 (Path.glob takes no absolute pattern.)
        paths += [Path(match) for match in sorted(matches)] or [path]
    return tuple(paths)
