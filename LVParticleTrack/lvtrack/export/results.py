"""The result folder: writing it, and opening it again for review. docs/output-formats.md describes each file."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from lvtrack import __version__
from lvtrack.export.labels import first_label_map, given_label_map, image_file, label_map
from lvtrack.export.mesh_files import mesh_files
from lvtrack.export.report.overlay import encode, overlay, thumbnail
from lvtrack.export.report.page import report_page
from lvtrack.export.report.summary import Metrics, summarise
from lvtrack.export.report.window import heart_window
from lvtrack.export.segments import segmentation_files
from lvtrack.export.tables import tables
from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.landmarks import from_landmarks
from lvtrack.model.provenance import Origin
from lvtrack.model.result import Result
from lvtrack.readers.points import encode_points
from lvtrack.readers.study import read_study
from lvtrack.runtime import workers
from lvtrack.runtime.extras import require_dicom_output
from lvtrack.runtime.progress import Progress, silent
from lvtrack.store import folder as folders
from lvtrack.store.origin import decode_origin, encode_origin, known_body
from lvtrack.store.stored import check_version, decode_result, encode_result

METRICS, LABELS, REPORT, OVERLAY = "metrics.json", "labels.nii.gz", "report.html", "overlay.png"
THUMBNAIL, POINTS, STORE, RUN = "thumbnail.jpg", "points-used.mrk.json", "result.npz", "run.json"
FIRST_LABELS, GIVEN_LABELS = "first-labels-used.nii.gz", "labels-used.nii.gz"
DICOM_NOTE, IMAGES = "dicom/removed.txt", "images.nii.gz"
_RUN_VERSION = 1
Files = dict[str, bytes]


@dataclass(frozen=True)
class Run:
    """What `run.json` says of a folder.

    reviewed: a person saved it from Slicer or signed it, so no automatic run may replace it.
    fingerprint: tells `batch` whether the input, settings, version or model have changed.
    revision: differs between any two results that the folder has held.
    """

    origin: Origin
    reviewed: bool
    fingerprint: str | None
    revision: str


class Superseded(LVTrackError):
    """The folder holds a result, `revision`, that the reviewer has not seen."""

    def __init__(self, folder: Path, revision: str) -> None:
        super().__init__(
            f"{folder} holds a result that was saved from another copy of this study. Open the folder again and "
            "correct that result, or export to another folder."
        )
        self.revision = revision


def write_result(
    result: Result,
    folder: Path,
    origin: Origin | None = None,
    *,
    dicom: bool | str = False,
    save_cine: bool = False,
    reviewed: bool = False,
    fingerprint: str | None = None,
    seen: dict[str, str] | None = None,
) -> Metrics:
    """Write the whole folder or none of it, in place of any earlier result there. Returns what `metrics.json` holds.

    dicom: whether to write DICOM objects, or a note to leave in their place. save_cine: whether to write the images.
    seen: by folder, the revision that the reviewer last opened or saved. A review replaces no other, and updates it.
    """
    seen, key = {} if seen is None else seen, str(folder.resolve())

    def check() -> None:
        held = _run(folder, folders.peek(folder, RUN, STORE, METRICS))
        if not reviewed:
            _check_not_reviewed(folder, held)
        elif held and held.revision != seen.get(key) and (held.reviewed or key in seen):
            raise Superseded(folder, held.revision)

    origin = origin or Origin()
    origin = replace(origin, body=known_body(origin.body, result.cine))
    metrics = summarise(result, origin.body, origin.norms)
    makers: list[Callable[[], Files]] = [
        lambda: {LABELS: label_map(result)},
        partial(picture_files, result, metrics, origin.name or result.cine.name or folder.resolve().name, reviewed),
        partial(tables, result, metrics),
        partial(mesh_files, result),
        partial(segmentation_files, result),
    ]
    if save_cine:
        makers.insert(0, lambda: {IMAGES: image_file(result.cine)})
    if isinstance(dicom, str):
        makers.append(lambda: {DICOM_NOTE: dicom.encode()})
    elif dicom:
        check_dicom(result.cine)
        from lvtrack.export.dicom_export import dicom_files

        makers.insert(0, partial(dicom_files, result, metrics))
    files = {name: content for made in workers.spread(lambda make: make(), makers) for name, content in made.items()}
    if points := result.points_used():
        files[POINTS] = encode_points(points)
    if result.edits.painted and len(points) == len(from_landmarks(result.landmarks)):  # Too many for a point list.
        files[GIVEN_LABELS] = given_label_map(result)
    if result.edits.first_labels:
        files[FIRST_LABELS] = first_label_map(result.cine, result.edits.first_labels)
    given = [(GIVEN_LABELS, file.path) for file in origin.labels] + [(IMAGES, path) for path in origin.inputs]
    for name, path in ((POINTS, origin.points), (FIRST_LABELS, origin.first_labels), *given):
        if path and path.resolve() == (folder / name).resolve():  # The last run's file is now an input, and stays.
            files.pop(name, None)
    signed = reviewed or result.review is not None
    run = {"format_version": _RUN_VERSION, "version": __version__, "reviewed": signed, "fingerprint": fingerprint}
    files[STORE] = encode_result(result)
    files[RUN] = json.dumps(run | encode_origin(origin, folder), indent=1).encode()
    files[METRICS] = json.dumps(metrics, indent=1, allow_nan=False).encode()
    folders.write_files(folder, files, origin.paths, check)
    seen[key] = _revision(files)
    return metrics


def check_writable(folder: Path, origin: Origin) -> None:
    """Raise now what `write_result` would raise after the tracking."""
    folders.check_free(folder, (METRICS, LABELS, REPORT, OVERLAY, THUMBNAIL, STORE, RUN), origin.paths)
    _check_not_reviewed(folder, read_run(folder))


def check_dicom(cine: Cine) -> None:
    """Raise unless DICOM objects can be made of this cine's result."""
    require_dicom_output()
    if cine.sources is None:
        raise LVTrackError("DICOM results must refer to DICOM images, and this input has none. Leave out --dicom.")
    first = Path(cine.sources[0][0][0])
    if not any(path.is_file() for path in (first, *first.parents)):  # It may lie in an archive.
        raise LVTrackError("DICOM results must refer to the DICOM files, which have moved. Load them again.")


