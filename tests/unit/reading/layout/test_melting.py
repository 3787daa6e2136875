"""Tests of the cost of reshaping a wide table."""

import tracemalloc

import pandas as pd
import pytest

from elute.reading.source import read_table


def measure_peak_bytes(curve_count):
    curves = {f"Lot{number}x": [10.5, 25.0, 45.0, 70.0, 85.0, 95.0] for number in range(curve_count)}
    frame = pd.DataFrame({"Time (h)": [1, 2, 4, 8, 12, 24], **curves})
    tracemalloc.start()
    try:
        read_table(frame)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return peak_bytes


@pytest.mark.slow
def test_memory_is_linear_in_column_count():
    assert measure_peak_bytes(600) < 4 * measure_peak_bytes(200)
