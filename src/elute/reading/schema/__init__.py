"""Inference of what each column of a long table means, and of which rows belong together.

`roles.infer_schema` runs the steps in order and returns a frozen `InferredTable`.

- `overrides`: the roles that the user assigned.
- `inference_state`: the parsed columns and the candidate features, which the steps share.
- `value_columns`: selection of the target and time columns.
- `column_loading`: parsing of each remaining column as numbers or categories.
- `leakage`: exclusion of columns that reveal a target. It recognizes them by header (`outcome_headers`) and by value
  (`target_formulas`, `fitted_constants`, `designs`).
- `times`: the time column, and the features that must be constant along a curve.
- `stages`: the curves along which the medium changes.
- `derived_columns`, `quantities`: features computed from text, and features with a physical meaning.
- `labels`, `groups`, `materials`: the columns that name rows, and the groups that validation keeps together.
- `targets`: the bounds and validation of each target.
- `curve_ids`: identification of the curves in a table of dissolution profiles.
"""
