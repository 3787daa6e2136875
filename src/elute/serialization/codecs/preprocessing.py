"""Codecs of features and their fitted transformers."""

from elute.core.codec import ComponentCodec
from elute.preprocessing.encoder import Encoder
from elute.preprocessing.features import Features
from elute.preprocessing.imputer import Imputer
from elute.preprocessing.projection import SpectralProjection

CODECS = (
    ComponentCodec(
        component_type=Features,
        type_name="features",
        attribute_by_key={
            "numeric": "numeric",
            "categorical": "categorical",
            "is_condition": "is_condition",
            "spectra": "spectra",
            "spectrum_index": "spectrum_index",
            "quantity_table": "quantity_table",
        },
    ),
    ComponentCodec(
        component_type=Imputer,
        type_name="imputer",
        attribute_by_key={"means": "means", "standard_deviations": "standard_deviations", "donor_rows": "donor_rows"},
    ),
    ComponentCodec(
        component_type=SpectralProjection,
        type_name="spectral_projection",
        attribute_by_key={"steps": "steps", "mean_spectrum": "mean_spectrum", "loadings": "loadings"},
    ),
    ComponentCodec(
        component_type=Encoder,
        type_name="encoder",
        attribute_by_key={
            "numeric_columns": "numeric_columns",
            "medians": "medians",
            "asinh_scale": "asinh_scale",
            "imputer": "imputer",
            "indicator_columns": "indicator_columns",
            "indicator_categories": "indicator_categories",
            "center": "center",
            "scale": "scale",
            "clip_limit": "clip_limit",
            "projection": "projection",
        },
    ),
)
