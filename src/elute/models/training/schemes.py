"""The validation schemes that put a model's score on held-out groups in context."""

from enum import Enum


class ValidationScheme(Enum):
    """A way to hold out or predict data. Each value is the scheme's label in tables, which list them in this order."""

    # Held-out groups, predicted from the test conditions without the other features.
    CONDITIONS_ONLY = "New group, conditions only"
    # Held-out groups, predicted without the features that are measured after manufacture.
    PROCESS_ONLY = "New group, before making"
    # Held-out formulations, with the rest of their group in training.
    KNOWN_GROUP = "Known group"
    # Held-out rows, with the rest of their curve in training. This score is optimistic.
    SHUFFLED_ROWS = "Shuffled rows"
    # All pulsed runs at a held-out power.
    NEW_POWER = "New power"
    # The same runs, predicted by interpolation between the mean curves at the neighboring powers.
    NEW_POWER_INTERPOLATION = "New power, interpolation"
