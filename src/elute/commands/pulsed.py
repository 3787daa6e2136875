"""Reading of pulsed-release runs, for ``train`` and ``protocol``."""

from collections.abc import Sequence

from elute.core.exceptions import EluteError
from elute.core.parameters import format_parameter
from elute.data.pulse_schedule import parse_pulse_timing
from elute.models.pulsed.runs import PulsedRuns
from elute.reading.builders.long_table import TRACE_TABLE_OPTIONS
from elute.reading.builders.traces import read_traces
from elute.reading.layout.raw_table import RawTable
from elute.reading.schema.overrides import ReadOptions, RoleOverrides

_APPLICABLE_OPTIONS = ("target", "time", "id", "group", "ignore", "descriptor", *TRACE_TABLE_OPTIONS)


def get_pulsed_role_overrides(roles: ReadOptions) -> RoleOverrides:
    """Return the column roles among `roles` that apply to pulsed release."""
    return RoleOverrides.from_options(
        target=roles.get("target"),
        time=roles.get("time"),
        id=roles.get("id"),
        group=roles.get("group"),
        ignore=roles.get("ignore"),
        descriptor=roles.get("descriptor"),
    )


def read_pulsed_runs(
    labeled_tables: Sequence[tuple[str, RawTable]],
    roles: ReadOptions,
    *,
    power: str | None,
    pulse: str | tuple[float, float] | None,
    pulse_start: float | None,
) -> PulsedRuns:
    """Build the runs in `labeled_tables`. Raise `EluteError` if one of `roles` does not apply to pulsed release."""
    rejected_names = [name for name, value in roles.items() if value is not None and name not in _APPLICABLE_OPTIONS]
    if rejected_names:
        raise EluteError(f"{format_parameter(rejected_names[0])} does not apply to pulsed release. Leave it out.")
    schedule = parse_pulse_timing(pulse, pulse_start)
    overrides = get_pulsed_role_overrides(roles)
    traces = read_traces(labeled_tables, overrides, power, is_release=True)
    return PulsedRuns.from_traces(
        traces, schedule=schedule, start=pulse_start, group_names=overrides.group, descriptor_names=overrides.descriptor
    )
