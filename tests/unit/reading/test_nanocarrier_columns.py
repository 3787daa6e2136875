"""Columns that are specific to tables of nanocarriers: polymers, SMILES and physical quantities."""

import numpy as np
import pytest

import elute
from elute.datasets.nanocarriers import EE_COLUMN, SIZE_COLUMN, simulate_nanocarriers
from elute.reading.parsing.polymers import count_polymers


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("None", 0),
        ("PLGA", 1),
        ("PLGA 50/50", 1),
        ("PLGA-COOH", 1),
        ("poly-L-lysine", 1),
        ("Poly-D,L-lactide", 1),
        ("PLGA-PEG", 2),
        ("PEG2000-PLGA", 2),
        ("poly(lactic acid)-poly(ethylene glycol)", 2),
        ("PEG-b-PCL + chitosan", 3),
    ],
)
def test_polymers_are_counted_from_name(text, expected):
    assert count_polymers(text) == expected


@pytest.mark.parametrize(
    ("column", "value", "message_pattern"),
    [
        (EE_COLUMN, 104, "row 7 holds 104"),
        (SIZE_COLUMN, -90, "row 7 holds -90, but a size"),
        ("SMILES", "C1CC(", "row 7 holds 'C1CC"),
    ],
)
def test_read_names_cell_with_impossible_value(column, value, message_pattern):
    table = simulate_nanocarriers().assign(SMILES="CCO")
    table.loc[7, column] = value
    with pytest.raises(elute.EluteError, match=message_pattern):
        elute.read(table)


def test_read_converts_case_sensitive_smiles_to_descriptors():
    smiles = ["c1ccccc1", "C1CCCCC1", "CC(=O)Nc1ccc(O)cc1.Cl"]
    dataset = elute.read(simulate_nanocarriers(60).assign(SMILES=smiles * 20))
    np.testing.assert_allclose(dataset.table["SMILES: MW"][:3], [78.11, 84.16, 151.16], atol=0.01)
    assert "SMILES" in dataset.roles.source_columns
    assert "SMILES" not in dataset.roles.features
