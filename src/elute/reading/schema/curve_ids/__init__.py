"""Which rows of a long table form one curve, which curves are replicates of one product, and their names.

- `key_columns` encodes the columns that may distinguish curves.
- `replicates` finds the columns that distinguish the units of one product.
- `numbered_names` checks against the readings whether numbered names are replicates.
- `replicate_checks` checks against the readings whether labeled units are replicates.
- `names` builds the names and remarks of curves.
- `identification` combines these steps.
"""

from elute.reading.schema.curve_ids.identification import identify_curves

__all__ = ["identify_curves"]
