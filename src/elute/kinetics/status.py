"""The outcome of fitting one law to one curve."""

import numpy as np

# Codes are plain integers because they are stored in arrays. Those below NOT_CONVERGED can be ranked.
OK = 0
AT_BOUND = 1
NOT_IDENTIFIED = 2
NOT_CONVERGED = 3
FAILED = 4
TOO_FEW_POINTS = 5

# The values of the column `status`, indexed by code.
STATUS_LABELS = np.array(["ok", "at bound", "not identified", "not converged", "failed", "too few points"], object)
