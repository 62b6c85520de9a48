"""A result's history: an entry for each save, which is added to and never rewritten."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from lvtrack.export.report.summary import json_values
from lvtrack.model.definitions import HEADLINES
from lvtrack.model.errors import LVTrackError
from lvtrack.model.provenance import HistoryEntry
from lvtrack.model.result import Result

History = tuple[HistoryEntry, ...]
_NUMBERS = ("ed_frame", "es_frame", *(measure.key for measure in HEADLINES))
_CLOCK_TOLERANCE = timedelta(days=1)


def edit_counts(result: Result) -> dict[str, int]:
    """How many edits of each kind the result holds. It is empty for an automatic result."""
    counts = dict(result.guides)
    landmarks = result.landmarks
    chosen_phases = [frame for frame in (landmarks.ed_frame, landmarks.es_frame) if frame is not None]
    if chosen_phases:
        counts["chosen phase"] = len(chosen_phases)
    if landmarks.rv_insertion is not None:
        counts["insertion point"] = 1
    return counts


def with_new_entry(history: History, result: Result) -> History:
    """The history after `result` is saved now."""
    now = datetime.now().astimezone()
    review = result.review
    if review and all(entry.signed != review.time for entry in history):
        _check_time_of_signing(review.time, now)
    return (*history, _entry(result, now.isoformat(timespec="seconds")))


def history_of_saved(result: Result) -> History:
    """The history of a result that was read from a folder. Releases up to 0.2.0 kept none, so it starts here."""
    if result.history:
        return result.history
    time = result.review.time if result.review else result.date
    return (_entry(result, time),)


def merged(held: Sequence[HistoryEntry], arriving: Sequence[HistoryEntry]) -> History:
    """A folder's entries as they stand, and then those of an arriving result that the folder lacks."""
    unmatched = list(held)  # Each matches once, since two saves within a second may leave equal entries.
    history = list(held)
    for entry in arriving:
        if entry in unmatched:
            unmatched.remove(entry)
        else:
            history.append(entry)
    return tuple(history)


def _entry(result: Result, time: str) -> HistoryEntry:
    review = result.review
    measures = result.measures.by_key
    return HistoryEntry(
        time=time,
        reader=review.reader if review else "",
        comment=review.comment if review else "",
        signed=review.time if review else "",
        edited=edit_counts(result),
        numbers={key: json_values(measures[key].value) for key in _NUMBERS if key in measures},
        version=result.version,
    )


def _check_time_of_signing(text: str, now: datetime) -> None:
    advice = "Leave the time out, and the clock gives it."
    try:
        signed = datetime.fromisoformat(text).astimezone()
    except (ValueError, OSError, OverflowError):
        raise LVTrackError(f"The review's time {text!r} is not an ISO 8601 date. {advice}") from None
    if signed > now + _CLOCK_TOLERANCE:
        raise LVTrackError(f"The review's time {text} lies in the future. {advice}")
