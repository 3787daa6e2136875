"""Simulated dissolution tests, for the tests of similarity."""

import numpy as np
import pandas as pd
from scipy import stats

import elute
from elute.similarity.comparison import Comparison

# In minutes and percent. Only the last mean exceeds the cutoff of 85%.
TIMES = np.array([10, 20, 30, 45, 60])
MEANS = np.array([25.0, 45, 62, 80, 92])


def simulate_product(name, means, sd=1.0, unit_count=12, times=TIMES):
    """Return a row for each unit of the product `name`, whose sample statistics are exactly `means` and `sd`."""
    rng = np.random.default_rng([0, len(name)])
    noise = stats.zscore(rng.normal(size=(unit_count, len(times))), ddof=1)
    readings = pd.DataFrame(means + sd * noise, columns=[f"{time} min" for time in times])
    return readings.assign(Product=name, Vessel=range(unit_count))


def compare_products(*products, **options) -> Comparison:
    """Return the first comparison of `products` with the one called "Ref", under the `options` of `elute.compare`."""
    return elute.compare(pd.concat(products, ignore_index=True), reference="Ref", **options).comparisons[0]


def get_outcomes(comparison: Comparison) -> dict[str, tuple[str, str]]:
    """Return the verdict of `comparison`, and the method that decided it, for each guideline."""
    return {key: (evaluation.verdict, evaluation.method) for key, evaluation in comparison.evaluations.items()}
