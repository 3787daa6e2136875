"""Transformations of raw inputs into the features that estimators take."""
