"""Reading of any table of release against time as `Profiles`.

- `loading` reads the source and resolves the user's options.
- `columns` finds the columns of time and release.
- `curves` arranges a column's values by curve and time.
- `release` checks that the values are cumulative release, and finds their scale.
"""

from elute.reading.builders.profiles.columns import find_release_column, find_time_column
from elute.reading.builders.profiles.curves import arrange_curves, describe_repeated_time
from elute.reading.builders.profiles.loading import CurveData, CurveOptions, get_stacked_options, open_curve_table
from elute.reading.builders.profiles.release import build_release_profiles, convert_to_released, read_profiles

__all__ = [
    "CurveData",
    "CurveOptions",
    "arrange_curves",
    "build_release_profiles",
    "convert_to_released",
    "describe_repeated_time",
    "find_release_column",
    "find_time_column",
    "get_stacked_options",
    "open_curve_table",
    "read_profiles",
]
