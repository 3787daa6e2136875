"""The example tables of the demo and the app."""

import pandas as pd
import pytest

from elute.datasets.examples import EXAMPLE_GENERATORS


@pytest.mark.parametrize("example_name", EXAMPLE_GENERATORS)
def test_example_tables_are_labeled_as_simulated(example_name):
    for filename, table in EXAMPLE_GENERATORS[example_name]().items():
        assert filename.startswith("simulated_")
        assert any(header.startswith("Simulated") for header in table.columns)


@pytest.mark.parametrize("example_name", EXAMPLE_GENERATORS)
def test_example_tables_are_reproducible(example_name):
    """The demo refuses to overwrite a table whose contents differ from those that it generates."""
    expected_tables = EXAMPLE_GENERATORS[example_name]()
    for filename, actual in EXAMPLE_GENERATORS[example_name]().items():
        pd.testing.assert_frame_equal(actual, expected_tables[filename], check_exact=True)
