"""Kinetic laws, their least-squares fits, and model-free summaries of release curves.

`equations` defines the law families, and is the only module to edit when adding one. `registry` resolves names such
as ``weibull+lag``. `fitting.fit_laws` groups the curves into batches, fits each law with `solver`, and returns the
table from which `result.Kinetics` derives its other tables.

Nothing is imported here, so that a user of `summaries` does not load the solver.
"""
