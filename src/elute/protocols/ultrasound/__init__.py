"""The ultrasound study: release under pulses, predicted from time and power.

estimators
    Tunes and fits the study's random forest and support vector regressors.
splits
    Selects the training and test points for each ligand and power.
study
    Fits the study's models and the reference models.
result
    Derives the scores and descriptive statistics.
"""
