"""Which of a segmentation's labels are which tissue, from their names or their places.

A segmentation's labels are coded from 1 up. Arrays of (codes,) have a first entry for the background.
"""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lvtrack.model.contours import CAVITY, MYOCARDIUM, RIGHT_CAVITY
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag

_OTHER, _MUSCLE, _UNKNOWN = 0, 4, 5
"""The roles that a code may have, beside the three tissues' labels."""
_BY_NAME = (  # The first that fits: "RV myocardium" is no wall of ours, and "LV myocardium" is no cavity.
    (r"\b(rv|ra\b|la\b|right|atri|aort|pulmon|pericard|fat\b|background|reference|remote)", _OTHER),
    (r"\bpap|trabec", _MUSCLE),
    (r"myo|wall|epi|\b(lvm|scar|infarct|lge|mvo|o?edema|fibro|sept)", MYOCARDIUM),
    (r"cavity|blood|pool|endo|lumen|\b(lv|lvc|lvbp|left ventricle)\b", CAVITY),
)
_RIGHT_CAVITY_NAME = r"^(?!.*(myo|wall|epi|insert|pap|trabec|rvot|outflow)).*\b(rv|right ventric)"

# Fractions of a label's rim.
_CAVITY_EXPOSED = 0.35  # This much of a cavity's may face no label: the base is open.
_ENCLOSED_EXPOSED = _CAVITY_EXPOSED / 2
_WALL_CONTACT = 0.2  # With the cavity.
_MUSCLE_CONTACT = 0.65  # With the cavity.
_SEPTUM_CONTACT = 0.1  # Of the right ventricle's, with the wall.


def tell_apart(
    volumes: Sequence[np.ndarray], names: Sequence[str], source: str, papillary: str, rv: bool = False
) -> tuple[np.ndarray, str, list[Flag]]:
    """What each code becomes, a sentence that says so, and doubts. Code n in `volumes` is called names[n - 1].

    rv: whether one may become RIGHT_CAVITY.
    """
    codes = _Codes(volumes, names)
    roles = np.where(codes.sizes > 0, codes.roles_by_name, _OTHER)
    if CAVITY not in roles:
        roles[_enclosed_cavity(codes, roles, source)] = CAVITY
    _check_cavity_is_inside(codes, roles, source)

    is_guessed = roles == _UNKNOWN
    has_named_wall = MYOCARDIUM in roles
    cavity_lining = codes.rims[np.argmax(codes.sizes * (roles == CAVITY))] * is_guessed
    roles[is_guessed] = _roles_by_place(codes, roles == CAVITY)[is_guessed]
    if not has_named_wall and cavity_lining.max() > _WALL_CONTACT:
        roles[cavity_lining.argmax()] = MYOCARDIUM
        is_guessed[cavity_lining.argmax()] = False
    roles[roles == _MUSCLE] = MYOCARDIUM if papillary == "mass" else CAVITY
    if rv and (right := _right_cavity(codes, roles)):
        roles[right] = RIGHT_CAVITY

    flags = []
    for role, what in ((CAVITY, "cavity"), (MYOCARDIUM, "myocardium")):
        if guessed := codes.listed(is_guessed & (roles == role)):
            message = f"In {source}, {guessed} lies within the ventricle, and was counted as {what}."
            flags.append(Flag("extra-label", message))
    return roles.astype(np.uint8), _note(codes, roles, source), flags


class _Codes:
    """What a segmentation shows of each of its codes."""

    def __init__(self, volumes: Sequence[np.ndarray], names: Sequence[str]) -> None:
        self.names = ["", *names]
        self.roles_by_name = np.array([_OTHER, *map(_role_by_name, names)])
        counts = [np.bincount(volume.ravel(), minlength=len(self.names)) for volume in volumes]
        self.sizes = np.append(0, np.sum(counts, axis=0)[1:])
        # One frame stands for all that hold the same codes.
        by_codes_held: dict[bytes, np.ndarray] = {}
        for volume, own_counts in zip(volumes, counts, strict=True):
            by_codes_held.setdefault((own_counts > 0).tobytes(), volume)
        self.volumes = list(by_codes_held.values())

    def listed(self, chosen: np.ndarray) -> str:
        return " and ".join(self.names[code] for code in np.flatnonzero(chosen))

    @cached_property
    def rims(self) -> np.ndarray:
        """(codes, codes) the fraction of each code's rim, within the slices, that faces each other code."""
        codes = len(self.names)
        counts = np.zeros(codes * codes)
        with_several = [volume for volume in self.volumes if len(np.unique(volume)) > 2]  # Some may lack the wall.
        for volume in with_several or self.volumes:
            own = np.pad(volume, ((0, 0), (2, 2), (2, 2))).astype(np.intp)
            for axis, step in ((1, 1), (1, -1), (2, 1), (2, -1)):
                beside = np.roll(own, step, axis)
                beyond = np.roll(own, 2 * step, axis)
                facing = np.where(beside, beside, beyond)  # Segments that were drawn apart may leave a pixel between.
                counts += np.bincount((own * codes + facing)[own != facing], minlength=codes * codes)
        rims = counts.reshape(codes, codes)
        return rims / np.maximum(rims.sum(axis=1, keepdims=True), 1)

    @property
    def exposed(self) -> np.ndarray:
        """(codes,) the fraction of the rim that faces no label."""
        return self.rims[:, 0]

    def contact(self, chosen: np.ndarray) -> np.ndarray:
        """(codes,) the fraction of the rim that faces any of the chosen codes."""
        return self.rims[:, chosen].sum(axis=1)

    def is_solid(self, code: int) -> bool:
        """Whether it lies close about its own middle, as a disc does and a ring or an arc does not."""
        regions = [np.argwhere(image == code) for volume in self.volumes for image in volume if code in image]
        moment = sum(len(pixels) * pixels.var(axis=0).sum() for pixels in regions)
        moment_of_discs = sum(len(pixels) ** 2 for pixels in regions) / (2 * np.pi)
        return bool(moment < 2 * moment_of_discs)


