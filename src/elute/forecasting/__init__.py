"""Forecasts of the rest of a release curve from its early readings, without training data.

- `product_kinds` holds the hyperparameters of each kind of product.
- `prior` simulates release curves from them, and `library` tabulates those.
- `posterior` conditions the simulated curves on the readings of one curve.
- `summaries` derives release times and the next sampling time from a posterior.
- `profile_forecasts` applies these to `Profiles`, and `result` holds the outcome.
"""
