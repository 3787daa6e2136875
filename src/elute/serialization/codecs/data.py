"""Codecs of column roles and the stored training table."""

from elute.core.codec import ComponentCodec
from elute.data.schema import DerivedFeature, PhysicalQuantity, Roles, Target
from elute.data.spectra import SpectralPreprocessing
from elute.models.stored_dataset import StoredColumn, StoredDataset

CODECS = (
    ComponentCodec(
        component_type=Target,
        type_name="target",
        attribute_by_key={
            "name": "name",
            "is_curve": "is_curve",
            "lower_bound": "lower_bound",
            "upper_bound": "upper_bound",
            "quantity": "quantity",
            "unit": "unit",
        },
    ),
    ComponentCodec(
        component_type=PhysicalQuantity,
        type_name="physical_quantity",
        attribute_by_key={"kind": "kind", "column": "column", "factor": "factor", "exponent": "exponent"},
    ),
    ComponentCodec(
        component_type=DerivedFeature,
        type_name="derived_feature",
        attribute_by_key={"source_column": "source_column", "kind": "kind"},
    ),
    ComponentCodec(
        component_type=SpectralPreprocessing,
        type_name="spectral_preprocessing",
        attribute_by_key={"axis": "axis", "steps": "steps", "ordinate": "ordinate"},
    ),
    ComponentCodec(
        component_type=Roles,
        type_name="roles",
        attribute_by_key={
            "targets": "targets",
            "time_column": "time_column",
            "id_column": "id_column",
            "group_column": "group_column",
            "numeric_features": "numeric_features",
            "categorical_features": "categorical_features",
            "condition_features": "condition_features",
            "measured_features": "measured_features",
            "ignored": "ignored",
            "spectral_preprocessing": "spectral_preprocessing",
            "quantities": "quantities",
            "derived_features": "derived_features",
            "time_unit": "time_unit",
        },
    ),
    ComponentCodec(
        component_type=StoredColumn,
        type_name="stored_column",
        attribute_by_key={"name": "name", "values": "values", "categories": "categories"},
    ),
    ComponentCodec(
        component_type=StoredDataset,
        type_name="stored_dataset",
        attribute_by_key={
            "columns": "columns",
            "row_codes": "row_codes",
            "spectra": "spectra",
            "spectrum_labels": "spectrum_labels",
        },
    ),
)