def read_run(folder: Path) -> Run | None:
    """None where the folder holds no result. Raises where it holds a damaged one, which may have been a review."""
    return _run(folder, folders.read_files(folder, RUN, STORE, METRICS))


def open_result(
    folder: Path, cine: Cine | None = None, progress: Progress = silent, seen: dict[str, str] | None = None
) -> tuple[Result, Origin]:
    """A written result, on `cine` or else on its input read afresh. `seen` is as for `write_result`."""
    files = folders.read_files(folder, RUN, STORE, METRICS)
    run = _run(folder, files)
    if run is None:
        raise LVTrackError(f"{folder} is not a result folder. Choose one that holds {RUN} and {STORE}.")
    if seen is not None:
        seen[str(folder.resolve())] = run.revision
    if cine is None:
        lost = [str(path) for path in run.origin.inputs if not path.exists()]
        if lost or not run.origin.inputs:
            where = f"are no longer at {lost[0]}" if lost else "came from no file"
            raise LVTrackError(f"This result's images {where}. Load the cine yourself, then open the result on it.")
        cine = read_study(run.origin.inputs, run.origin.series, progress)
    saved = None
    with suppress(ValueError, KeyError):  # Only format 1 needs them, and it says so if they are lost.
        saved = json.loads(files[METRICS])
    return decode_result(files.get(STORE, b""), cine, saved), run.origin


def picture_files(result: Result, metrics: Metrics, name: str, reviewed: bool = False) -> Files:
    window = heart_window(result)
    picture = overlay(window)
    return {
        OVERLAY: encode(picture, "PNG"),
        THUMBNAIL: encode(thumbnail(window), "JPEG"),
        REPORT: report_page(window, metrics, picture, name, reviewed),
    }


def _run(folder: Path, files: Files) -> Run | None:
    try:
        fields = json.loads(files[RUN])
        check_version(fields["format_version"], _RUN_VERSION)
        return Run(decode_origin(fields, folder), fields["reviewed"], fields["fingerprint"], _revision(files))
    except (ValueError, KeyError, TypeError):
        if STORE not in files:  # Other programs write a run.json too.
            return None
        raise LVTrackError(
            f"The stored result is damaged: {folder / RUN} cannot be read. Restore it from a copy, or delete the "
            "result and track again."
        ) from None


def _revision(files: Files) -> str:
    return hashlib.sha256(files.get(STORE, b"") + files.get(METRICS, b"")).hexdigest()[:16]


def _check_not_reviewed(folder: Path, run: Run | None) -> None:
    if run and run.reviewed:
        raise LVTrackError(f"{folder} holds a result that was reviewed in Slicer. Delete it, or choose another folder.")
