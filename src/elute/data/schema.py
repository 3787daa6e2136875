"""The schema of a formulation table: the role, quantity and unit of each column.

A schema is inferred once, when the training table is read, and is saved with the model. Code that uses a model reads
the schema and does not classify headers, so that a change to a header pattern cannot affect a saved model.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

import pandas as pd

from elute.data.header_patterns import ColumnKind, classify_header, find_bracketed_unit
from elute.data.spectra import SPECTRUM_COLUMN, SpectralPreprocessing

# A generated column that is 1 where a batch gave no result, such as one that gelled.
FAILURE_COLUMN = "(failed)"
# The upper bounds of a target that is a part of a whole.
FRACTION_SCALE = 1.0
PERCENT_SCALE = 100.0


class TargetQuantity(StrEnum):
    """What a target measures. The values are part of the model file format."""

    RELEASE = "release"
    ENCAPSULATION_EFFICIENCY = "encapsulation_efficiency"
    LOADING = "loading"
    SIZE = "size"
    DISPERSITY = "dispersity"
    ZETA_POTENTIAL = "zeta_potential"
    OTHER = "other"


_QUANTITY_BY_COLUMN_KIND = {
    ColumnKind.RELEASE: TargetQuantity.RELEASE,
    ColumnKind.ENCAPSULATION: TargetQuantity.ENCAPSULATION_EFFICIENCY,
    ColumnKind.LOADING: TargetQuantity.LOADING,
    ColumnKind.SIZE: TargetQuantity.SIZE,
    ColumnKind.DISPERSITY: TargetQuantity.DISPERSITY,
    ColumnKind.CHARGE: TargetQuantity.ZETA_POTENTIAL,
}


def classify_target_header(header: str) -> TargetQuantity:
    """Return the quantity that `header` denotes. For an existing target, use `Target.quantity`."""
    return _QUANTITY_BY_COLUMN_KIND.get(classify_header(header), TargetQuantity.OTHER)


@dataclass(frozen=True, kw_only=True)
class Target:
    """A column to predict.

    Attributes
    ----------
    name
        Header of the column.
    is_curve
        Whether the target is a function of time, and not one value for each formulation.
    lower_bound, upper_bound
        Physical bounds in the unit of the column, or None if unbounded.
    quantity
        What the column measures.
    unit
        ``"%"`` or ``"fraction"`` if the target has an upper bound; otherwise the unit in its header, or None.
    """

    name: str
    is_curve: bool
    lower_bound: float | None
    upper_bound: float | None
    quantity: TargetQuantity = TargetQuantity.OTHER
    unit: str | None = None

    @classmethod
    def from_header(cls, name: str, *, is_curve: bool, lower_bound: float | None, upper_bound: float | None) -> Self:
        """Build a target whose quantity and unit are inferred from its header `name` and its `upper_bound`."""
        bounded_unit = "%" if upper_bound == PERCENT_SCALE else "fraction"
        return cls(
            name=name,
            is_curve=is_curve,
            lower_bound=lower_bound,
            upper_bound=upper_bound,
            quantity=classify_target_header(name),
            unit=find_bracketed_unit(name) if upper_bound is None else bounded_unit,
        )

    def to_dict(self) -> dict[str, object]:
        """Return the target as it appears in JSON output."""
        return {
            "name": self.name,
            "is_curve": self.is_curve,
            "lower_bound": self.lower_bound,
            "upper_bound": self.upper_bound,
        }


@dataclass(frozen=True, kw_only=True)
class PhysicalQuantity:
    """A numeric feature that is an input of a mechanistic model.

    Attributes
    ----------
    kind
        The quantity, such as ``"ratio"``, ``"size"`` or ``"zeta"``.
    column
        Header of the column that holds it.
    factor, exponent
        In the unit of the mechanistic model, the quantity is ``factor * value ** exponent``.
    """

    kind: str
    column: str
    factor: float = 1.0
    exponent: int = 1

    def to_dict(self) -> dict[str, object]:
        """Return the quantity as it appears in JSON output."""
        return {"kind": self.kind, "column": self.column, "factor": self.factor, "exponent": self.exponent}


@dataclass(frozen=True, kw_only=True)
class DerivedFeature:
    """A numeric feature that is computed from a text column.

    Attributes
    ----------
    source_column
        Header of the text column, such as one of SMILES strings.
    kind
        What is computed, such as ``"MW"``.
    """

    source_column: str
    kind: str

    @property
    def name(self) -> str:
        """Header of the computed column."""
        return f"{self.source_column}: {self.kind}"

    def to_dict(self) -> dict[str, object]:
        """Return the feature as it appears in JSON output."""
        return {"source_column": self.source_column, "kind": self.kind}


class ColumnDescription(NamedTuple):
    """One row of `Roles.to_frame`."""

    column: str
    role: str
    quantity: str = ""
    unit: str = ""


@dataclass(frozen=True, kw_only=True, repr=False)
class Roles:
    """The schema of a table: the role of each column, and what the targets measure. Columns are given by header.

    Attributes
    ----------
    targets
        The columns to predict.
    time_column, id_column, group_column
        The sampling time, the name of a formulation, and the group that validation keeps together; None if absent.
    numeric_features, categorical_features
        The inputs of a model, which the manual calls descriptors.
    condition_features
        The features that describe the test, such as the pH of the medium.
    measured_features
        The features that are measured after manufacture, such as particle size.
    ignored
        Columns that are not used.
    spectral_preprocessing
        The axis and preprocessing of the spectra, or None without spectra.
    quantities
        The numeric features that are inputs of mechanistic models.
    derived_features
        The numeric features that are computed from text columns.
    time_unit
        The unit of `time_column`, such as ``"h"``; None without that column, or if its header states no unit.
    """

    targets: tuple[Target, ...]
    time_column: str | None
    id_column: str | None
    group_column: str | None
    numeric_features: tuple[str, ...]
    categorical_features: tuple[str, ...]
    condition_features: tuple[str, ...]
    measured_features: tuple[str, ...]
    ignored: tuple[str, ...]
    spectral_preprocessing: SpectralPreprocessing | None = None
    quantities: tuple[PhysicalQuantity, ...] = ()
    derived_features: tuple[DerivedFeature, ...] = ()
    time_unit: str | None = None

    def __repr__(self) -> str:
        rows = [ColumnDescription._fields, *self._describe_columns()]
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n  ".join(["Roles", *lines])

    @property
    def features(self) -> tuple[str, ...]:
        """The numeric features, followed by the categorical features."""
        return self.numeric_features + self.categorical_features

    @property
    def formulation_features(self) -> tuple[str, ...]:
        """The features that the formulator sets: those that are neither test conditions nor measured."""
        return tuple(name for name in self.features if name not in self.condition_features + self.measured_features)

    @property
    def source_columns(self) -> tuple[str, ...]:
        """The distinct columns of the user's table from which the features come."""
        return tuple(dict.fromkeys(self.get_source_column(name) for name in self.features))

    @property
    def spectrum_columns(self) -> tuple[str, ...]:
        """The column that identifies each row's spectrum; empty without spectra."""
        return () if self.spectral_preprocessing is None else (SPECTRUM_COLUMN,)

    def get_source_column(self, feature_name: str) -> str:
        """Return the column from which `feature_name` is derived, or `feature_name` if it is not derived."""
        return next(
            (feature.source_column for feature in self.derived_features if feature.name == feature_name), feature_name
        )

    def get_quantity(self, kind: str) -> PhysicalQuantity | None:
        """Return the physical quantity of the given `kind`, or None if no column holds it."""
        return next((quantity for quantity in self.quantities if quantity.kind == kind), None)

    def to_frame(self) -> pd.DataFrame:
        """Return the schema as a table.

        Returns
        -------
        DataFrame
            One row for each role of each column, with the text columns ``column``, ``role``, ``quantity`` and
            ``unit``. An unknown quantity or unit is an empty string. A feature's unit is the one in its header.
        """
        return pd.DataFrame(self._describe_columns())

    def to_dict(self) -> dict[str, object]:
        """Return the roles as they appear in JSON output, without the spectra."""
        return {
            "targets": [target.to_dict() for target in self.targets],
            "time_column": self.time_column,
            "id_column": self.id_column,
            "group_column": self.group_column,
            "features": self.features,
            "numeric_features": self.numeric_features,
            "categorical_features": self.categorical_features,
            "condition_features": self.condition_features,
            "measured_features": self.measured_features,
            "derived_features": [feature.to_dict() for feature in self.derived_features],
            "quantities": [quantity.to_dict() for quantity in self.quantities],
            "ignored": self.ignored,
        }

    def _describe_columns(self) -> list[ColumnDescription]:
        """Return the rows of `to_frame`."""
        rows = [
            ColumnDescription(
                column=target.name,
                role="target (curve)" if target.is_curve else "target",
                quantity=target.quantity.value,
                unit=target.unit or "",
            )
            for target in self.targets
        ]
        if self.time_column is not None:
            rows.append(
                ColumnDescription(column=self.time_column, role="time", quantity="time", unit=self.time_unit or "")
            )
        if self.id_column is not None:
            rows.append(ColumnDescription(column=self.id_column, role="id"))
        if self.group_column is not None:
            rows.append(ColumnDescription(column=self.group_column, role="group"))
        rows += [self._describe_feature(name) for name in self.features]
        rows += [
            ColumnDescription(column=name, role="source of derived descriptors")
            for name in self.source_columns
            if name not in self.features
        ]
        rows += [ColumnDescription(column=name, role="spectrum") for name in self.spectrum_columns]
        rows += [ColumnDescription(column=name, role="ignored") for name in self.ignored]
        return rows

    def _describe_feature(self, name: str) -> ColumnDescription:
        if name in self.condition_features:
            role = "condition"
        elif name in self.measured_features:
            role = "measured"
        else:
            role = "descriptor"
        if name in self.categorical_features:
            return ColumnDescription(column=name, role=f"{role} (categorical)")
        kind = next((quantity.kind for quantity in self.quantities if quantity.column == name), "")
        return ColumnDescription(column=name, role=role, quantity=kind, unit=find_bracketed_unit(name) or "")
