"""The result of the nanocarrier study."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from elute.core.result import Result, add_simulated_column, to_json_compatible
from elute.core.typing import FloatArray
from elute.data.dataset import Dataset
from elute.explanation.attribution import Attribution
from elute.mechanistic.binding import SIZE_INDEX, ZETA_INDEX
from elute.metrics.significance import compute_permutation_p_value
from elute.models.training.validation import SIGNIFICANCE_LEVEL
from elute.preprocessing.carrier_classes import FEATURE_DEFINITIONS, classify_carriers
from elute.preprocessing.features import Features
from elute.protocols.scoring import BASELINE_MODEL, compute_grouped_scores

SPLIT_TITLES = {"groups": "Held-out studies", "hold-out": "Final hold-out set", "extrapolation": "Extrapolation"}
# Names of models in the `estimators` module, which is not imported here because it loads scikit-learn.
MACHINE_LEARNING_MODELS = ("RF", "XGB", "SVR", "MLP", "kNN")
PHYSICS_MODEL = "physics"
WITHOUT_PHYSICS_MODEL = "without physics"
# The models from which the best is selected. The ablations and the reference models are excluded.
CANDIDATE_MODELS = (*MACHINE_LEARNING_MODELS, PHYSICS_MODEL)

# Heuristic: a categorical descriptor with more levels has too few rows per level for a table of means.
MAX_FACTOR_LEVELS = 12
# The labels of the codes that `classify_carriers` returns.
SIZE_CLASS_LABELS = ("<100 nm", "100–1000 nm", ">1000 nm")
CHARGE_CLASS_LABELS = ("negative", "neutral", "positive")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NanocarrierStudy(Result):
    """The result of ``elute.protocol("nanocarrier", ...)``.

    The derived tables are computed on first use. Errors are in the unit of their target.

    Attributes
    ----------
    scores : DataFrame
        For each ``target``, ``split`` and ``model``: the pooled metrics, and the mean and standard deviation of R²,
        RMSE and MAE over the folds (``r2_mean``, ``r2_sd`` and so on).
    winners : dict of str to str
        The best model for each target.
    attributions : mapping of str to Attribution
        The Shapley values of each target's best model.
    surfaces, ranges : DataFrame
        The response surface and the optimal ranges of each target's best model. Empty without numeric descriptors.
    parameters : DataFrame
        The estimated physical parameters.
    statistics, variability, class_means : DataFrame
        Descriptive statistics, the variance within and between studies, and each target's mean by class.
    predictions : DataFrame
        The ``measured`` and ``predicted`` value of each held-out ``row``, for each target, split, model and fold.
    settings : DataFrame
        The selected hyperparameters of each fit.
    extrapolation_condition : str
        The rows that the extrapolation test holds out, such as "'Ratio' above 0.5". Empty without that test.
    dataset : Dataset
        The input data.
    seed : int
        The seed of the folds, searches and estimators.
    notes : tuple of str
        Warnings about the data and the run.
    """

    dataset: Dataset
    predictions: pd.DataFrame
    settings: pd.DataFrame
    parameters: pd.DataFrame
    extrapolation_condition: str
    seed: int
    attributions: Mapping[str, Attribution] = field(default_factory=dict)
    surfaces: pd.DataFrame = field(default_factory=pd.DataFrame)
    ranges: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: tuple[str, ...] = ()

    @property
    def is_simulated(self) -> bool:
        """Whether the input data is simulated."""
        return self.dataset.is_simulated

    @property
    def targets(self) -> list[str]:
        """The names of the target columns."""
        return [target.name for target in self.dataset.roles.targets]

    @property
    def table(self) -> pd.DataFrame:
        """`scores`, labeled if the data is simulated."""
        return add_simulated_column(self.scores, self.is_simulated)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The pooled metrics, with the mean and standard deviation over the folds that the study reports."""
        key_columns = ["target", "split", "model"]
        fold_scores = compute_grouped_scores(self.predictions, [*key_columns, "fold"])
        fold_statistics = fold_scores.groupby(key_columns).agg(
            r2_mean=("r2", "mean"),
            r2_sd=("r2", "std"),
            rmse_mean=("rmse", "mean"),
            rmse_sd=("rmse", "std"),
            mae_mean=("mae", "mean"),
            mae_sd=("mae", "std"),
        )
        return compute_grouped_scores(self.predictions, key_columns).join(fold_statistics, on=key_columns)

    @cached_property
    def winners(self) -> dict[str, str]:
        """The model with the lowest pooled RMSE on held-out studies, by target. The final hold-out set is not used."""
        candidates = self.scores[(self.scores["split"] == "groups") & self.scores["model"].isin(CANDIDATE_MODELS)]
        return {
            str(target): rows["model"].iloc[rows["rmse"].argmin()]
            for target, rows in candidates.groupby("target", sort=False)
        }

    @cached_property
    def statistics(self) -> pd.DataFrame:
        """Descriptive statistics of the targets and of the numeric descriptors in the input table."""
        roles = self.dataset.roles
        descriptor_names = [name for name in roles.numeric_features if name in roles.source_columns]
        values = self.dataset.table[[*self.targets, *descriptor_names]]
        table = values.agg(["count", "mean", "std", "min", "max"]).T
        table.columns = pd.Index(["n", "mean", "sd", "min", "max"])
        table["missing_percent"] = 100 * values.isna().mean()
        return table.rename_axis("variable").reset_index()

    @cached_property
    def variability(self) -> pd.DataFrame:
        """Each target's standard deviation within and between studies."""
        records = []
        for target in self.targets:
            values = self.dataset.table[target].set_axis(self.dataset.group_index).dropna()
            records.append({"target": target, **_estimate_variance_components(values)})
        return pd.DataFrame(records)

    @cached_property
    def factors(self) -> pd.DataFrame:
        """Each row's categorical descriptors with few levels, and its size and charge classes if they are known."""
        table = self.dataset.table
        columns = {
            name: table[name]
            for name in self.dataset.roles.categorical_features
            if 1 < table[name].nunique() <= MAX_FACTOR_LEVELS
        }
        features = Features.from_dataset(self.dataset)
        quantities = features.extract_quantities(features.numeric)[self.dataset.curve_index]
        sizes = quantities[:, SIZE_INDEX]
        zeta_potentials = quantities[:, ZETA_INDEX]
        size_codes, charge_codes = classify_carriers(sizes, zeta_potentials).astype(int).T
        for name, labels, codes, values in (
            ("Size class", SIZE_CLASS_LABELS, size_codes, sizes),
            ("Charge class", CHARGE_CLASS_LABELS, charge_codes, zeta_potentials),
        ):
            if name not in columns and np.isfinite(values).any():
                columns[name] = pd.Series(np.array(labels)[codes]).mask(np.isnan(values))
        return pd.DataFrame(columns, index=table.index)

    @cached_property
    def class_means(self) -> pd.DataFrame:
        """The count, mean and standard deviation of each target at each level of `factors`."""
        levels = self.factors.melt(var_name="factor", value_name="level", ignore_index=False).dropna()
        tables = []
        for target in self.targets:
            rows = levels.join(self.dataset.table[target].rename("value"))
            means = rows.groupby(["factor", "level"], sort=False)["value"].agg(n="count", mean="mean", sd="std")
            tables.append(means.reset_index().assign(target=target))
        return pd.concat(tables, ignore_index=True)

    @property
    def engineered_features(self) -> pd.DataFrame:
        """The definition and the source column of each derived feature."""
        roles = self.dataset.roles
        source_columns = {}
        for name, quantity_kind in (("size class", "size"), ("charge class", "zeta")):
            quantity = roles.get_quantity(quantity_kind)
            if quantity is not None:
                source_columns[name] = quantity.column
        source_columns |= {feature.kind: feature.source_column for feature in roles.derived_features}
        rows = [(name, FEATURE_DEFINITIONS.get(name, "from RDKit"), column) for name, column in source_columns.items()]
        return pd.DataFrame(rows, columns=["feature", "definition", "column"])

    def get_held_out(self, target: str, model: str, split: str = "groups") -> pd.DataFrame:
        """Return the rows of `predictions` for `target`, `model` and `split`."""
        rows = self.predictions
        return rows[(rows["target"] == target) & (rows["model"] == model) & (rows["split"] == split)]

    def beats_baseline(self, target: str) -> bool:
        """Test whether the best model for `target` has a lower absolute error than the baseline on held-out studies.

        The significance level has a Bonferroni correction for the number of candidate models.
        """
        best_rows = self.get_held_out(target, self.winners[target])
        baseline_rows = self.get_held_out(target, BASELINE_MODEL)
        improvements = _compute_absolute_errors(baseline_rows) - _compute_absolute_errors(best_rows)
        if not improvements.mean() > 0:
            return False
        p_value = compute_permutation_p_value(improvements, best_rows["group"].to_numpy())
        return p_value < SIGNIFICANCE_LEVEL / len(CANDIDATE_MODELS)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-compatible values."""
        return to_json_compatible(
            {
                "protocol": "nanocarrier",
                "source": self.dataset.source,
                "simulated": self.is_simulated,
                "seed": self.seed,
                "scores": self.scores,
                "winners": self.winners,
                "parameters": self.parameters,
                "ranges": self.ranges,
                "statistics": self.statistics,
                "variability": self.variability,
                "class_means": self.class_means,
                "settings": self.settings,
                "rankings": {target: attribution.ranking for target, attribution in self.attributions.items()},
                "notes": self.notes,
            }
        )


def _compute_absolute_errors(predictions: pd.DataFrame) -> FloatArray:
    return (predictions["predicted"] - predictions["measured"]).abs().to_numpy()


def _estimate_variance_components(values: pd.Series) -> dict[str, float]:
    """Fit a one-way random-effects ANOVA to `values`, whose index is the study, by the method of moments."""
    study_sizes = values.groupby(level=0).size()
    study_means = values.groupby(level=0).transform("mean")
    row_count = len(values)
    study_count = len(study_sizes)

    # With one row per study, the variance within studies is undefined.
    within_degrees_of_freedom = (row_count - study_count) or np.nan
    within_variance = ((values - study_means) ** 2).sum() / within_degrees_of_freedom
    between_mean_square = ((study_means - values.mean()) ** 2).sum() / (study_count - 1)
    effective_study_size = (row_count - (study_sizes**2).sum() / row_count) / (study_count - 1)
    between_variance = max((between_mean_square - within_variance) / effective_study_size, 0)
    return {
        "studies": study_count,
        "sd_within": within_variance**0.5,
        "sd_between": between_variance**0.5,
        "share_between": between_variance / (between_variance + within_variance),
    }
