"""The Bayesian model of a single value."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from statistics import NormalDist
from typing import Self

import numpy as np

from elute.core.arrays import compute_trimmed_mean, select_evenly_spaced_indices
from elute.core.grouping import compute_group_means
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.data.schema import Target
from elute.models.bayesian.inputs import Inputs, InputSpace
from elute.models.bayesian.kernel import SCALAR_PRIOR, KernelPrior
from elute.models.bayesian.links import Link, build_links
from elute.models.bayesian.partitioned_predictions import PartitionedPredictions
from elute.models.bayesian.posterior import PARTICLE_COUNT, STEP_COUNT, Posterior, Responses
from elute.models.bayesian.target_model import BayesianTargetModel, Evidence
from elute.models.curves.target_transform import TargetTransform
from elute.models.domain import Domain
from elute.models.observations import Observations
from elute.models.target_predictor import GeneratorFactory, TargetPredictions
from elute.numerics.interpolation import interpolate_linear
from elute.numerics.student_t import compute_t_quantiles

# Heuristics: the SD between the formulations of a study, as a fraction of a bounded range or else of the mean.
TYPICAL_BOUNDED_SD = 0.15
TYPICAL_RELATIVE_SD = 0.3
# In the prior estimate of the variance, the typical value counts as this many runs.
TYPICAL_SD_WEIGHT = 2
# Equal training values are usually rounded or censored, and count as having this fraction of the typical variance.
TIED_VARIANCE_RATIO = 0.1
# Given values are added to the training runs this many at a time, whole groups together, since the cost is cubic.
MAX_GIVEN_COUNT = 40
# The point prediction averages the particles without this fraction at each end, since a link can have a heavy tail.
TRIM_FRACTION = 0.4
# Heuristic: a maximum this many interquartile ranges above the upper quartile marks a heavy tail, as of aggregates.
# The links then have a pole near the data, so point predictions do not exceed that maximum.
HEAVY_TAIL_IQR_COUNT = 6.0
# A new run may be an outlier too, so its t distribution has at most these degrees of freedom.
MAX_DEGREES_OF_FREEDOM = 10.0
# Each particle contributes this many strata of its t distribution to the predictive mixture.
STRATUM_COUNT = 16
# The quantile function of the mixture is stored at these standard normal scores, and extrapolated beyond them.
QUANTILE_SCORES = np.linspace(-3, 3, 49)


@dataclass(frozen=True, kw_only=True)
class BayesianScalarModel(BayesianTargetModel):
    """A Gaussian process of a single value.

    Attributes
    ----------
    values : ndarray of shape (len(inputs),)
        The measurements, in the unit of the target.
    transform
        The bounds of the target.
    links
        The candidate scales, which `posterior.scale_index` refers to.
    posterior
        The particles of the hyperparameters.
    """

    values: FloatArray
    transform: TargetTransform
    links: tuple[Link, ...]
    posterior: Posterior

    @classmethod
    def fit(
        cls,
        observations: Observations,
        target: Target,
        seed: int,
        *,
        prior: KernelPrior = SCALAR_PRIOR,
        particle_count: int = PARTICLE_COUNT,
        step_count: int = STEP_COUNT,
    ) -> Self:
        """Fit to the `observations` of `target`, under `prior`, with `particle_count` and `step_count`."""
        space = InputSpace.fit(observations.features, has_nested_groups=observations.has_nested_groups)
        inputs = space.encode(observations.features, observations.group_index).select_rows(observations.curve_index)
        links = build_links(target, observations.value)
        responses = _summarize_responses(observations.value, inputs.find_runs(), links, target)
        return cls(
            target=target,
            domain=Domain.fit(observations),
            group_count=len(np.unique(observations.group_index)),
            space=space,
            inputs=inputs,
            dataset_curve_index=observations.dataset_curve_index[observations.curve_index],
            values=observations.value,
            transform=TargetTransform.fit(target, observations.value),
            links=links,
            posterior=Posterior.fit(
                space,
                inputs,
                responses,
                prior,
                seed,
                particle_count=particle_count,
                step_count=step_count,
            ),
        )

    @property
    def can_forecast(self) -> bool:
        return False

    @property
    def max_amount(self) -> float:
        return np.inf

    def predict_particles(self, inputs: Inputs) -> FloatArray:
        """Return each particle's median at `inputs` in the unit of the target, of shape (particle_count, row_count)."""
        link_means = [
            self.posterior.predict_means(inputs.select_rows(rows), self._coefficients)[..., 0]
            for rows in self.posterior.split_rows(len(inputs))
        ]
        return self._invert_links(np.hstack(link_means))

    def predict_rows(self, inputs: Inputs, curve_index: IntArray, time: FloatArray) -> FloatArray:
        predictions = compute_trimmed_mean(self.predict_particles(inputs).T, TRIM_FRACTION)[curve_index]
        lower_quartile, upper_quartile, maximum = np.quantile(self.values, [0.25, 0.75, 1])
        has_heavy_tail = maximum > upper_quartile + HEAVY_TAIL_IQR_COUNT * (upper_quartile - lower_quartile)
        return np.minimum(predictions, maximum) if has_heavy_tail else predictions

    def predict_inputs(
        self, inputs: Inputs, error_factors: FloatArray | float = 1.0, evidence: Evidence | None = None
    ) -> TargetPredictions:
        row_factors = np.broadcast_to(error_factors, len(inputs))
        if evidence is None:
            return _ScalarPredictions(self, inputs, row_factors)
        given_inputs = evidence.inputs.select_rows(evidence.observations.curve_index)
        rows_by_part, part_by_group = _partition_given_rows(given_inputs.group_index)
        part_index = np.array([part_by_group.get(group, 0) for group in inputs.group_index.tolist()])

        @cache
        def predict_part(part: int) -> TargetPredictions:
            rows = rows_by_part[part]
            model = self._add_measurements(given_inputs.select_rows(rows), evidence.observations.value[rows])
            return _ScalarPredictions(model, inputs.select_rows(part_index == part), row_factors[part_index == part])

        return PartitionedPredictions(part_index, predict_part, violations={})

    def compute_quantiles(self, inputs: Inputs, error_factors: FloatArray) -> FloatArray:
        """Return the quantiles at `QUANTILE_SCORES` of a new measurement at each of `inputs`, a row for each."""
        t_quantiles = _compute_stratified_t(
            min(self.posterior.degrees_of_freedom, MAX_DEGREES_OF_FREEDOM), len(self.posterior.variances)
        )
        probabilities = np.array([NormalDist().cdf(score) for score in QUANTILE_SCORES])
        ranks = probabilities * t_quantiles.size - 0.5
        tables = []
        for rows in self.posterior.split_rows(len(inputs)):
            weights, variances = self.posterior.predict(inputs.select_rows(rows))
            means = (weights @ self._run_means)[..., 0]
            scales = np.sqrt(variances) * error_factors[rows]
            samples = self._invert_links(means[..., None] + scales[..., None] * t_quantiles[:, None, :])
            samples = np.sort(samples.transpose(1, 0, 2).reshape(means.shape[1], -1), axis=1)
            row_index = np.arange(len(samples))[:, None]
            tables.append(interpolate_linear(np.arange(t_quantiles.size, dtype=float), samples, row_index, ranks))
        return np.vstack(tables)

    def _add_measurements(self, given_inputs: Inputs, given_values: FloatArray) -> Self:
        """Return a copy that is fitted with `given_values` at `given_inputs` too, apart from those in training."""
        inputs = self.inputs.append(given_inputs)
        run_index = inputs.find_runs()
        training_count = len(self.values)
        is_same_run = run_index[training_count:, None] == run_index[:training_count]
        is_repeat = (is_same_run & (given_values[:, None] == self.values)).any(axis=1)
        if is_repeat.all():
            return self
        inputs = self.inputs.append(given_inputs.select_rows(~is_repeat))
        values = np.r_[self.values, given_values[~is_repeat]]
        links = build_links(self.target, values)
        responses = _summarize_responses(values, inputs.find_runs(), links, self.target)
        # The given values share a group with the rows to predict, whether or not any training rows did.
        posterior = Posterior.fit(replace(self.space, has_nested_groups=True), inputs, responses, SCALAR_PRIOR, seed=0)
        return replace(self, inputs=inputs, values=values, links=links, posterior=posterior)

    @cached_property
    def _run_means(self) -> FloatArray:
        """The mean of each run on each particle's link scale, of shape (particle_count, run_count, 1)."""
        responses = _summarize_responses(self.values, self.inputs.find_runs(), self.links, self.target)
        return responses.run_means[self.posterior.scale_index]

    @cached_property
    def _coefficients(self) -> FloatArray:
        return self.posterior.precisions @ self._run_means

    def _invert_links(self, link_values: FloatArray) -> FloatArray:
        """Convert `link_values`, whose first axis runs over the particles, to the unit of the target."""
        values = np.empty_like(link_values)
        for link_index, link in enumerate(self.links):
            uses_link = self.posterior.scale_index == link_index
            values[uses_link] = link.invert(link_values[uses_link])
        return self.transform.clip_to_bounds(values)


