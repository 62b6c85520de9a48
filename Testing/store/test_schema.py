"""The schema stands apart from the dataclasses, so these hold the two together."""

from dataclasses import fields
from typing import get_args

import pytest

from lvtrack.model.edits import Action
from lvtrack.store import schema
from lvtrack.store.codecs import Record

RECORDS = [each for each in (*vars(schema).values(), *schema.ACTIONS.values()) if isinstance(each, Record)]


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record.kind.__name__)
def test_every_field_is_stored_or_said_to_be_given(record):
    names = getattr(record.kind, "_fields", None) or [field.name for field in fields(record.kind)]
    assert sorted(names) == sorted([*(attribute for attribute, _ in record.entries.values()), *record.given])


def test_every_kind_of_edit_is_stored():
    assert {record.kind for record in schema.ACTIONS.values()} == set(get_args(Action))
