"""Similarity of dissolution profiles under regulatory guidelines.

`guidelines` defines the rulebooks, and is the only module to edit when adding one. `pairing` matches test products
with their references. `evaluator` computes the statistics of a pair (`f2`, `bootstrap`, `msd`), checks its
`conditions`, and reaches a verdict by `decision`. `comparison` and `result` tabulate the outcome.

Nothing is imported here, so that a user of `f2` or `guidelines` does not load pandas.
"""
