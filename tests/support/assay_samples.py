"""A release test that is small enough to calculate by hand."""

import numpy as np
import pandas as pd

HOURS = [1, 2, 4, 8]
CONCENTRATIONS = np.array([10.0, 25, 40, 50])
SAMPLE_TABLE = pd.DataFrame({"Time (h)": HOURS, "Concentration (µg/mL)": CONCENTRATIONS})
VESSEL_OPTIONS = {"volume": 25, "dose": 2, "withdrawn": 2}
# With each sample replaced by fresh medium.
EXPECTED_RELEASE_PERCENTS = [12.5, 32.25, 53.5, 70.0]
