"""The gemcitabine study: encapsulation efficiency and loading of nanocarriers, for any drug.

estimators
    Defines the study's models, the physics-informed network and its ablations.
splits
    Assigns the rows to the cross-validation folds, the hold-out set and the extrapolation test.
reference_models
    Predicts with the baseline and with Elute's default model.
study
    Fits the models, and explains the best one for each target.
surfaces
    Computes response surfaces and optimal ranges by partial dependence.
result
    Derives the scores and descriptive statistics.
"""
