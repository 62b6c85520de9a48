"""Ways to spoil a scan, for the benchmarks and the tests. Each takes a `Scan` and gives new images."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from lvtrack.model.cine import Cine
from lvtrack.model.result import Result


@dataclass(frozen=True, eq=False)
class Scan:
    """An intact scan. `cavity` is its (slices, rows, columns) mask on the ED frame, with slices from base to apex."""

    images: np.ndarray
    pixel_mm: float
    cavity: np.ndarray
    ed_frame: int
    es_frame: int
    rng: np.random.Generator

    @property
    def slices(self) -> np.ndarray:
        return np.flatnonzero(self.cavity.any(axis=(1, 2)))

    @property
    def middle(self) -> int:
        return int(self.slices[len(self.slices) // 2 - 1])

    @property
    def blood(self) -> float:
        return float(np.median(self.images[self.ed_frame][self.cavity]))

    @property
    def radius_mm(self) -> float:
        return float(np.sqrt(self.cavity[self.middle].sum() / np.pi) * self.pixel_mm)

    def offsets_mm(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's place from the cavity's centre, along and across a random direction."""
        centre = np.reshape(ndimage.center_of_mass(self.cavity[self.middle]), (2, 1, 1))
        (y_mm, x_mm), angle = (np.indices(self.cavity.shape[1:]) - centre) * self.pixel_mm, self.rng.uniform(0, 7)
        return x_mm * np.cos(angle) + y_mm * np.sin(angle), y_mm * np.cos(angle) - x_mm * np.sin(angle)

    def noise(self, share: float, like: np.ndarray) -> np.ndarray:
        return self.rng.normal(0, share * self.blood, like.shape)

    def with_slices(
        self, change: Callable[[np.ndarray], np.ndarray], count: int = 1, first: int | None = None
    ) -> np.ndarray:
        images, start = self.images.copy(), self.middle if first is None else first
        images[:, start : start + count] = change(images[:, start : start + count])
        return images


def spoiled(intact: Result, spoil: Callable[[Scan], np.ndarray], seed: int = 0) -> Cine:
    """The cine of a result, spoiled as a plain volume with no times."""
    cine, volumes, order = intact.cine, intact.volumes, intact.contours.axis.step
    cavity = (intact.labels(volumes.ed_frame) == 1) & (
        intact.delineation.lv.share[volumes.ed_frame, :, None, None] > 0.5
    )
    frames, rng = (volumes.ed_frame, volumes.es_frame), np.random.default_rng(seed)
    scan = Scan(cine.images[:, ::order], cine.grid.pixel_mm[0], cavity[::order], *frames, rng)
    images = np.ascontiguousarray(spoil(scan)[:, ::order], np.float32)
    return Cine(images, replace(cine.grid, shape=images.shape[1:]))


def is_intact(result: Result, intact: Result) -> bool:
    """Within 4 points of EF, 7% of EDV and 10% of mass."""
    now, before = result.volumes, intact.volumes
    changes = now.ef_percent - before.ef_percent, now.edv_ml / before.edv_ml - 1, now.mass_g / before.mass_g - 1
    return bool((np.abs(changes) <= (4, 0.07, 0.1)).all())


def late(scan: Scan, cycles: float = 1 / 3, count: int = 1, first: int | None = None) -> np.ndarray:
    return scan.with_slices(lambda part: np.roll(part, max(round(cycles * len(part)), 1), axis=0), count, first)


def still(scan: Scan, frame: int) -> np.ndarray:
    return scan.with_slices(lambda part: np.abs(part[frame] + scan.noise(0.02, part)))


def spot(scan: Scan, bloods: float) -> np.ndarray:
    along_mm, across_mm = scan.offsets_mm()
    return np.where(np.hypot(along_mm - scan.radius_mm - 27, across_mm) < 5, bloods * scan.blood, scan.images)


def band(scan: Scan, count: int | None) -> np.ndarray:
    kept = 1 - 0.9 * np.exp(-0.5 * np.square((scan.offsets_mm()[0] - 0.3 * scan.radius_mm) / 4))
    return scan.with_slices(lambda part: part * kept, count) if count else scan.images * kept


def void(scan: Scan) -> np.ndarray:
    along_mm, across_mm = scan.offsets_mm()
    away_mm = np.hypot(along_mm - scan.radius_mm - 8, across_mm)
    rim = 0.6 * scan.blood * np.exp(-np.square((away_mm - 27.5) / 2)) * (across_mm > 0)
    return scan.images * (1 - np.exp(-((away_mm / 25) ** 4))) + rim


def noise_image(scan: Scan) -> np.ndarray:
    images = scan.images.copy()
    images[scan.es_frame, scan.middle] = np.abs(scan.noise(0.4, images[0, 0]))
    return images


def padded(scan: Scan, before: int, after: int) -> np.ndarray:
    return np.pad(scan.images, ((0, 0), (before, after), (0, 0), (0, 0)))


REPAIRABLE: dict[str, Callable[[Scan], np.ndarray]] = {
    "A late slice": late,
    "Two late slices": lambda scan: late(scan, 1 / 4, 2),
    "A late basal slice": lambda scan: late(scan, 0.4, first=scan.slices[0]),
    "A slice still in diastole": lambda scan: still(scan, scan.ed_frame),
    "A slice still in systole": lambda scan: still(scan, scan.es_frame),
    "A slice stored twice": lambda scan: np.insert(scan.images, scan.middle, scan.images[:, scan.middle], axis=1),
    "A blank slice": lambda scan: scan.with_slices(lambda part: 0 * part),
    "A blank slice after the apex": lambda scan: padded(scan, 0, 1),
    "Blank slices at both ends": lambda scan: padded(scan, 2, 3),
    "Noise for one image at ES": noise_image,
    "A black spot": lambda scan: spot(scan, 0),
    "A white spot": lambda scan: spot(scan, 10),
    "A dark band on two slices": lambda scan: band(scan, 2),
    "A dark band on all slices": lambda scan: band(scan, None),
    "A void over the wall": void,
    "A slice shifted by 12 mm": lambda scan: scan.with_slices(
        lambda part: np.roll(part, round(12 / scan.pixel_mm), -1)
    ),
    "Two blurred slices": lambda scan: scan.with_slices(
        lambda part: ndimage.gaussian_filter(part, 3 / scan.pixel_mm, axes=(2,)), 2
    ),
    "Noise of a tenth of the blood": lambda scan: np.hypot(
        scan.images + scan.noise(0.1, scan.images), scan.noise(0.1, scan.images)
    ),
    "Strong coil shading": lambda scan: scan.images * np.exp(scan.offsets_mm()[0].clip(-80, 80) / 60),
    "Zeros beside the heart": lambda scan: scan.images * (scan.offsets_mm()[0] < scan.radius_mm + 20),
}
"""The intact numbers can be had from these."""

INCOMPLETE: dict[str, Callable[[Scan], np.ndarray]] = {
    "The basal slice missing": lambda scan: scan.images[:, scan.slices[0] + 1 :],
    "The apical third missing": lambda scan: scan.images[:, : scan.slices[2 * len(scan.slices) // 3]],
    "A middle slice missing": lambda scan: np.delete(scan.images, scan.middle, axis=1),
    "Five phases": lambda scan: scan.images[:: max(len(scan.images) // 5, 1)],
    "The first quarter of the beat": lambda scan: scan.images[: max(len(scan.images) // 4, 2)],
}
"""These lack part of the heart or of its beat, and can only be flagged. The last two need a whole cycle."""
