"""Options that several commands share. Each command documents them in its own docstring."""

from os import PathLike
from typing import Annotated

from elute.commands.options.declaration import Option

OUTPUT_GROUP = "Output"
PULSE_GROUP = "Pulsed release (found from the table unless given)"
SEARCH_GROUP = "Search"

DATA_ARGUMENT = Option(positional_name="FILE", label="Table")
MODEL_ARGUMENT = Option(positional_name="MODEL", label="Model", kind="model")

# The app chooses the output paths itself.
OutputPath = Annotated[str | PathLike[str] | None, Option(group=OUTPUT_GROUP, is_in_app=False)]
Force = Annotated[bool, Option(group=OUTPUT_GROUP, is_in_app=False)]

Dose = Annotated[float | str | None, Option(label="Amount that is 100%")]
Level = Annotated[float, Option(label="Interval level")]
GivenSheet = Annotated[str | None, Option(label="Sheet of the measurements")]

PowerColumn = Annotated[str | None, Option(group=PULSE_GROUP, suggestions="columns")]
Pulse = Annotated[str | tuple[float, float] | None, Option(group=PULSE_GROUP)]
PulseStart = Annotated[float | None, Option(group=PULSE_GROUP)]

SearchCount = Annotated[int | None, Option(group=SEARCH_GROUP)]
# The app sends nothing to another computer.
Scheduler = Annotated[str | None, Option(group=SEARCH_GROUP, is_in_app=False)]
