"""Cross-validation splits and hyperparameter search."""
