"""Fitting and validation of the ensemble model.

- `trainer` is the entry point: it trains a model of every target of a dataset.
- `fit_plan` lists the fits of one target's nested cross-validation, and `target_plans` chooses the plans for a dataset.
- `cross_validation` executes plans, after `tuning` has chosen each fit's hyperparameters.
- `out_of_fold` collects the held-out predictions, and `evaluation` and `forecast_evaluation` score them.
- `validation` and `result` define the results, and `schemes` names the ways of holding data out.
- `physical_parameters` and `regression_tables` add the tables of the physics and quadratic models.
"""
