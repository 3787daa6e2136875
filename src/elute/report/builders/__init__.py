"""Functions that build the `Report` of a result, in modules named after the result's package; see `registry`."""
