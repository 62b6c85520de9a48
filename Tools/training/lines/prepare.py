"""Label the real images and pack them for training: `python -m training.lines.prepare FOLDER`.

Run it from Tools/, with LVTRACK_DATA set.
"""

import argparse
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from training import exams, packs
from training.lines import drawing, edges, from_cycles, from_masks
from training.lines.example import LINE_PIXEL_MM, LOCATOR_PIXEL_MM, WINDOW_PIXELS, Example, Source, as_arrays

_JPEG_QUALITY = 90
_LOCATOR_JPEG_QUALITY = 80
_ELSEWHERE_EXAMPLES = 500
_LOCATOR_TAKES_EVERY = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(exist_ok=True)
    data = Path(os.environ["LVTRACK_DATA"])
    cycles = [*from_cycles.sunnybrook_examples(data), *from_cycles.siemens_examples(data)]
    single_images = [*from_masks.adult_examples(data), *from_masks.child_examples(data)]
    examples = [edges.snapped(example) for example in cycles + single_images]
    rng = np.random.default_rng(0)
    examples += [*_elsewhere(examples, rng), *_right_hearts(data), *_long_axis_views(data)]
    packs.save(folder / "lines.npz", *as_arrays(examples, LINE_PIXEL_MM), _JPEG_QUALITY)
    located = [example for example in cycles[::_LOCATOR_TAKES_EVERY] + single_images if example.level < 1]
    located += [_redrawn(example, rng) for example in single_images * 2 if example.source == Source.EXPERT]
    packs.save(folder / "locator.npz", *as_arrays(located, LOCATOR_PIXEL_MM), _LOCATOR_JPEG_QUALITY)


def _redrawn(example: Example, rng: np.random.Generator) -> Example:
    """The whole image, with a drawn heart in place of its own."""
    image = example.image.copy()
    corner = np.rint(example.centre_mm / LINE_PIXEL_MM - WINDOW_PIXELS / 2).clip(0, len(image) - WINDOW_PIXELS)
    left, top = corner.astype(int)
    window = image[top : top + WINDOW_PIXELS, left : left + WINDOW_PIXELS]
    drawn = drawing.draw(window, rng)
    window[:] = drawn.image
    return replace(drawn, image=image, centre_mm=drawn.centre_mm + corner * LINE_PIXEL_MM)


def _elsewhere(examples: list[Example], rng: np.random.Generator) -> Iterator[Example]:
    """Places clear of the ventricle, in images that show one."""
    outlined = [example for example in examples if np.isfinite(example.epi_mm).all()]
    for index in rng.choice(len(outlined), _ELSEWHERE_EXAMPLES):
        example = outlined[index]
        angle = rng.uniform(0, 2 * np.pi)
        distance_mm = example.endo_mm.max() + rng.uniform(22, 80)
        centre_mm = example.centre_mm + distance_mm * np.array([np.cos(angle), np.sin(angle)])
        yield Example(Source.NO_VENTRICLE, example.image, example.pixel_mm, centre_mm)


def _right_hearts(data: Path) -> Iterator[Example]:
    """The right atrium and the outflow tract, which are as round as a left ventricle."""
    for stack in exams.stacks(data):
        for drawn in stack.drawings:
            for structure, outline in drawn.outlines:
                if structure in ("ra", "outflow"):
                    image = stack.images[drawn.frame, drawn.slice]
                    yield Example(Source.NO_VENTRICLE, image, exams.PIXEL_MM, outline.mean(axis=0) * exams.PIXEL_MM)


def _long_axis_views(data: Path) -> Iterator[Example]:
    """A ventricle cut along its length must not be taken for a ring."""
    for cine in exams.long_axis_cines(data):
        for drawn in cine.drawings:
            centre_mm = drawn.outlines["lv_endo"].mean(axis=0) * exams.PIXEL_MM
            yield Example(Source.NO_VENTRICLE, cine.images[drawn.frame, cine.slice], exams.PIXEL_MM, centre_mm)


if __name__ == "__main__":
    main()
