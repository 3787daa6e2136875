"""The model of release under pulses of ultrasound, light or heat.

- `runs` holds the training runs with their pulses, and `run_dataset` assigns the roles of their labels.
- `law` is the fitted release law, whose least-squares problem is in `objective`.
- `error_model` calibrates the intervals.
- `trainer` fits the model, `cross_validation` predicts held-out runs and powers, and `result` holds the outcome.
- `model`, `predictor` and `distribution` predict.
"""
