"""Plausible response surfaces of one target, by which effects are told from noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from elute.core.typing import FloatArray
from elute.data.schema import Target
from elute.explanation.effects import Surfaces
from elute.explanation.shapley import PredictFunction
from elute.models.base import Model
from elute.models.bayesian.kernel import SCALAR_PRIOR
from elute.models.bayesian.scalars import BayesianScalarModel
from elute.models.blending import compute_bayesian_weight
from elute.models.config import ModelConfig
from elute.models.observations import Observations
from elute.numerics.interpolation import interpolate_linear

# More than for prediction, because a tail probability of each factor decides whether it is named.
PARTICLE_COUNT = 128
STEP_COUNT = 60
# An effect is named only on the evidence of the data, so the prior is even between having one and having none.
NULL_WEIGHTED_PRIOR = replace(SCALAR_PRIOR, null_probability=0.5, inactive_probability=0.5)
# Heuristic: a curve that ended before this fraction of the explained time says too little about it.
MIN_DURATION_FRACTION = 0.8
# Unless it had released this fraction: fast curves end first, and dropping them would bias the effects.
MIN_COMPLETE_FRACTION = 0.8
# Twice the ratio for a normal distribution.
MAX_SD_PER_INTERQUARTILE_RANGE = 1.5


def sample_posterior_surfaces(model: Model, target: Target, time: float, seed: int) -> Surfaces | None:
    """Return surfaces from a Bayesian model of the training values of `target` at `time`.

    Return None if the table is too large for that, or the model does not hold its training values.
    """
    if not model.supports_refit:
        return None
    observations = Observations.from_dataset(model.dataset, target).drop_time_zero()
    if compute_bayesian_weight(observations, ModelConfig(), is_curve=False) == 0:
        return None
    if target.is_curve:
        observations = _interpolate_observations(observations, time, target)
    if not len(observations):
        return None
    posterior_model = BayesianScalarModel.fit(
        observations,
        replace(target, is_curve=False),
        seed,
        prior=NULL_WEIGHTED_PRIOR,
        particle_count=PARTICLE_COUNT,
        step_count=STEP_COUNT,
    )
    return Surfaces(
        predict=lambda features: posterior_model.predict_particles(posterior_model.space.encode(features)),
        target_sd=_estimate_robust_sd(observations.value),
    )


def build_fold_surfaces(fold_predictors: Sequence[PredictFunction], target_sd: float) -> Surfaces:
    """Return the surfaces of `fold_predictors`, which were each fitted without some groups."""
    return Surfaces(
        predict=lambda features: np.array([predict(features) for predict in fold_predictors]),
        target_sd=target_sd or np.inf,
    )


def _estimate_robust_sd(values: FloatArray) -> float:
    """Return the SD of `values`, limited by their interquartile range so that one outlier cannot hide all effects."""
    interquartile_range = float(np.ptp(np.quantile(values, [0.25, 0.75])))
    return min(float(values.std()) or np.inf, MAX_SD_PER_INTERQUARTILE_RANGE * interquartile_range or np.inf)


def _interpolate_observations(observations: Observations, time: float, target: Target) -> Observations:
    """Return the value at `time` of each curve of `observations` of `target` that was measured long enough."""
    curves = observations.padded_curves
    curve_index = np.arange(len(curves))
    last_times = curves.time[:, -1]
    single_values = replace(
        observations,
        curve_index=curve_index,
        time=np.ones(len(curves)),
        value=interpolate_linear(curves.time, curves.value, curve_index, np.minimum(last_times, time)),
        efficiency_and_loading=np.full((len(curves), 2), np.nan),
    )
    is_complete = curves.value[:, -1] >= MIN_COMPLETE_FRACTION * (target.upper_bound or np.inf)
    return single_values.select_rows(is_complete | (last_times >= MIN_DURATION_FRACTION * time))
