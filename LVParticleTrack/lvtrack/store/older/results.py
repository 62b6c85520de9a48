"""A result of format 1 or 2, as today's values."""

from typing import Any

from lvtrack.model.result import Result
from lvtrack.store.codecs import Archive
from lvtrack.store.older import format1, format2


def migrated(document: dict[str, Any], archive: Archive, saved: dict[str, Any]) -> Result:
    """`saved` is as for `decode_result`."""
    if document["format_version"] == 1:
        return format1.migrated(document, archive, saved)
    return format2.migrated(document, archive)
