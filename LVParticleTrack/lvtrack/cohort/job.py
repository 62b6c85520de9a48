"""One study from its files to its result folder: what `lvtrack run` does once and `lvtrack batch` many times."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lvtrack import __version__, observation, pipeline
from lvtrack.cohort.saving import save_run
from lvtrack.export.files import check_dicom
from lvtrack.export.report.summary import Metrics
from lvtrack.export.results import check_writable, write_result
from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.provenance import Origin
from lvtrack.model.segments import Labels, joined
from lvtrack.model.settings import Settings
from lvtrack.readers.point_list import to_edits, to_landmarks
from lvtrack.readers.points import read_points
from lvtrack.readers.view_labels import view_labels, view_of
from lvtrack.readers.views import read_input, read_views
from lvtrack.runtime.extras import require_dicom_output
from lvtrack.runtime.progress import Progress, portion, silent

_READ_FRACTION = 0.2
_TRACKED_FRACTION = 0.9


@dataclass(frozen=True)
class Job:
    """dicom, save_cine, stl: whether to write those files too. Only a batch's job has a `fingerprint`."""

    origin: Origin
    settings: Settings
    folder: Path
    dicom: bool = False
    fingerprint: str | None = None
    save_cine: bool = False
    stl: bool = False


def release() -> str:
    """What decides a job's numbers, besides the job."""
    return f"lvtrack {__version__} with model {observation.checksum()}"


def run_job(job: Job, progress: Progress = silent) -> Metrics:
    """Whatever can be refused without the images is refused before they are read."""
    origin = job.origin
    check_writable(job.folder, origin)
    if job.dicom:
        require_dicom_output()
    points = read_points(origin.points) if origin.points else []
    landmarks = to_landmarks(points)
    follow = read_points(origin.follow) if origin.follow else []
    if origin.follow and not follow:
        raise LVTrackError(f"{origin.follow} holds no placed point to follow. Place some on frame 0, and save it.")
    cine = read_input(origin.inputs, origin.series, portion(progress, 0, _READ_FRACTION))
    if job.dicom:
        check_dicom(cine)
    views = read_views(origin.long_axis)
    result = pipeline.analyse(
        cine,
        landmarks,
        job.settings,
        corrections=to_edits(points, cine.grid).corrections,
        labels=read_given(origin, cine, views),
        view_labels=view_labels(origin.labels),
        long_axis=views,
        follow=follow,
        progress=portion(progress, _READ_FRACTION, _TRACKED_FRACTION),
    )
    progress(_TRACKED_FRACTION, "Writing")
    if job.fingerprint is None:
        return save_run(result, job.folder, origin, job.dicom, job.save_cine, job.stl)
    return write_result(
        result, job.folder, origin, dicom=job.dicom, save_cine=job.save_cine, stl=job.stl, fingerprint=job.fingerprint
    )


def read_given(origin: Origin, cine: Cine, views: Sequence[Cine]) -> Labels | None:
    """The stack's labels in an origin's files. `first_labels` is a file of labels for frame 0."""
    files = [file for file in origin.labels if not view_of(file.path)]
    if not (files or origin.first_labels):
        return None
    from lvtrack.readers.label_files import labels_from_file
    from lvtrack.readers.labels import labels_from_volume

    parts = [labels_from_file(cine, *file, views) for file in files]
    if origin.first_labels:
        parts.append(labels_from_volume(cine, origin.first_labels, 0, first=True))
    return joined(parts)