class _ScalarPredictions(TargetPredictions):
    """The predictive distribution of `model` at `inputs`, with errors that are multiplied by `error_factors`."""

    def __init__(self, model: BayesianScalarModel, inputs: Inputs, error_factors: FloatArray) -> None:
        self._model = model
        self._inputs = inputs
        self._error_factors = error_factors

    @property
    def violations(self) -> dict[str, BoolArray]:
        return {}

    def compute_interval(
        self, curve_index: IntArray, time: FloatArray, level: float, *, whole_curve: bool = False
    ) -> FloatArray:
        score = NormalDist().inv_cdf((1 + level) / 2)
        lower, upper = self._convert_scores(np.array([[-score], [score]]), curve_index)
        predicted = self._model.predict_rows(self._inputs, curve_index, time)
        return np.array([predicted, np.minimum(lower, predicted), np.maximum(upper, predicted)])

    def draw_values(
        self, curve_scores: FloatArray, curve_index: IntArray, time: FloatArray, create_rng: GeneratorFactory
    ) -> FloatArray:
        scores = curve_scores if curve_scores.shape[1] == 1 else curve_scores[:, curve_index]
        return self._convert_scores(scores, curve_index)

    @cached_property
    def _quantiles(self) -> FloatArray:
        return self._model.compute_quantiles(self._inputs, self._error_factors)

    def _convert_scores(self, scores: FloatArray, curve_index: IntArray) -> FloatArray:
        values = interpolate_linear(QUANTILE_SCORES, self._quantiles, curve_index, scores)
        return self._model.transform.clip_to_bounds(values)


