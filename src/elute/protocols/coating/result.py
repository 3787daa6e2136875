"""The result of the coating study."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from elute.core.result import Result, add_simulated_column, to_json_compatible
from elute.core.typing import FloatArray, IntArray
from elute.data.dataset import Dataset
from elute.metrics.ranking import FriedmanResult, compute_topsis_scores, run_friedman_test, run_kruskal_wallis_test
from elute.metrics.regression import Scores
from elute.metrics.significance import bootstrap_rmse_intervals, compute_permutation_p_value
from elute.model_selection.budget import SearchBudget
from elute.models.observations import Observations
from elute.preprocessing.projection import compute_f_statistics
from elute.protocols.scoring import BASELINE_MODEL, compute_grouped_scores

SPLIT_TITLES = {"groups": "Held-out coatings", "media": "Held-out media", "rows": "Shuffled rows"}
DAMSPHERE_MODEL = "XAPO-D"
# Elute's default model, fitted without the spectra.
OTHER_DESCRIPTORS_MODEL = "other descriptors"
MODELS_WITHOUT_SPECTRA = (BASELINE_MODEL, OTHER_DESCRIPTORS_MODEL)
# The study's TOPSIS criteria, and whether a higher value of each is better.
TOPSIS_CRITERIA = {"rmse": False, "r2": True, "u95": False, "wape": False, "gr125": True}

# The descriptive statistics cover only the bands with the highest F-statistic, to keep the tables short.
DESCRIBED_BAND_COUNT = 5
BAND_LABEL_PREFIX = "Band "
# Heuristic: a numeric factor with more distinct values is continuous, so Kruskal–Wallis compares its quartiles.
MAX_FACTOR_LEVELS = 12


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CoatingStudy(Result):
    """The result of ``elute.protocol("coating", ...)``.

    The derived tables are computed on first use. One without a ``split`` column describes the first of `splits`.
    Errors are in the unit of the target.

    Attributes
    ----------
    scores : DataFrame
        For each ``split`` and ``model``: the metrics of the pooled held-out predictions, ``topsis``, a 95% interval
        from ``rmse_lower`` to ``rmse_upper``, and the ``p_value`` of an improvement over the models without spectra.
    training_scores, fold_scores : DataFrame
        The metrics on the training rows, and on each held-out fold.
    percentage_errors : DataFrame
        The distribution of the relative errors, in percent, for each split and model.
    tests, nemenyi : DataFrame
        The Kruskal–Wallis and Friedman tests, and Nemenyi's pairwise comparisons.
    statistics : DataFrame
        Descriptive statistics of the target, the time, the numeric descriptors and the top bands.
    predictions : DataFrame
        The ``measured`` and ``predicted`` value for each ``split``, ``model``, ``fold`` and ``reading``, and whether
        the reading was ``held_out``.
    settings : DataFrame
        The selected hyperparameters and the ``inner_rmse`` of each tuned fit.
    dataset : Dataset
        The input data.
    observations : Observations
        The readings that were used, in the order of the ``reading`` column.
    budget : SearchBudget
        The iterations and population size of each search.
    band_count : int
        The number of bands selected in each fit.
    seed : int
        The seed of the folds, searches and estimators.
    notes : tuple of str
        Warnings about the data and the run.
    """

    dataset: Dataset
    observations: Observations
    predictions: pd.DataFrame
    settings: pd.DataFrame
    budget: SearchBudget
    band_count: int
    seed: int
    notes: tuple[str, ...]

    @property
    def is_simulated(self) -> bool:
        """Whether the input data is simulated."""
        return self.dataset.is_simulated

    @property
    def target(self) -> str:
        """The name of the target column."""
        return self.dataset.roles.targets[0].name

    @property
    def splits(self) -> list[str]:
        """The splits that were run, the primary one first."""
        return list(self.predictions["split"].unique())

    @property
    def table(self) -> pd.DataFrame:
        """`scores`, labeled if the data is simulated."""
        return add_simulated_column(self.scores, self.is_simulated)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The pooled held-out metrics. The RMSE interval and the p-value treat coatings as the sampling units."""
        return pd.concat([self._score_split(split) for split in self.splits], ignore_index=True)

    @cached_property
    def training_scores(self) -> pd.DataFrame:
        """The metrics on the training rows of each fit, which do not estimate the error on new rows."""
        return compute_grouped_scores(self.predictions[~self.predictions["held_out"]], ["split", "model"])

    @cached_property
    def fold_scores(self) -> pd.DataFrame:
        """The held-out metrics for each split, model and fold."""
        return compute_grouped_scores(self.predictions[self.predictions["held_out"]], ["split", "model", "fold"])

    @cached_property
    def percentage_errors(self) -> pd.DataFrame:
        """Statistics of 100 * (predicted / measured - 1), over the nonzero held-out readings."""
        rows = self.predictions[self.predictions["held_out"] & (self.predictions["measured"] != 0)]
        errors = 100 * (rows["predicted"] / rows["measured"] - 1)
        grouped_errors = errors.groupby([rows["split"], rows["model"]], sort=False)
        return grouped_errors.agg(min="min", max="max", mean="mean", sd="std", kurtosis="kurt").reset_index()

    @cached_property
    def taylor_statistics(self) -> pd.DataFrame:
        """The ``sd`` of each model's held-out predictions, and their correlation ``r`` with the measurements."""
        held_out = self.get_held_out(self.splits[0])
        correlations = held_out.corrwith(pd.Series(self.observations.value))
        return pd.DataFrame(
            {"model": held_out.columns, "sd": held_out.std(ddof=0).to_numpy(), "r": correlations.to_numpy()}
        )

    @cached_property
    def variables(self) -> pd.DataFrame:
        """The target, the time, the descriptors and the top bands, in that order, with one row per reading."""
        observations = self.observations
        roles = self.dataset.roles
        measurements = pd.DataFrame({self.target: observations.value})
        if roles.targets[0].is_curve:
            measurements[roles.time_column] = observations.time

        curve_indices = observations.dataset_curve_index[observations.curve_index]
        descriptors = self.dataset.curve_table.iloc[curve_indices][list(roles.features)].reset_index(drop=True)

        top_bands = self.f_statistics.nlargest(DESCRIBED_BAND_COUNT, "f")
        intensities = observations.features.spectra[:, top_bands.index][self._spectrum_indices]
        bands = pd.DataFrame(intensities, columns=_format_band_labels(top_bands["position"]))
        return pd.concat([measurements, descriptors, bands], axis=1)

    @cached_property
    def statistics(self) -> pd.DataFrame:
        """Descriptive statistics of each numeric column of `variables`."""
        table = self.variables.select_dtypes("number").agg(["count", "min", "max", "mean", "std", "skew", "kurt"]).T
        table.columns = pd.Index(["n", "min", "max", "mean", "sd", "skewness", "kurtosis"])
        return table.rename_axis("variable").reset_index()

    @cached_property
    def f_statistics(self) -> pd.DataFrame:
        """The F-statistic and mean intensity of each band over all readings.

        This is descriptive only: each fold selects its bands from its training rows.
        """
        assert self.dataset.spectra is not None
        features = self.observations.features
        f_values = self._compute_band_f_statistics(self.observations.value)
        ranks = np.argsort(np.argsort(-f_values, kind="stable"))
        return pd.DataFrame(
            {
                "position": self.dataset.spectra.axis,
                "f": f_values,
                "selected": ranks < self.band_count,
                "intensity": features.spectra[np.unique(features.spectrum_index)].mean(axis=0),
            }
        )

    @cached_property
    def input_ranking(self) -> pd.DataFrame:
        """All inputs, ranked by their F-statistic against the Damsphere ensemble's held-out predictions."""
        predicted = self.get_held_out(self.splits[0])[DAMSPHERE_MODEL].to_numpy()
        input_names = _format_band_labels(self.f_statistics["position"])
        f_values = self._compute_band_f_statistics(predicted)

        factors = self.variables.iloc[:, 1:-DESCRIBED_BAND_COUNT]
        if len(factors.columns):
            encoded = pd.get_dummies(factors, prefix_sep=": ").astype(float)
            imputed = encoded.fillna(encoded.median()).to_numpy()
            input_names = [*encoded.columns, *input_names]
            f_values = np.concatenate([compute_f_statistics(imputed, np.arange(len(imputed)), predicted), f_values])
        ranking = pd.DataFrame({"input": input_names, "f": f_values})
        return ranking.sort_values("f", ascending=False, ignore_index=True)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Rank tests of the target between the levels of each factor, and of the models within each split."""
        records = []
        for name, column in self.variables.iloc[:, 1:].items():
            outcome = run_kruskal_wallis_test(self.observations.value, _encode_levels(column))
            records.append({"test": "Kruskal–Wallis", "of": "factor", "by": name, **outcome})
        for split in self.splits:
            held_out = self.get_held_out(split).melt()
            outcome = run_kruskal_wallis_test(held_out["value"].to_numpy(), held_out["model"].to_numpy())
            records.append({"test": "Kruskal–Wallis", "of": "models", "by": split, **outcome})
            outcome = self._run_friedman_test(split).test
            records.append({"test": "Friedman", "of": "models", "by": split, **outcome})
        return pd.DataFrame(records)

    @cached_property
    def nemenyi(self) -> pd.DataFrame:
        """Each model's ``mean_rank`` over the folds, and the p-value of its difference from each other model."""
        models = self.get_held_out(self.splits[0]).columns
        friedman = self._run_friedman_test(self.splits[0])
        p_values = dict(zip(models, friedman.pairwise_p_values, strict=True))
        return pd.DataFrame({"model": models, "mean_rank": friedman.mean_ranks, **p_values})

    def get_held_out(self, split: str) -> pd.DataFrame:
        """Return the held-out predictions of `split`, with one row per reading and one column per model."""
        rows = self.predictions[(self.predictions["split"] == split) & self.predictions["held_out"]]
        return rows.pivot(index="reading", columns="model", values="predicted")[rows["model"].unique()]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-compatible values."""
        return to_json_compatible(
            {
                "protocol": "coating",
                "source": self.dataset.source,
                "simulated": self.is_simulated,
                "target": self.target,
                "n_groups": self.dataset.group_count,
                "seed": self.seed,
                "iterations": self.budget.iterations,
                "population": self.budget.population,
                "scores": self.scores,
                "training_scores": self.training_scores,
                "percentage_errors": self.percentage_errors,
                "settings": self.settings,
                "statistics": self.statistics,
                "tests": self.tests,
                "nemenyi": self.nemenyi,
                "notes": self.notes,
            }
        )

    @property
    def _spectrum_indices(self) -> IntArray:
        """The index of each reading's spectrum."""
        return self.observations.features.spectrum_index[self.observations.curve_index]

    def _compute_band_f_statistics(self, values: FloatArray) -> FloatArray:
        """Compute the F-statistic of each band against `values`, which has one entry per reading."""
        return compute_f_statistics(self.observations.features.spectra, self._spectrum_indices, values)

    def _score_split(self, split: str) -> pd.DataFrame:
        """Compute the rows of `scores` for `split`."""
        measured = self.observations.value
        groups = self.observations.group_index[self.observations.curve_index]
        held_out = self.get_held_out(split)
        scores = pd.DataFrame(
            [Scores.from_predictions(measured, held_out[model].to_numpy()).to_dict() for model in held_out.columns]
        )
        is_benefit = np.array(list(TOPSIS_CRITERIA.values()))
        scores["topsis"] = compute_topsis_scores(scores[list(TOPSIS_CRITERIA)].to_numpy(), is_benefit)

        errors_by_model = held_out.to_numpy().T - measured
        scores[["rmse_lower", "rmse_upper"]] = bootstrap_rmse_intervals(errors_by_model, groups, self.seed)

        # A model must improve on every model without spectra, so the largest p-value applies.
        reference_errors = [held_out[name].to_numpy() - measured for name in MODELS_WITHOUT_SPECTRA if name in held_out]
        scores["p_value"] = [
            max(compute_permutation_p_value(reference**2 - errors**2, groups) for reference in reference_errors)
            for errors in errors_by_model
        ]
        return pd.DataFrame({"split": split, "model": held_out.columns}).join(scores)

    def _run_friedman_test(self, split: str) -> FriedmanResult:
        """Compare the models' RMSE over the folds of `split`. The models are in the order of `get_held_out`."""
        rows = self.fold_scores[self.fold_scores["split"] == split]
        rmse_by_fold = rows.pivot(index="fold", columns="model", values="rmse")[rows["model"].unique()]
        return run_friedman_test(rmse_by_fold.to_numpy())


def _format_band_labels(positions: pd.Series) -> list[str]:
    return [f"{BAND_LABEL_PREFIX}{position:.6g}" for position in positions]


def _encode_levels(column: pd.Series) -> IntArray:
    """Encode the values of `column` as integers; the quartiles, if it is a band or another continuous variable."""
    is_band = str(column.name).startswith(BAND_LABEL_PREFIX)
    is_continuous = column.dtype != "str" and (is_band or column.nunique() > MAX_FACTOR_LEVELS)
    levels = pd.qcut(column, 4, duplicates="drop") if is_continuous else column
    codes, _ = pd.factorize(levels)
    return codes
