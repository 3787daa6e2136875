import numpy as np
import pandas as pd
import pytest

from elute.core.result import to_json_compatible


@pytest.mark.parametrize("container", [np.array, pd.Series, pd.Index, list, tuple])
def test_to_json_compatible_converts_sequence_with_missing_value(container):
    assert to_json_compatible({"values": container([1.5, np.nan])}) == {"values": [1.5, None]}
