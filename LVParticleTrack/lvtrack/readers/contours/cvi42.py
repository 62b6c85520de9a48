"""A cvi42 workspace that was exported as XML. It names each image by its UID."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.segments import Contour
from lvtrack.readers.contours.drawing import Drawing, Segments
from lvtrack.readers.contours.sources import pixels_to_lps, plane_grid, source_images

_KEY = "{http://www.circlecvi.com/cvi42/Workspace/Hash/}key"
_BORDER = re.compile(r"[sl]a(?!.*(Ref|Roi|Points))")  # Short or long axis, and no mark or free region.


def read(path: Path, cines: Sequence[Cine]) -> Drawing:
    images = source_images(cines)
    segments = Segments()
    from_first_pixel: list[Contour] = []
    from_first_subpixel: list[Contour] = []
    unknown_uids = set()
    for uid, name, points, resolution in _borders(ElementTree.parse(path).getroot()):
        image = images.get((uid, 0))
        if image is None or "ImagePositionPatient" not in image.header:
            unknown_uids.add(uid)
            continue
        header = image.header
        grid = plane_grid(header.ImagePositionPatient, header.ImageOrientationPatient, header.PixelSpacing)
        segment = segments[name.replace("Open", "")]  # An open contour is closed by a chord.
        # It is not known whether 0 is the middle of the first pixel, or of its first sub-pixel.
        for reading, points_px in (
            (from_first_pixel, points / resolution),
            (from_first_subpixel, (points + 0.5) / resolution - 0.5),
        ):
            reading.append(Contour(segment, (pixels_to_lps(points_px, grid),), image.frame, image.frames))
    if unknown_uids and not from_first_pixel:
        raise LVTrackError(
            "It draws on none of this study's images. cvi42 names them by their UIDs, so give the DICOM files that it "
            "was drawn on, with one image to a file and their UIDs unchanged."
        )
    return Drawing([from_first_pixel, from_first_subpixel], len(unknown_uids))


def _borders(root: Element) -> Iterator[tuple[str, str, np.ndarray, float]]:
    """Each one's image UID, name, points (points, 2) in sub-pixels, and sub-pixels to a pixel."""
    for states in root.iterfind(f".//*[@{_KEY}='ImageStates']"):
        for image in states:
            for contour in image.iterfind(f"*[@{_KEY}='Contours']/*"):
                name = contour.attrib[_KEY]
                listed = contour.findall(f"*[@{_KEY}='Points']/*")
                if _BORDER.match(name) and len(listed) > 2:
                    points = [[float(point.findtext(f"{{*}}{axis}", "")) for axis in "xy"] for point in listed]
                    resolution = float(contour.findtext(f"*[@{_KEY}='SubpixelResolution']", ""))
                    yield image.attrib[_KEY], name, np.array(points), resolution
