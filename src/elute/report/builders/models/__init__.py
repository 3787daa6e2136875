"""Builders of the reports of `train` and `predict`.

The registry imports each module separately, so that a prediction's report does not load the training code.
"""
