"""The model for small tables: a Gaussian process whose hyperparameters are averaged over their posterior.

- `inputs`, `kernel`, `sampler` and `posterior` are the process: its inputs, covariance and prior, and their sampling.
- `target_model` and `partitioned_predictions` are what the models of single values and of curves share.
- `scalars` and `links` model a single value.
- `curves` models curves as the states of `registration`, with `curve_errors` and `curve_predictions`.
- `curve_conditioning` and `given_curves` condition them on given points.
"""
