"""Trained models, and their training.

base, distribution, prediction
    The interfaces `Model` and `PredictiveDistribution`, and the prediction tables that are written against them.
ensemble, pulsed
    The two implementations: a weighted ensemble for curves and single values, and a kinetic law for pulsed release.
curves, uncertainty, forecasting
    The ensemble's time grid and target transform, its calibration, and its continuation of partly observed curves.
training
    Nested grouped cross-validation, tuning and evaluation.
config, model_choice, provenance
    Which estimators a model has, and the record of how it was trained.
observations, matched_observations, domain, stored_dataset, dataset_merging
    Training and query data in the forms that models need.
"""
