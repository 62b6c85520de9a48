"""Writing a cine, usually the phantom's, in the forms that scanners and people save."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from lvtrack.model.cine import Cine
from lvtrack.model.grid import Grid
from lvtrack.readers.itk_names import itk_name

_STUDY_UID = "2.25.1001"


def quantised(cine: Cine) -> Cine:
    """The cine with whole values up to 1000, which every format stores exactly."""
    return replace(cine, images=np.rint(cine.images * (1000 / cine.images.max())).clip(0))


def dicom_images(cine: Cine, **tags: Any) -> list[list[Dataset]]:
    """`[slice][frame]` classic MR images of one series, with values rounded to 16 bits. `tags` override by keyword."""
    grid = cine.grid
    times_ms = np.arange(cine.frames) * 900 / cine.frames if cine.times_ms is None else cine.times_ms
    shared = {
        "SOPClassUID": uid.MRImageStorage,
        "SpecificCharacterSet": "ISO_IR 192",
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "Modality": "MR",
        "PatientName": "Phantom^Heart",
        "PatientID": "PHANTOM",
        "PatientBirthDate": "19700101",
        "PatientSex": "O",
        "StudyInstanceUID": _STUDY_UID,
        "StudyID": "1",
        "StudyDate": "20200101",
        "StudyTime": "100000",
        "AccessionNumber": "",
        "ReferringPhysicianName": "",
        "FrameOfReferenceUID": _STUDY_UID + ".1",
        "SeriesInstanceUID": uid.generate_uid(),
        "SeriesNumber": 5,
        "SeriesDescription": "cine",
        "ScanningSequence": "GR",
        "NominalInterval": round(times_ms[-1] + times_ms[1] - 2 * times_ms[0]) if cine.frames > 1 else 900,
        "ImageOrientationPatient": _decimals((grid.steps_mm[:, :2] / grid.pixel_mm).T.ravel()),
        "PixelSpacing": _decimals(grid.pixel_mm[::-1]),
        "SliceThickness": round(0.8 * grid.slice_spacing_mm, 2),
        "Rows": grid.shape[1],
        "Columns": grid.shape[2],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 0,
    }

    def image(index: int, frame: int) -> Dataset:
        dataset = _dataset(
            SOPInstanceUID=uid.generate_uid(),
            InstanceNumber=index * cine.frames + frame + 1,
            AcquisitionTime=f"{10 + index // 60}{index % 60:02}00",
            TriggerTime=round(float(times_ms[frame]), 3),
            ImagePositionPatient=_decimals(grid.to_lps([0, 0], index)),
        )
        dataset.update(_dataset(**shared | tags))
        dataset.add_new("PixelData", "OW", np.rint(cine.images[frame, index]).astype("<u2").tobytes())
        return dataset

    return [[image(index, frame) for frame in range(cine.frames)] for index in range(cine.slices)]


def enhanced(images: Sequence[Dataset]) -> Dataset:
    """Classic images as the frames of one enhanced multi-frame file."""
    moved = ["ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceThickness", "TriggerTime"]
    moved += ["NominalInterval", "RescaleSlope", "RescaleIntercept", "AcquisitionTime", "PixelData"]
    first = images[0]
    dataset = _dataset(**{element.keyword: element.value for element in first if element.keyword not in moved})
    dataset.SOPClassUID, dataset.NumberOfFrames = uid.EnhancedMRImageStorage, len(images)
    dataset.SharedFunctionalGroupsSequence = [
        _dataset(
            PlaneOrientationSequence=[_dataset(ImageOrientationPatient=first.ImageOrientationPatient)],
            PixelMeasuresSequence=[_dataset(PixelSpacing=first.PixelSpacing, SliceThickness=first.SliceThickness)],
        )
    ]
    dataset.PerFrameFunctionalGroupsSequence = [
        _dataset(
            PlanePositionSequence=[_dataset(ImagePositionPatient=image.ImagePositionPatient)],
            CardiacSynchronizationSequence=[
                _dataset(
                    NominalCardiacTriggerDelayTime=float(image.TriggerTime),
                    RRIntervalTimeNominal=float(image.NominalInterval),
                )
            ],
            PixelValueTransformationSequence=[
                _dataset(RescaleSlope=image.get("RescaleSlope", 1), RescaleIntercept=image.get("RescaleIntercept", 0))
            ],
        )
        for image in images
    ]
    dataset.add_new("PixelData", "OW", b"".join(image.PixelData for image in images))
    return dataset


def save_dataset(dataset: Dataset, path: Path, syntax: str = uid.ExplicitVRLittleEndian) -> Path:
    """Write one file. Its pixel data must already be encoded as `syntax` says."""
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.UID(syntax)
    path.parent.mkdir(parents=True, exist_ok=True)
    if pydicom.__version__ < "3":
        dataset.is_little_endian = syntax != uid.ExplicitVRBigEndian
        dataset.is_implicit_VR = syntax == uid.ImplicitVRLittleEndian
        pydicom.dcmwrite(path, dataset, write_like_original=False)
    else:
        pydicom.dcmwrite(path, dataset, enforce_file_format=True)
    return path


def save_dicom(images: Iterable[Dataset], folder: Path, syntax: str = uid.ExplicitVRLittleEndian) -> Path:
    for number, image in enumerate(images):
        save_dataset(image, folder / f"{number}.dcm", syntax)
    return folder


def write_dicom(cine: Cine, folder: Path, **tags: Any) -> Path:
    """The cine as one classic series. Pass it through `quantised` first unless its values are whole."""
    return save_dicom((image for loop in dicom_images(cine, **tags) for image in loop), folder)


def write_volume(cine: Cine, path: Path, frame: int | None = None, dtype: Any = np.float32) -> Path:
    """The whole cine, or one frame, as SimpleITK writes the format that the suffix names."""
    spacing_mm = np.linalg.norm(cine.grid.steps_mm, axis=0)
    rank = 4 if frame is None else 3
    direction = np.eye(rank)
    direction[:3, :3] = cine.grid.steps_mm / spacing_mm
    step_s = 1.0 if cine.times_ms is None or cine.frames == 1 else float(np.diff(cine.times_ms).mean()) / 1000
    image = sitk.GetImageFromArray((cine.images if frame is None else cine.images[frame]).astype(dtype), isVector=False)
    image.SetOrigin([*cine.grid.origin_mm, 0.0][:rank])
    image.SetSpacing([*spacing_mm, step_s][:rank])
    image.SetDirection(direction.ravel().tolist())
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(image, itk_name(path))
    return path


def one_slice(cine: Cine, index: int) -> Cine:
    grid = replace(cine.grid, shape=(1, *cine.grid.shape[1:]), origin_mm=cine.grid.to_lps([0, 0], index))
    return replace(cine, images=cine.images[:, index : index + 1], grid=grid, sources=None)


def flipped(cine: Cine, axis: int) -> Cine:
    """The same voxels at the same places, with the columns (0), rows (1) or slices (2) stored in reverse."""
    grid, steps_mm = cine.grid, cine.grid.steps_mm.copy()
    origin_mm = grid.origin_mm + (grid.shape[2 - axis] - 1) * steps_mm[:, axis]
    steps_mm[:, axis] *= -1
    images = np.ascontiguousarray(np.flip(cine.images, 3 - axis))
    return replace(cine, images=images, grid=Grid(grid.shape, origin_mm, steps_mm), sources=None)


def turned(cine: Cine) -> Cine:
    """The same voxels at the same places, stored a quarter turn round."""
    slices, rows, columns = cine.grid.shape
    grid = Grid((slices, columns, rows), cine.grid.origin_mm, cine.grid.steps_mm[:, [1, 0, 2]])
    return flipped(replace(cine, images=cine.images.swapaxes(2, 3), grid=grid), 0)


REWRITES: dict[str, Callable[[Cine], Cine]] = {
    "slices reversed": lambda cine: flipped(cine, 2),
    "turned 90 degrees": turned,
    "mirrored": lambda cine: flipped(cine, 1),
    "intensities x 0.013": lambda cine: replace(cine, images=cine.images * np.float32(0.013)),
}


def _dataset(**tags: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def _decimals(values: Iterable[float]) -> list[str]:
    return [f"{value:.6f}" for value in values]
