"""What a person should know of the beat, of the repairs, and of the images that leave EF uncertain."""

import numpy as np

from lvtrack.model.flags import Flag
from lvtrack.observation.lines import LineReadings
from lvtrack.tracking.left_ventricle import constants
from lvtrack.tracking.left_ventricle.beat import Beat
from lvtrack.tracking.left_ventricle.borders import Borders
from lvtrack.tracking.left_ventricle.scan_faults import ScanFaults
from lvtrack.tracking.left_ventricle.state import ED, Posterior
from lvtrack.tracking.left_ventricle.uncertainty import Uncertainty

_CARRIED = "Its borders come from the images around it"


def beat_flags(beat: Beat, es_frame: int) -> list[Flag]:
    frames = beat.cycle.frames
    if frames > 1 and beat.shortening < constants.LEAST_SHORTENING:
        return [Flag("no-contraction", "The cavity hardly changes. Check that it is the left ventricle.")]
    if beat.is_cut_short:
        message = "The frames cover only part of the beat and may miss ED or ES, so the ejection fraction may be low."
        return [Flag("partial-cycle", message, es_frame)]
    if 2 < frames < constants.LEAST_FRAMES:
        message = f"With only {frames} phases the true ES may fall between two, so the ejection fraction may be low."
        return [Flag("few-phases", message, es_frame)]
    return []


def slice_flags(
    readings: LineReadings, faults: ScanFaults, posterior: Posterior, borders: Borders, phases: tuple[int, int]
) -> list[Flag]:
    """At most one a slice, for what was repaired or read through. `phases` are the frames of ED and ES."""
    counts = borders.has_cavity & (borders.share > constants.LEAST_FLAGGED_SHARE)
    spoiled = (1 - posterior.trusted) * counts[list(phases)]
    usually_shown = np.median(readings.shown, axis=0) >= constants.LOST_IMAGE_CHANCE
    lost = (1 - readings.shown) * counts * usually_shown
    hidden = (readings.hidden.mean(axis=-1) * counts)[list(phases)]
    jumps_mm = _jumps_mm(borders.centre_mm[phases[ED]], counts[phases[ED]])
    inserted = posterior.surplus & faults.repeats

    def flag_of(index: int) -> Flag | None:
        def flag(code: str, what: str, frame: int | None = None) -> Flag:
            on_frame = "" if frame is None else f" on frame {frame}"
            return Flag(code, f"Slice {index}{on_frame} {what}.", frame, index)

        is_spoiled = spoiled[:, index].max() > 0.5
        if faults.repeats[index]:
            remedy = "It counts once" if inserted[index] else _CARRIED
            return flag("repeated-slice", f"repeats slice {index - 1}. {remedy}")
        if posterior.late[index]:
            return flag("late-slice", f"is out of step by {faults.lag[index]} frames. Its borders were re-timed")
        if faults.still[index] and is_spoiled:
            return flag("still-slice", "does not beat. Its motion comes from the slices around it")
        if is_spoiled or lost[:, index].max() > constants.LOST_IMAGE_CHANCE:
            frame = phases[spoiled[:, index].argmax()] if is_spoiled else int(lost[:, index].argmax())
            return flag("unreadable-image", f"does not fit the rest of the ventricle. {_CARRIED}", frame)
        if hidden[:, index].mean() > constants.HIDDEN_WALL:
            frame = phases[hidden[:, index].argmax()]
            return flag("artefact", "has a dark band or void across its wall. Check the borders", frame)
        if jumps_mm[index] > constants.MOST_JUMP_MM:
            return flag("misaligned-slice", "is far out of line with the slice before. Check both")
        return None

    flags = map(flag_of, np.flatnonzero(counts.any(axis=0) | inserted).tolist())
    return [flag for flag in flags if flag]


def review_flags(uncertainty: Uncertainty) -> list[Flag]:
    """If the review score is high, the images that have most influence on EF."""
    if (uncertainty.review_score or 0) <= constants.REVIEW_ABOVE:
        return []
    ed, es = uncertainty.phases
    sensitivity = np.zeros((len(uncertainty.cavity_ml), 1))
    sensitivity[es] += 1
    sensitivity[ed] += 1 - uncertainty.ef_percent / 100
    of_share = uncertainty.share_error_ml * sensitivity
    of_border = uncertainty.border_error_ml * sensitivity
    influence = np.maximum(of_share, of_border)

    flags = []
    for place in np.argsort(-influence, axis=None)[: constants.MOST_NAMED].tolist():
        frame, index = divmod(place, influence.shape[1])
        if influence[frame, index] <= constants.NAMED_INFLUENCE * influence.max():
            break
        image = f"Slice {index} on frame {frame}"
        if of_share[frame, index] >= of_border[frame, index]:
            message = f"{image} may or may not belong to the ventricle. Check it."
            flags.append(Flag("doubtful-end", message, frame, index))
        else:
            flags.append(Flag("doubtful-border", f"{image} has an unclear border. Check it.", frame, index))
    return flags


def _jumps_mm(centre_mm: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(slices,) from the centre of the slice before, where both count."""
    jumps_mm = np.linalg.norm(np.diff(centre_mm, axis=0), axis=-1)
    return np.append(0, jumps_mm * (counts[1:] & counts[:-1]))
