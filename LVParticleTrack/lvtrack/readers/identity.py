"""Who a DICOM study says that its patient is, so that no name, table or page repeats it."""

import re
import unicodedata
from dataclasses import dataclass, field

from lvtrack.readers.spreadsheet import plain

IDENTITY_TAGS = ("PatientName", "PatientID", "PatientBirthDate")
_PLACEHOLDERS = re.compile(r"anon.*|unknown|none|no|name|removed|patient|subject|volunteer|study|dr|mrs?|ms|jr|sr")
_LEAST_LETTERS = 2
_LEAST_TO_SEEK_WITHIN_WORDS = 4
"""A shorter name or number turns up inside other words by chance."""


@dataclass(frozen=True)
class Patient:
    """name_words: of the patient's name. numbers: the ID, and the date of birth in each order. All are `plain`."""

    name_words: frozenset[str] = field(default=frozenset(), repr=False)
    numbers: frozenset[str] = field(default=frozenset(), repr=False)

    @classmethod
    def of(cls, name: str, patient_id: str, birth_date: str) -> "Patient":
        """From a header's `IDENTITY_TAGS`. It is empty where one code of letters and digits is both name and ID."""
        number = plain(patient_id)
        is_code = plain(name) == number and not number.isdecimal() and not number.isalpha()
        if is_code:
            return cls()
        words = {word for word in _words(name) if len(word) >= _LEAST_LETTERS and not _PLACEHOLDERS.fullmatch(word)}
        numbers = {number.lstrip("0"), *re.findall(r"[1-9]\d{5,}", number), *_dates(birth_date)}
        numbers = {each for each in numbers if len(each) >= _LEAST_TO_SEEK_WITHIN_WORDS}
        return cls(frozenset(words), frozenset(each for each in numbers if not _PLACEHOLDERS.fullmatch(each)))

    def shows_in(self, text: str) -> bool:
        """Whether the text holds a part of the name, the ID or the date of birth, however it is spaced or cased."""
        words = _words(text)
        if self.name_words & set(words):
            return True
        long_names = (name for name in self.name_words if len(name) >= _LEAST_TO_SEEK_WITHIN_WORDS)
        if any(name in word for name in long_names for word in words):
            return True
        return any(number in plain(text) for number in self.numbers)


def _words(text: str) -> list[str]:
    """Its runs of letters, in lower case and without accents. Folders spell Müller as Muller or as Mueller."""
    parted_at_capitals = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    decomposed = unicodedata.normalize("NFKD", parted_at_capitals.casefold())
    unaccented = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[aou])e", "", unaccented))


def _dates(dicom_date: str) -> list[str]:
    """Its digits in each order that people write. Anonymisers give 1 January."""
    year, month, day = dicom_date[:4], dicom_date[4:6], dicom_date[6:]
    if len(day) != 2 or month == day == "01":
        return []
    return [year + month + day, day + month + year, month + day + year]
