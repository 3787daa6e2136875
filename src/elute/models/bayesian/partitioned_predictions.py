"""Predictions for a query whose curves are divided among several distributions."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import numpy as np

from elute.core.grouping import count_previous_occurrences
from elute.core.typing import BoolArray, FloatArray, IntArray
from elute.models.distribution import Interval
from elute.models.target_predictor import GeneratorFactory, TargetPredictions


class PartitionedPredictions(TargetPredictions):
    """Predictions that are looked up by part.

    Parameters
    ----------
    part_index : ndarray of shape (curve_count,)
        The part of each curve.
    get_part
        Returns the predictions for the curves of one part, in their order. It may compute them anew on each call.
    violations
        Reasons to be out of domain besides those of the parts, with a mask over all curves for each.
    """

    def __init__(
        self, part_index: IntArray, get_part: Callable[[int], TargetPredictions], violations: Mapping[str, BoolArray]
    ) -> None:
        self._part_index = part_index
        self._index_in_part = count_previous_occurrences(part_index)
        self._get_part = get_part
        self._own_violations = violations
        self._violations_by_part: dict[int, Mapping[str, BoolArray]] = {}

    @cached_property
    def violations(self) -> dict[str, BoolArray]:
        curve_masks = {reason: mask.copy() for reason, mask in self._own_violations.items()}
        for part, curves in _group_rows(self._part_index):
            if part not in self._violations_by_part:
                self._violations_by_part[part] = self._get_part(part).violations
            for reason, mask in self._violations_by_part[part].items():
                curve_masks.setdefault(reason, np.zeros(len(self._part_index), bool))[curves] |= mask
        return curve_masks

    def compute_interval(
        self, curve_index: IntArray, time: FloatArray, level: float, *, whole_curve: bool = False
    ) -> FloatArray:
        limits = np.zeros((len(Interval._fields), len(time)))
        for part, rows in _group_rows(self._part_index[curve_index]):
            predictions = self._get_part(part)
            index_in_part = self._index_in_part[curve_index[rows]]
            limits[:, rows] = predictions.compute_interval(index_in_part, time[rows], level, whole_curve=whole_curve)
            self._violations_by_part[part] = predictions.violations
        return limits

    def draw_values(
        self, curve_scores: FloatArray, curve_index: IntArray, time: FloatArray, create_rng: GeneratorFactory
    ) -> FloatArray:
        samples = np.zeros((len(curve_scores), len(time)))
        curves_by_part = dict(_group_rows(self._part_index))
        for part, rows in _group_rows(self._part_index[curve_index]):
            scores = curve_scores if curve_scores.shape[1] == 1 else curve_scores[:, curves_by_part[part]]
            index_in_part = self._index_in_part[curve_index[rows]]
            samples[:, rows] = self._get_part(part).draw_values(scores, index_in_part, time[rows], create_rng)
        return samples


def _group_rows(codes: IntArray) -> Iterator[tuple[int, IntArray]]:
    """Yield each distinct entry of `codes` with its rows, in ascending order."""
    order = np.argsort(codes, kind="stable")
    distinct_codes, starts = np.unique(codes[order], return_index=True)
    return zip(distinct_codes.tolist(), np.split(order, starts)[1:], strict=True)
