"""The coating study: drug release predicted from Raman spectra.

estimators
    Defines the study's boosting models, their searches and their ensembles.
splits
    Assigns the readings to folds by coating, by medium or by row.
study
    Cross-validates the study's models and the reference models.
result
    Derives the scores, rank tests and descriptive statistics from the predictions.
"""
