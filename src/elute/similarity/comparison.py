"""One test product compared with the reference under every guideline, and the tables that describe this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from elute.data.profiles import LABEL_SEPARATOR, format_time
from elute.similarity.bootstrap import UNDEFINED_INTERVAL, UnitResampler
from elute.similarity.evaluation import INCONCLUSIVE, NOT_SIMILAR, SIMILAR, Evaluation
from elute.similarity.evaluator import SimilarityEvaluator
from elute.similarity.guidelines import GUIDELINES, MIN_F2
from elute.similarity.msd import MultivariateDistance
from elute.similarity.product_profile import ProductProfile, ProfilePair

# The statistic and the interval method for each prefix of the columns `_lower`, `_upper` and `_mc_error`.
_INTERVAL_COLUMNS = {
    "f2": ("f2", "percentile"),
    "f2_bca": ("f2", "bca"),
    "expected_f2": ("expected_f2", "percentile"),
    "expected_f2_bca": ("expected_f2", "bca"),
}
_UNDEFINED_DISTANCE = MultivariateDistance(distance=np.nan, upper=np.nan, limit=np.nan)


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison:
    """One test product against the reference, under one test condition.

    Attributes
    ----------
    pair
        The products, each at its own sampling times.
    reference, test
        The products at the times that are compared.
    rules
        The key of the guideline that decides.
    evaluations
        The evaluation under each of `GUIDELINES`, by key.
    f2_all_points
        f2 without a cutoff.
    evaluation_without_marked_units
        The evaluation under `rules` without the units that have a remark, or None.
    second_reading_evaluation
        The evaluation under the other published interpretation of `rules`, or None.
    """

    pair: ProfilePair = field(repr=False)
    reference: ProductProfile = field(repr=False)
    test: ProductProfile = field(repr=False)
    rules: str
    evaluations: Mapping[str, Evaluation] = field(repr=False)
    f2_all_points: float
    evaluation_without_marked_units: Evaluation | None = field(repr=False)
    second_reading_evaluation: Evaluation | None = field(repr=False)

    @property
    def evaluation(self) -> Evaluation:
        """The evaluation under the guideline that decides."""
        return self.evaluations[self.rules]

    @property
    def title(self) -> str:
        """The two products and the condition, as a heading."""
        return LABEL_SEPARATOR.join(
            filter(None, (f"{self.test.name} against {self.reference.name}", self.pair.condition))
        )

    @property
    def labels(self) -> dict[str, str]:
        """The columns that identify the comparison in a table."""
        return {"test": self.test.name, "reference": self.reference.name, "condition": self.pair.condition}

    @property
    def unmet_conditions(self) -> dict[str, str]:
        """The detail of each condition of the deciding guideline that is not met, by its name."""
        return {
            condition.name: condition.detail for condition in self.evaluation.conditions if condition.is_met is False
        }

    @property
    def second_reading_verdict(self) -> str | None:
        """The verdict under the other published interpretation of `rules`, if that differs."""
        alternative = self.second_reading_evaluation
        return None if alternative is None or alternative.verdict == self.evaluation.verdict else alternative.verdict

    @property
    def caveats(self) -> list[str]:
        """Sentences on what would change the verdict."""
        evaluation = self.evaluation
        caveats = []
        reading = GUIDELINES[self.rules].second_reading
        alternative = self.second_reading_evaluation
        if reading is not None and alternative is not None and self.second_reading_verdict:
            caveats.append(f"It would be {alternative.verdict} (f2 {alternative.f2:.2f}) if {reading.description}.")
        for verdict in (SIMILAR, NOT_SIMILAR, INCONCLUSIVE):
            titles = [GUIDELINES[key].title for key, other in self.evaluations.items() if other.verdict == verdict]
            if titles and verdict != evaluation.verdict:
                caveats.append(f"It would be {verdict} under {', '.join(titles)}.")
        if evaluation.depends_on_seed:
            caveats.append(
                "The lower confidence limit is so near the acceptance limit that another seed could change the "
                "verdict. Increase `resamples` to reduce the Monte Carlo error."
            )
        if MIN_F2 - 0.5 <= evaluation.f2 < MIN_F2 and evaluation.verdict != SIMILAR:
            caveats.append(f"Rounded to a whole number, f2 would be {MIN_F2:g}. The verdict uses the unrounded value.")
        unmarked = self.evaluation_without_marked_units
        if unmarked is not None:
            caveats.append(
                f"Without the marked units, f2 is {unmarked.f2:.2f} and it would be {unmarked.verdict}. "
                f"{unmarked.reason}"
            )
        return caveats

    @property
    def points(self) -> pd.DataFrame:
        """A row for each time: whether it is used, each product's statistics, and the difference, in percent."""
        return pd.DataFrame(
            {
                "time": self.reference.time,
                "used": np.arange(len(self.test.time)) < self.evaluation.point_count,
                "reference_n": self.reference.unit_counts,
                "reference_mean": self.reference.mean,
                "reference_sd": self.reference.sd,
                "reference_cv": self.reference.cv,
                "test_n": self.test.unit_counts,
                "test_mean": self.test.mean,
                "test_sd": self.test.sd,
                "test_cv": self.test.cv,
                "difference": self.test.mean - self.reference.mean,
            }
        )

    @property
    def summary(self) -> dict[str, object]:
        """The row of the deciding guideline, with f2 at all points and whether the guidelines disagree."""
        verdicts = {evaluation.verdict for evaluation in self.evaluations.values()}
        return self.build_row(self.rules) | {"f2_all_points": self.f2_all_points, "depends_on_rules": len(verdicts) > 1}

    def build_row(self, rules: str) -> dict[str, object]:
        """Return the verdict and statistics under the guideline with the key `rules`, by column name."""
        evaluation = self.evaluations[rules]
        row: dict[str, object] = {
            **self.labels,
            "rules": rules,
            "verdict": evaluation.verdict,
            "method": evaluation.method,
            "exploratory": evaluation.is_exploratory,
            "n_points": evaluation.point_count,
            "last_time": self.test.time[evaluation.point_count - 1],
            "f1": evaluation.f1,
            "f2": evaluation.f2,
            "expected_f2": evaluation.expected_f2,
            "bias_corrected_f2": evaluation.bias_corrected_f2,
            "largest_gap": evaluation.max_difference,
        }
        for prefix, (statistic, method) in _INTERVAL_COLUMNS.items():
            interval = evaluation.intervals[statistic][method] if evaluation.intervals else UNDEFINED_INTERVAL
            row[f"{prefix}_lower"] = interval.lower
            row[f"{prefix}_upper"] = interval.upper
            row[f"{prefix}_mc_error"] = interval.monte_carlo_error
        distance = evaluation.distance or _UNDEFINED_DISTANCE
        return row | {
            "msd": distance.distance,
            "msd_upper": distance.upper,
            "msd_limit": distance.limit,
            "depends_on_seed": evaluation.depends_on_seed,
            "reason": evaluation.reason,
        }

    def build_unit_table(self, time_unit: str | None) -> pd.DataFrame:
        """Return a row for each unit and for each product's mean, SD and RSD, with times in `time_unit` as headers."""
        tables = []
        for product in self.pair.products:
            labels = {
                "Condition": self.pair.condition,
                "Product": product.name,
                "Unit": [*product.unit_names, "Mean", "SD", "%RSD"],
            }
            headers = [format_time(time, time_unit) for time in product.time]
            readings = pd.DataFrame([*product.readings.T, product.mean, product.sd, product.cv], columns=headers)
            tables.append(pd.DataFrame(labels).join(readings))
        return pd.concat(tables)

    def to_dict(self) -> dict[str, object]:
        """Return `summary` with the times used, the conditions, all verdicts, the caveats and the table of points."""
        return self.summary | {
            "times": self.test.time[: self.evaluation.point_count].tolist(),
            "conditions": [
                {"name": condition.name, "is_met": condition.is_met, "detail": condition.detail}
                for condition in self.evaluation.conditions
            ],
            "verdicts": {key: evaluation.verdict for key, evaluation in self.evaluations.items()},
            "caveats": self.caveats,
            "points": self.points,
        }


