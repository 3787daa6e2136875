"""Comparison of many prototypes that have few units."""

import numpy as np
import pandas as pd

import elute
from elute.report.registry import build_report

TIMES = np.array([10, 15, 30, 45, 60])
RATE_BY_PRODUCT = {"Ref": 0.03, "A": 0.01, "B": 0.031, "C": 0.06, "D": 0.025}


def compare_prototypes(unit_count):
    rng = np.random.default_rng(0)
    rows = [
        (product, unit, time, -100 * np.expm1(-rate * time) + rng.normal(0, 0.5))
        for product, rate in RATE_BY_PRODUCT.items()
        for unit in range(1, unit_count + 1)
        for time in TIMES
    ]
    table = pd.DataFrame(rows, columns=["Product", "Vessel", "Time (min)", "Release (%)"])
    return elute.compare(table)


def test_screening_is_sorted_by_f2_with_one_caveat():
    result = compare_prototypes(unit_count=3)
    (summary,) = build_report(result).summaries

    assert result["test"].tolist() == ["B", "D", "C", "A"]
    assert "2 of 4 products. The closest is B" in summary.headline
    assert str(result).count("12 units") == 1


def test_full_tests_keep_their_order_and_verdicts():
    result = compare_prototypes(unit_count=12)

    assert result["test"].tolist() == ["A", "B", "C", "D"]
    assert len(build_report(result).summaries) == 4
