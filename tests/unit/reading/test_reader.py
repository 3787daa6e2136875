"""Isolation of the dataset that `elute.read` returns."""

import elute
from tests.support.reading_inputs import TABLET_TABLE


def test_dataset_is_unaffected_by_changes_to_source_or_returned_table():
    source = TABLET_TABLE.copy()
    dataset = elute.read(source)
    expected_fingerprint = dataset.fingerprint
    returned_table = dataset.table

    source.loc[0, "Release (%)"] = 99
    returned_table.loc[0, "Release (%)"] = 99

    assert dataset.fingerprint == expected_fingerprint
