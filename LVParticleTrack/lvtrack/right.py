"""The right ventricle's part of the pipeline. It runs last, so nothing of the left ventricle can depend on it."""

from dataclasses import replace

from lvtrack import observation
from lvtrack.editing.applying import apply_edits, draft_of, is_settled
from lvtrack.editing.importing import imported_right
from lvtrack.editing.keeping import kept
from lvtrack.editing.unwalled import clear_of
from lvtrack.measures.right import measure_right, right_flags
from lvtrack.model.labels import Labels
from lvtrack.model.landmarks import RIGHT
from lvtrack.model.result import Result


def with_right(result: Result, labels: Labels | None, previous: Result | None) -> Result:
    """A result of the left ventricle, with the right one tracked if it is not yet, edited and measured."""
    cine, edits, tracked, settings = result.cine, result.edits, result.tracked, result.settings
    if tracked.rv is None:
        from lvtrack.tracking.right_ventricle.tracker import track_right

        tracked = tracked.with_rv(track_right(cine, tracked.lv, tracked.views, settings))
        tracked = replace(tracked, model=tracked.model or observation.checksum())
    found = tracked.chambers["rv"]
    if labels:
        edits = imported_right(edits, labels, found, first=True)
    if previous and previous.tracked.rv and previous.tracked.rv is not found and edits.landmarks.right:
        now = draft_of(tracked.right, edits.right, cine, "cavity")
        then = draft_of(previous.tracked.right, previous.edits.right, cine, "cavity")
        edits = edits.with_right(kept(edits.right, now, previous.edits.right, then).points)
    edited, lv = apply_edits(tracked.right, edits.right, cine), result.delineation.lv
    rv = edited.lv
    if rv is not found or lv is not tracked.lv:
        rv = clear_of(rv, lv, lv.differs_from(tracked.lv) | rv.differs_from(found))

    volumes, phases = result.volumes, [result.volumes.ed_frame, result.volumes.es_frame or 0]
    measures = measure_right(rv, volumes)
    doubts = [
        flag for flag in (*edited.flags, *right_flags(rv, lv, measures, volumes)) if not is_settled(flag, rv, phases)
    ]
    flags = [replace(flag, code=RIGHT + flag.code, message=f"Right ventricle: {flag.message}") for flag in doubts]
    return replace(
        result,
        edits=edits,
        tracked=tracked,
        delineation=replace(result.delineation.with_rv(rv), model=tracked.model),
        measures=result.measures | measures,
        flags=(*result.flags, *(flag for flag in edits.labels_flags if flag not in result.edits.labels_flags), *flags),
        automatic=result.automatic and result.automatic | measure_right(found, result.automatic),
    )
