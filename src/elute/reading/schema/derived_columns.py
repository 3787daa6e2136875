"""Numeric features that are computed from text columns, such as SMILES strings and polymer names."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from elute.core.exceptions import DataError, EluteError
from elute.data.header_patterns import is_smiles_header, normalize_header
from elute.data.schema import DerivedFeature
from elute.reading.parsing.columns import ColumnParser
from elute.reading.parsing.molecules import (
    MOLECULAR_DESCRIPTORS,
    RDKIT_INSTALL_HINT,
    compute_molecular_descriptors,
    has_rdkit,
)
from elute.reading.parsing.polymers import count_polymers, encode_functionalization
from elute.reading.schema.inference_state import InferenceState

# A message quotes at most this many characters of a SMILES string.
MAX_QUOTED_LENGTH = 60
# The mechanistic models need the molar mass, so it is a feature even if it is constant.
_MOLAR_MASS_KIND = "MW"


class _TextEncoder(NamedTuple):
    """A function from text to a number, and the pattern of the normalized headers to which it applies."""

    header_pattern: str
    encode: Callable[[str], float]


# The keys are values of `DerivedFeature.kind`, and so part of the model file format.
_ENCODER_BY_KIND = {
    "polymers": _TextEncoder(header_pattern=r"polymers?(?: (?:type|name|used|composition))?", encode=count_polymers),
    "functionalised": _TextEncoder(
        header_pattern=r"(?:surface )?(?:modification|functionali[sz]ation)|(?:targeting )?ligand",
        encode=encode_functionalization,
    ),
}


def add_derived_features(state: InferenceState) -> tuple[DerivedFeature, ...]:
    """Add the derived features that vary to the frame and the candidates of `state`, and return them.

    A SMILES column is replaced by its molecular descriptors. Other source columns remain candidates.
    """
    possible_features = _find_derivable_features(state)
    values_by_name = compute_derived_columns(state.parser, state.frame, possible_features)
    features = []
    for feature in possible_features:
        min_distinct_count = 1 if feature.kind == _MOLAR_MASS_KIND else 2
        if values_by_name[feature.name].nunique() >= min_distinct_count and feature.name not in state.frame:
            features.append(feature)
    names = [feature.name for feature in features]
    state.frame = state.frame.assign(**{name: values_by_name[name] for name in names})
    state.candidates = sorted([*state.candidates, *names], key=str.casefold)
    state.protected_columns.update(names)
    return tuple(features)


def compute_derived_columns(
    parser: ColumnParser, frame: pd.DataFrame, features: Sequence[DerivedFeature]
) -> dict[str, pd.Series]:
    """Compute each of `features` from its source column in `frame`, and return the values by feature name."""
    values_by_name = {}
    for feature in features:
        texts = frame[feature.source_column]
        if feature.kind in _ENCODER_BY_KIND:
            values = texts.map(_ENCODER_BY_KIND[feature.kind].encode, na_action="ignore")
        else:
            values = _compute_molecular_column(parser, texts, feature)
        values_by_name[feature.name] = values.astype(float)
    return values_by_name


def _find_derivable_features(state: InferenceState) -> list[DerivedFeature]:
    """Return the features that the text candidates of `state` provide, and remove the SMILES columns among those."""
    features = []
    for name in filter(state.is_categorical, state.candidates):
        if is_smiles_header(name) and name not in state.protected_columns:
            if not has_rdkit():
                state.parser.add_note(f"Read '{name}' as categories, as descriptors need RDKit. {RDKIT_INSTALL_HINT}")
                continue
            features += [DerivedFeature(source_column=name, kind=kind) for kind in MOLECULAR_DESCRIPTORS]
            state.remove_candidates([name])
        features += [
            DerivedFeature(source_column=name, kind=kind)
            for kind, encoder in _ENCODER_BY_KIND.items()
            if re.fullmatch(encoder.header_pattern, normalize_header(name))
        ]
    return features


def _compute_molecular_column(parser: ColumnParser, smiles_column: pd.Series, feature: DerivedFeature) -> pd.Series:
    """Compute the molecular descriptor `feature` for each row of `smiles_column`."""
    if not has_rdkit():
        raise EluteError(
            f"The model describes '{feature.source_column}' with RDKit, which is missing. {RDKIT_INSTALL_HINT}"
        )
    value_by_smiles = {}
    for smiles in smiles_column.dropna().unique():
        quoted_smiles = smiles[:MAX_QUOTED_LENGTH]
        try:
            value_by_smiles[smiles] = compute_molecular_descriptors(smiles)[feature.kind]
        except ValueError as error:
            header = str(parser.table.find_header(feature.source_column))
            location = parser.table.format_cell_address(int(np.argmax(smiles_column == smiles)), header)
            raise DataError(
                f"{location} holds '{quoted_smiles}', which {error}. Correct it, or leave it empty.", location=location
            ) from error
        if "." in smiles:
            parser.add_note(
                f"Of '{quoted_smiles}', only the fragment with most atoms is described. Write the drug alone."
            )
    return smiles_column.map(value_by_smiles)
