"""What a person should know of the beat, of odd images, and of the images that leave EF uncertain."""

import numpy as np

from lvtrack.model.flags import Flag
from lvtrack.observation.lines import LineReadings
from lvtrack.tracking.left_ventricle import constants
from lvtrack.tracking.left_ventricle.beat import Beat
from lvtrack.tracking.left_ventricle.borders import Borders
from lvtrack.tracking.left_ventricle.scan_faults import ScanFaults
from lvtrack.tracking.left_ventricle.state import ED, Posterior
from lvtrack.tracking.left_ventricle.uncertainty import Uncertainty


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


def image_flags(
    readings: LineReadings,
    beat: Beat,
    faults: ScanFaults,
    posterior: Posterior,
    borders: Borders,
    phases: tuple[int, int],
) -> list[Flag]:
    """For images that were kept as they are, though something is odd. `phases` are the frames of ED and ES."""
    counts = borders.counts[list(phases)]
    flags = []
    hidden = readings.hidden[list(phases)].mean(axis=-1) * counts
    for index in np.flatnonzero(hidden.mean(axis=0) > constants.HIDDEN_WALL).tolist():
        frame = phases[hidden[:, index].argmax()]
        message = f"Slice {index} on frame {frame} has a dark band or void across its wall. Check the borders."
        flags.append(Flag("artefact", message, frame, index))
    jumps_mm = _jumps_mm(borders.centre_mm[phases[ED]], counts[ED])
    for index in np.flatnonzero(jumps_mm > constants.MOST_JUMP_MM).tolist():
        message = f"Slice {index} is far out of line with the slice before. Check both."
        flags.append(Flag("misaligned-slice", message, None, index))
    is_read_as_it_is = np.all(borders.read_from == np.arange(beat.cycle.frames)[:, None], axis=0)
    has_cavity_throughout = readings.ringed.min(axis=0) > 0.5
    out_of_step = beat.misfit_mm(readings.sizes_mm[..., 0]) > constants.OUT_OF_STEP_MM
    out_of_step &= is_read_as_it_is & has_cavity_throughout
    unusual = np.flatnonzero((posterior.atypical | faults.doubtful | out_of_step) & counts.any(axis=0)).tolist()
    if unusual:
        which = f"Slice {unusual[0]} is" if len(unusual) == 1 else f"Slices {', '.join(map(str, unusual))} are"
        message = (
            f"{which} unlike the rest of the ventricle in size or motion. Nothing proves the scan at fault, so the "
            "images count as they are. Check whether it is disease."
        )
        flags.append(Flag("unusual-slice", message, None, unusual[0]))
    return flags


def review_flags(uncertainty: Uncertainty) -> list[Flag]:
    """If the images leave EF uncertain, those that have most influence on it."""
    if (uncertainty.image_score or 0) <= constants.REVIEW_ABOVE:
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