def _enclosed_cavity(codes: _Codes, roles: np.ndarray, source: str) -> int:
    """The one large, solid label that others enclose. A scar within the wall is enclosed too, but is not solid."""
    is_unknown = roles == _UNKNOWN
    is_alone = is_unknown.sum() == 1 and MYOCARDIUM not in roles
    is_enclosed = is_unknown & ((codes.exposed < _CAVITY_EXPOSED) | is_alone)
    pools = [code for code in np.flatnonzero(is_enclosed).tolist() if codes.is_solid(code)]
    pools.sort(key=lambda code: -codes.sizes[code])
    if not pools or any(codes.sizes[code] > codes.sizes[pools[0]] / 2 for code in pools[1:]):
        raise LVTrackError(
            f"It is unclear which part of {source} is the left ventricle's cavity: it holds "
            f"{codes.listed(codes.sizes > 0)}, and no wall encloses just one of them. Keep the cavity and the "
            "myocardium alone, or name the segments 'LV cavity' and 'LV myocardium'."
        )
    return pools[0]


def _check_cavity_is_inside(codes: _Codes, roles: np.ndarray, source: str) -> None:
    cavity = roles == CAVITY
    wall = roles == MYOCARDIUM
    if wall.any() and codes.exposed[cavity].min() > codes.exposed[wall].max() + _ENCLOSED_EXPOSED:
        raise LVTrackError(
            f"In {source}, {codes.listed(cavity)} lies outside {codes.listed(wall)}. "
            "Name the inner one cavity and the outer one myocardium."
        )


def _roles_by_place(codes: _Codes, cavity: np.ndarray) -> np.ndarray:
    """(codes,) what each would be by how it lies to the cavity's codes."""
    contact = codes.contact(cavity)
    is_enclosed = codes.exposed < _ENCLOSED_EXPOSED
    is_muscle = is_enclosed & (contact > _MUSCLE_CONTACT)
    is_wall = is_enclosed | (contact > _WALL_CONTACT)
    return np.select([is_muscle, is_wall], [_MUSCLE, MYOCARDIUM], _OTHER)


def _right_cavity(codes: _Codes, roles: np.ndarray) -> int:
    """Its code, or 0. Unless one is so named, it is the largest beside the wall."""
    sizes = codes.sizes * (roles == _OTHER)
    candidates = np.array([bool(re.search(_RIGHT_CAVITY_NAME, _words(name))) for name in codes.names])
    if not (sizes * candidates).any():
        candidates = (codes.roles_by_name == _UNKNOWN) & (codes.contact(roles == MYOCARDIUM) > _SEPTUM_CONTACT)
    return int(np.argmax(sizes * candidates))


def _note(codes: _Codes, roles: np.ndarray, source: str) -> str:
    words = {CAVITY: "cavity", MYOCARDIUM: "myocardium", RIGHT_CAVITY: "right ventricle", _OTHER: "neither"}
    parts = []
    for role, what in words.items():
        if listed := codes.listed((roles == role) & (codes.sizes > 0)):
            parts.append(f"{listed} as {what}")
    return f"{source[0].upper()}{source[1:]} gave {'; '.join(parts)}."


def _words(name: str) -> str:
    """In lower case, and parted by spaces alone."""
    parted_at_capitals = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\W_]+", " ", parted_at_capitals).lower()


def _role_by_name(name: str) -> int:
    return next((role for pattern, role in _BY_NAME if re.search(pattern, _words(name))), _UNKNOWN)
