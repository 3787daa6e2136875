"""Reproductions of published studies, with the validation on held-out groups that they lacked.

coating, nanocarrier, ultrasound
    One package for each study. Its ``study`` module runs it, and its ``result`` module holds the tables.
fitting
    Tunes and fits one estimator in one fold.
scoring
    Computes tables of metrics from predictions.
splits
    Parses the names of validation splits.
"""
