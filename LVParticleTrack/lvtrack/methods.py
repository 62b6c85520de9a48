"""The methods that find the left ventricle in the stack. Each is imported on use, so a run pays only for its own."""

from dataclasses import replace

from lvtrack import observation
from lvtrack.editing.applying import fiducial_pins
from lvtrack.editing.replaying import replayed
from lvtrack.model.cine import Cine
from lvtrack.model.delineation import Delineation
from lvtrack.model.edits import Edits, unpack
from lvtrack.model.flags import Flag
from lvtrack.model.lab_model import LabModel
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.left_ventricle import LeftVentricle
from lvtrack.model.settings import Settings
from lvtrack.runtime.progress import Progress


def find_left_ventricle(cine: Cine, edits: Edits, settings: Settings, progress: Progress) -> Delineation:
    """Of the edits, a method reads only the fiducials, the phases and the first labels."""
    if settings.method == "imanirad2006":
        from lvtrack.published import imanirad2006

        return imanirad2006.delineate(cine, edits.landmarks, settings, progress)
    if settings.method == "zhu2008":
        return _zhu(cine, edits, settings, progress)
    return _particle(cine, edits.landmarks, settings, progress)


def _particle(cine: Cine, landmarks: Landmarks, settings: Settings, progress: Progress) -> Delineation:
    from lvtrack.tracking import convention, left_ventricle

    found = replace(left_ventricle.segment(cine, landmarks, settings, progress), model=observation.checksum())
    if settings.model is None:
        return found
    found = convention.in_convention(found, cine, settings.model, landmarks)
    return replace(found, flags=(*found.flags, *_outdated(settings.model)))


def _outdated(model: LabModel) -> list[Flag]:
    """A model depends only on the networks whose borders it moves."""
    shipped = observation.checksums(*observation.NETWORKS)
    if model.networks and all(shipped.get(name) == checksum for name, checksum in model.networks):
        return []
    message = "The lab's model was adapted to older networks, and may now move the borders too far. Adapt it again."
    return [Flag("model-outdated", message)]


def _zhu(cine: Cine, edits: Edits, settings: Settings, progress: Progress) -> Delineation:
    from lvtrack.published import zhu2008

    def default_method(progress: Progress) -> Delineation:
        """With the fiducials `endo` and `epi` met."""
        found = _particle(cine, edits.landmarks, settings, progress)
        if not (pins := fiducial_pins(edits.landmarks, cine.grid)):
            return found
        lv = replayed(found.lv, pins, None, found).chamber()
        assert isinstance(lv, LeftVentricle)
        return found.with_lv(lv, found.flags)

    first_labels = unpack(edits.first_labels, cine.grid.shape) if edits.first_labels else None
    return zhu2008.delineate(cine, edits.landmarks, first_labels, default_method, progress)
