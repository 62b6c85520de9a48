"""Choosing the short-axis cine among an exam's DICOM series."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lvtrack.model.checks import MAX_PLANES, check_size
from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.readers.dicom.images import DicomImage, lenient, read_images
from lvtrack.readers.dicom.series import DicomStack, find_stacks, protocol_of
from lvtrack.readers.dicom.series_kinds import kind_by_name, names_short_axis, names_tagging, other_body_part
from lvtrack.readers.dicom.subject import subject_of
from lvtrack.readers.planes import CineLoop, centres_mm, group_layouts, name_series
from lvtrack.readers.positions import gaps_mm
from lvtrack.readers.stacking import cine_from_loops
from lvtrack.runtime.progress import Progress, silent

_SAMPLED_FILES, _LEAST_VIEW_FRAMES, _MOST_VIEW_COSINE = 250, 4, 0.6


@dataclass(frozen=True, eq=False, repr=False)
class DicomContents:
    """The DICOM images among some files, and why some of the files could not be read."""

    images: list[DicomImage]
    stacks: list[DicomStack]
    faults: list[str]

    @classmethod
    def scan(cls, files: Sequence[Path], progress: Progress, whole: bool = True) -> "DicomContents":
        """Unless the `whole` list is wanted, files that hold one oversize cine are refused part-way through."""
        images: list[DicomImage] = []
        faults = []
        with lenient():
            for index, path in enumerate(files):
                if index % 32 == 0:
                    progress(index / len(files), "Reading headers")
                if not whole and index >= 2 * _SAMPLED_FILES and index.bit_count() == 1:
                    _refuse_oversize(images, files)
                try:
                    images += read_images(path)
                except LVTrackError as error:
                    faults.append(str(error))
                except OSError as error:
                    faults.append(f"Cannot read {path}: {error.strerror}.")
            return cls(images, find_stacks(images), faults)

    def selector(self, stack: DicomStack) -> str:
        """What `series` must be to choose this stack: its series numbers, or its place if those are shared."""
        # A stack that `series` named was put together afresh, so it is known by its images.
        own = set(stack.images)
        place = max(range(len(self.stacks)), key=lambda place: len(own.intersection(self.stacks[place].images)))
        others = self.stacks[:place] + self.stacks[place + 1 :]
        shared = any(other.series_numbers & stack.series_numbers for other in others)
        if shared or not all(number.isdecimal() for number in stack.series_numbers) or len(stack.series_numbers) > 20:
            return f"stack{place + 1}"
        return ",".join(sorted(stack.series_numbers, key=int))

    def choose(self, series: str | None) -> DicomStack:
        with lenient():
            stacks = self.stacks if series is None else self._named(series)
        patients = {_patient(image) for stack in stacks for image in stack.images}
        if (count := max(len(set(values) - {""}) for values in zip(*patients, strict=True))) > 1:
            raise LVTrackError(f"The input holds images of {count} patients. Give each patient's study on its own.")
        usable = [stack for stack in stacks if not stack.objection]
        if any(stack.frames > 1 and stack.loops and not stack.kind for stack in stacks):
            usable = [stack for stack in usable if stack.frames > 1 or _direction(stack)]
        if not usable and series is not None:
            usable = [stack for stack in stacks if stack.loops and "colour" not in stack.kind]
        if not usable:
            found = "; ".join(f"{stack.name} is {stack.objection or 'not a cine'}" for stack in stacks[:6])
            found += "".join(f"; {fault.rstrip('.')}" for fault in self.faults[:1])
            raise LVTrackError(
                f"There is no short-axis cine: {found}{'; ...' if len(stacks) > 6 else ''}. "
                "`lvtrack inspect` lists the series, and --series chooses one."
            )
        best = _likeliest(usable)
        if len(best) > 1:
            options = "; ".join(
                f"--series {self.selector(stack)} ({stack.slices} slices x {stack.frames} phases"
                + (f', "{stack.description}")' if stack.description else ")")
                for stack in best[:6]
            )
            exams = ", and they come from different exams or frames of reference" * any(map(best[0].other_exam, best))
            raise LVTrackError(f"{len(best)} stacks could be the short-axis cine{exams}. Choose one: {options}.")
        return best[0]

    def read(self, series: str | None, progress: Progress) -> Cine:
        stack = self.choose(series)
        doubts = self._doubts(stack, series is not None)
        try:
            cine = _cine(stack, stack.loops, f": {stack.slices} slices x {stack.frames} phases", progress)
        except LVTrackError as error:
            causes = [flag.message for flag in doubts if flag.code == "series-left-out"] + self.faults
            raise LVTrackError(" ".join([str(error), *causes[:2]])) from error
        beside = []
        for other, loop in self._across(stack):
            try:
                beside.append(_cine(other, [loop]))
            except LVTrackError as error:
                doubts.append(Flag("long-axis-left-out", f"DICOM {name_series(loop)} is left out. {error}"))
        return replace(cine, flags=(*doubts, *cine.flags), subject=subject_of(stack), beside=tuple(beside))

    def planes(self) -> list[Cine]:
        """Every plane that holds a cine."""
        moving = [(stack, [loop]) for stack in self.stacks if not stack.kind for loop in stack.loops if len(loop) > 1]
        return [_cine(*plane) for plane in moving[: MAX_PLANES + 1]]

    def _across(self, stack: DicomStack) -> list[tuple[DicomStack, CineLoop]]:
        """The exam's cines that could be long-axis views, in order. Of too many, those nearest the middle."""
        grid, middle_mm = stack.loops[0][0].grid, centres_mm([loop[0] for loop in stack.loops]).mean(axis=0)
        planes = [
            (other, loop)
            for other in self.stacks
            if not (other.kind or other.derived or other.other_exam(stack) or names_tagging(other.description))
            for loop in other.loops
            if len(loop) >= _LEAST_VIEW_FRAMES and abs(loop[0].grid.normal @ grid.normal) < _MOST_VIEW_COSINE
            if other.one_beat is not False or len(other.loops) > 1
        ]
        away_mm = [abs((middle_mm - loop[0].grid.origin_mm) @ loop[0].grid.normal) for _, loop in planes]
        return [planes[place] for place in sorted(np.argsort(away_mm)[:MAX_PLANES])]

    def _named(self, series: str) -> list[DicomStack]:
        wanted = re.sub(r"^(\d+)\.0$", r"\1", str(series).strip().lower())  # Table tools write 7 as 7.0.
        if match := re.fullmatch(r"stack ?(\d+)", wanted):
            stacks = [stack for place, stack in enumerate(self.stacks, 1) if place == int(match[1])]
        elif re.fullmatch(r"\d+(-\d+)?([, ]+\d+(-\d+)?)*", wanted):
            ranges = [(int(low), int(high or low)) for low, high in re.findall(r"(\d+)(?:-(\d+))?", wanted)]
            numbers = {image: image.header.number("SeriesNumber") for image in self.images}
            images = [i for i, n in numbers.items() if n is not None and any(low <= n <= high for low, high in ranges)]
            stacks = find_stacks(images, join=len({numbers[image] for image in images}) > 1)
        else:
            exact = [
                i for i in self.images if wanted in (i.header.description.lower(), i.header.text("SeriesInstanceUID"))
            ]
            stacks = find_stacks(exact or [i for i in self.images if wanted in i.header.description.lower()])
        if not stacks:
            raise LVTrackError(f"No series matches `{series}`. `lvtrack inspect` lists what the input holds.")
        return stacks

    def _doubts(self, stack: DicomStack, named: bool) -> list[Flag]:
        flags = []
        if stack.objection:
            flags.append(Flag("not-short-axis-cine", f"By its headers, {stack.name} is {stack.objection}."))
        elif names_tagging(stack.description) or (not stack.one_beat and kind_by_name(stack.description)):
            message = f"By its description, {stack.name} may be {kind_by_name(stack.description)}."
            flags.append(Flag("not-short-axis-cine", message))
        # Files are counted and not named, since their paths often hold the patient's name.
        if self.faults:
            message = (
                f"{len(self.faults)} of the files are truncated, unreadable or too large, and may belong to the cine."
            )
            flags.append(Flag("unreadable-file", message))
        for other in [] if named else self.stacks:
            if other is not stack and (cause := _left_out(other, stack)):
                flags.append(Flag("series-left-out", f"Images of {other.name} are left out: {cause}."))
        return flags


