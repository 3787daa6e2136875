"""Known parameters of the binding model."""

import numpy as np

TRUE_VALUES = {"K0": 500, "gamma": 0.8, "q0": 0.4, "d_s": 100, "D": 2e-21}
# On the fitted scale, which is logarithmic except for gamma.
TRUE_PARAMETERS = np.array([value if symbol == "gamma" else np.log(value) for symbol, value in TRUE_VALUES.items()])
