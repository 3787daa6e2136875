"""The predictions of one target's ensemble, in batches of curves."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.models.target_predictor import GeneratorFactory, TargetPredictions, locate_rows
from elute.models.uncertainty.calibration import INTERVAL_COLUMNS, CalibratedCurves
from elute.models.uncertainty.error_correlation import ErrorCorrelationModel

# Sampled values held at a time, which bounds the memory of the intermediate arrays.
SAMPLE_BATCH_SIZE = 2_000_000


class PredictionBatch(NamedTuple):
    """Predictions for some curves of a query.

    Attributes
    ----------
    curve_indices
        Indices of the curves in the query, in ascending order.
    curves
        Their calibrated predictions.
    violations
        For each reason to be out of domain, a mask over `curve_indices`.
    """

    curve_indices: IntArray
    curves: CalibratedCurves
    violations: dict[str, BoolArray]


class BatchedPredictions(TargetPredictions):
    """Conformal intervals for `curve_count` curves, whose samples follow `error_correlation`.

    A later one of `batches` overrides an earlier one for the curves that they share.
    """

    def __init__(
        self, batches: Sequence[PredictionBatch], curve_count: int, error_correlation: ErrorCorrelationModel
    ) -> None:
        self._batches = batches
        self._curve_count = curve_count
        self._error_correlation = error_correlation

    @cached_property
    def violations(self) -> dict[str, BoolArray]:
        curve_masks: dict[str, BoolArray] = {}
        for batch in self._batches:
            for reason, batch_mask in batch.violations.items():
                curve_mask = curve_masks.setdefault(reason, np.zeros(self._curve_count, bool))
                curve_mask[batch.curve_indices] |= batch_mask
        return curve_masks

    def compute_interval(
        self, curve_index: IntArray, time: FloatArray, level: float, *, whole_curve: bool = False
    ) -> FloatArray:
        limits = np.zeros((len(INTERVAL_COLUMNS), len(time)))
        for batch in self._batches:
            rows, batch_index = locate_rows(batch.curve_indices, curve_index)
            if len(rows):
                limits[:, rows] = batch.curves.compute_interval(batch_index, time[rows], level, whole_curve=whole_curve)
        return limits

    def draw_values(
        self, curve_scores: FloatArray, curve_index: IntArray, time: FloatArray, create_rng: GeneratorFactory
    ) -> FloatArray:
        sample_count, score_column_count = curve_scores.shape
        samples = np.zeros((sample_count, len(time)))
        for batch in self._batches:
            rows, batch_index = locate_rows(batch.curve_indices, curve_index)
            rng = create_rng()
            batch_scores = curve_scores if score_column_count == 1 else curve_scores[:, batch.curve_indices]
            chunk_count = min(sample_count, 1 + sample_count * batch.curves.center.size // SAMPLE_BATCH_SIZE)
            for chunk in np.array_split(np.arange(sample_count), chunk_count):
                node_values = self._error_correlation.draw_curves(batch.curves, batch_scores[chunk], rng)
                values = batch.curves.grid.interpolate_samples(node_values, batch_index, time[rows])
                samples[chunk[0] : chunk[-1] + 1, rows] = values
        return samples
