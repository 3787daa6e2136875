"""The record of how a model was trained."""

from collections.abc import Mapping
from dataclasses import dataclass

from elute.models.config import ModelConfig


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """The data, settings and software from which a model was trained.

    Attributes
    ----------
    source
        Name of the training file or table.
    data_sha256
        SHA-256 digest of the training table, independent of its file format.
    is_simulated
        Whether the training data are simulated.
    model_name
        Value of the `model` option, such as ``"auto"`` or ``"xgboost+adaboost"``.
    seed
        Seed of the folds and the estimators.
    library_versions
        Version of Python and of each numerical library, by name.
    beats_baseline
        For each target, whether the model was more accurate than the baseline on held-out groups.
    config
        Estimators, tuning and weighting, from which the model can be fitted again.
    """

    source: str
    data_sha256: str
    is_simulated: bool
    model_name: str
    seed: int
    library_versions: Mapping[str, str]
    beats_baseline: Mapping[str, bool]
    config: ModelConfig