def _partition_given_rows(group_index: IntArray) -> tuple[list[IntArray], dict[int, int]]:
    """Divide given rows by `group_index` into parts of about `MAX_GIVEN_COUNT`. Part 0 is empty.

    Return the rows of each part, and the part of each group.
    """
    rows_by_part = [np.zeros(0, int)]
    part_by_group = {}
    for group in np.unique(group_index).tolist():
        rows = np.flatnonzero(group_index == group)
        rows = rows[select_evenly_spaced_indices(len(rows), MAX_GIVEN_COUNT)]
        if len(rows_by_part) == 1 or len(rows_by_part[-1]) + len(rows) > MAX_GIVEN_COUNT:
            rows_by_part.append(rows)
        else:
            rows_by_part[-1] = np.r_[rows_by_part[-1], rows]
        part_by_group[group] = len(rows_by_part) - 1
    return rows_by_part, part_by_group


def _summarize_responses(values: FloatArray, run_index: IntArray, links: tuple[Link, ...], target: Target) -> Responses:
    """Return the statistics of the measurements `values` of the runs `run_index`, under each of `links`."""
    link_values = np.array([link.apply(values) for link in links])
    run_means = np.array([compute_group_means(run_index, row) for row in link_values])
    typical_sd = TYPICAL_RELATIVE_SD * (float(np.abs(values).mean()) or 1.0)
    if target.upper_bound is not None:
        typical_sd = TYPICAL_BOUNDED_SD * target.upper_bound
    # The prior variance is a geometric mean, so that a response that hardly varies soon overrules the typical SD.
    variance_ratios = (
        link_values.var(axis=1) / typical_sd**2 if np.ptp(values) else np.full(len(links), TIED_VARIANCE_RATIO)
    )
    data_weight = 1 - TYPICAL_SD_WEIGHT / (run_index.max() + TYPICAL_SD_WEIGHT)
    return Responses(
        run_means=run_means[..., None],
        replicate_squares=np.sum((link_values - run_means[:, run_index]) ** 2, axis=1),
        prior_variances=typical_sd**2 * variance_ratios**data_weight,
        log_priors=np.array([link.log_prior for link in links]),
    )


def _compute_stratified_t(degrees_of_freedom: float, particle_count: int) -> FloatArray:
    """Return equally probable quantiles of Student's t, interleaved into the shape (particle_count, STRATUM_COUNT)."""
    quantile_count = particle_count * STRATUM_COUNT
    quantiles = compute_t_quantiles(degrees_of_freedom, (np.arange(quantile_count) + 0.5) / quantile_count)
    return quantiles.reshape(STRATUM_COUNT, particle_count).T
