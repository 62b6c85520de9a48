"""Optional packages."""

import re
from importlib.util import find_spec

from lvtrack.model.errors import LVTrackError

_DICOM_NEEDS = {"pydicom": (3, 0), "highdicom": (0, 27)}
"""No highdicom works with both pydicom 2 and NumPy 2, which is what Slicer 5.10 bundles."""


def installed(package: str) -> bool:
    return find_spec(package) is not None


def require(package: str, purpose: str) -> None:
    if not installed(package):
        raise LVTrackError(f"{purpose} needs the package {package}. Install it with: pip install {package}")


def require_dicom_output() -> None:
    for package, least in _DICOM_NEEDS.items():
        version = _version(package)
        numbers = tuple(int(part) for part in re.findall(r"\d+", version))
        if numbers < least:
            needs = (f'"{name}>={major}.{minor}"' for name, (major, minor) in _DICOM_NEEDS.items())
            raise LVTrackError(
                f"DICOM output cannot be made while {package} is {version or 'missing'}. "
                f"Use Slicer 5.12 or later, or run: pip install {' '.join(needs)}"
            )


def _version(package: str) -> str:
    """From the package's records, since an unsuitable one may fail on import. Empty if it is missing."""
    from importlib.metadata import distributions

    if not installed(package):
        return ""
    return next((each.version for each in distributions(name=package)), "")