def compare_pair(
    pair: ProfilePair,
    rules: str,
    resampler: UnitResampler,
    interval_method: str,
    time_unit: str | None,
    times: Sequence[float] | None,
) -> Comparison:
    """Evaluate `pair` under every guideline.

    Parameters
    ----------
    pair, resampler, interval_method, time_unit, times
        As for `SimilarityEvaluator`.
    rules
        The key of the guideline that decides.

    Raises
    ------
    EluteError
        If a product lacks one of `times`, or the bootstrap would exceed its size limit.
    """
    make_evaluator = partial(
        SimilarityEvaluator, resampler=resampler, interval_method=interval_method, time_unit=time_unit, times=times
    )
    evaluator = make_evaluator(pair)
    has_marked_units = any(product.is_marked.any() for product in pair.products)
    has_unmarked_units = not any(product.is_marked.all() for product in pair.products)
    unmarked_evaluation = None
    if has_marked_units and has_unmarked_units and not times:
        unmarked_pair = replace(pair, reference=pair.reference.drop_marked_units(), test=pair.test.drop_marked_units())
        unmarked_evaluation = make_evaluator(unmarked_pair).evaluate_guideline(GUIDELINES[rules])
    return Comparison(
        pair=pair,
        reference=evaluator.aligned.reference,
        test=evaluator.aligned.test,
        rules=rules,
        evaluations={key: evaluator.evaluate_guideline(guideline) for key, guideline in GUIDELINES.items()},
        f2_all_points=evaluator.compute_f2_at_all_points(),
        evaluation_without_marked_units=unmarked_evaluation,
        second_reading_evaluation=evaluator.evaluate_second_reading(GUIDELINES[rules]),
    )
