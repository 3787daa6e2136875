"""The ensemble model of release curves and scalar targets.

`model` holds one `target_model` for each target, and returns a `distribution`. `conditioning` selects the
observations on which predictions are conditioned, and `consistency` tests a loaded model.

`members` fits the base models: `row_member` estimators, the `release_network` and the `baseline`. Their
`member_predictions` are combined by `weights`, or by one of the `weighting_methods` that the user selects.
`loading_constraint` derives drug loading from encapsulation efficiency.
"""