def _cine(stack: DicomStack, loops: list[CineLoop], size: str = "", progress: Progress = silent) -> Cine:
    name = replace(stack, loops=loops).name.removeprefix("the ")
    try:
        with lenient():
            cine = cine_from_loops(loops, f"DICOM {name}{size}", None, progress)
    except OSError as error:
        raise LVTrackError(f"Cannot read {error.filename}: {error.strerror}.") from error
    if stack.images[0].header.text("PhotometricInterpretation") == "MONOCHROME1":
        np.subtract(cine.images.max(), cine.images, out=cine.images)
    return cine


def _refuse_oversize(images: list[DicomImage], files: Sequence[Path]) -> None:
    """Stop at the images read so far if they pass a limit, unless other series follow, of which one may be the cine."""
    try:
        for stack in find_stacks(images):
            check_size(stack.frames, stack.slices, *stack.matrix, at_least=True)
    except LVTrackError:
        sample = []
        for path in files[:: len(files) // _SAMPLED_FILES]:
            with suppress(LVTrackError, OSError):
                sample += read_images(path)
        layouts = group_layouts(image.plane for image in sample if image.plane)
        if len(layouts) == len({protocol_of(image.header) for image in sample}) == 1:
            raise


def _patient(image: DicomImage) -> tuple[str, str]:
    return image.header.text("PatientID"), image.header.text("PatientName").strip("^ ").upper()


def _likeliest(stacks: list[DicomStack]) -> list[DicomStack]:
    """Narrow the choice by timing and geometry, and only then by words. Nothing chooses between two exams."""

    def keep_best(*scores: Callable[[DicomStack], object]) -> None:
        for score in scores:
            top = max(map(score, stacks))  # type: ignore[type-var]
            stacks[:] = [stack for stack in stacks if score(stack) == top]

    stacks = list(stacks)
    keep_best(lambda s: s.frames > 1, lambda s: s.one_beat is not False, lambda s: s.slices >= 3, _direction)
    if any(stack.other_exam(other) for stack in stacks for other in stacks):
        return stacks
    most = max(stack.slices for stack in stacks)
    keep_best(
        lambda s: s.slices >= 6 or 2 * s.slices > most,
        lambda s: bool(s.one_beat) and s.frames >= 8,
        lambda s: not names_tagging(s.description),
        lambda s: not s.derived,
        lambda s: not kind_by_name(s.description) and names_short_axis(s.description) is not False,
        lambda s: not other_body_part(s.images[0].header),
    )
    return stacks


def _direction(stack: DicomStack) -> int:
    """How well the slices' direction, or failing that their name, speaks for a short axis."""
    return 2 if stack.alignment > 0.7 else int(bool(names_short_axis(stack.description)))


def _left_out(other: DicomStack, stack: DicomStack) -> str:
    """Why images that seem to belong to `stack` are not in it, or nothing."""
    if not other.loops:
        related = other.series_numbers & stack.series_numbers or other.description == stack.description
        return f"they are {other.kind}" if related and other.kind.startswith("without") else ""
    grid = stack.loops[0][0].grid
    if other.kind or other.frames == 1 or abs(other.loops[0][0].grid.normal @ grid.normal) < 0.95:
        return ""
    own_mm, others_mm = (centres_mm([here[0][0] for here in s.positions]) @ grid.normal for s in (stack, other))
    spacing_mm = np.median(gaps_mm(stack.positions)) if stack.slices > 1 else grid.slice_spacing_mm
    nearest = np.abs(others_mm[:, None] - own_mm).min(axis=1) / spacing_mm
    alike = protocol_of(other.images[0].header) == protocol_of(stack.images[0].header)
    if alike and 4 * other.slices <= stack.slices and ((nearest > 0.2) & (nearest <= 0.6)).all():
        return "they lie between the stack's evenly spaced slices"
    same_kind = alike or (other.frames == stack.frames and not (other.derived or kind_by_name(other.description)))
    if same_kind and 2 * other.slices <= stack.slices and (nearest <= 0.2).all() and not other.other_exam(stack):
        return "they may repeat some of the stack's slices, but differ from them in direction or protocol"
    adjoins = ((nearest > 0.6) & (nearest < 2.5)).any()
    cause = (
        "come from another exam or frame of reference" if other.other_exam(stack) else "differ in direction or spacing"
    )
    return f"they adjoin the stack, but {cause}" if adjoins else ""
