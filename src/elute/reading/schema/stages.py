"""Recognition of staged tests, in which the medium changes along a curve, as from pH 1.2 to pH 6.8.

Every row of such a curve gets the whole sequence, "1.2 then 6.8", as its condition. The curve then stays one curve,
and differs from a test of the same product in either medium alone.
"""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from elute.core.grouping import factorize_rows
from elute.core.messages import format_names
from elute.core.notes import MinorNote
from elute.core.table_grouping import factorize_columns
from elute.core.typing import FloatArray, IntArray
from elute.data.header_patterns import (
    NAME_KINDS,
    AssayRole,
    ColumnKind,
    classify_assay_header,
    classify_header,
    normalize_header,
)
from elute.data.profiles import STAGE_SEPARATOR
from elute.data.schema import Roles
from elute.reading.parsing.columns import ColumnParser
from elute.reading.schema.inference_state import InferenceState
from elute.reading.schema.times import find_time_varying_columns

# Heuristic: a simulated gastrointestinal transit has at most this many media. More values are measurements.
MAX_STAGE_COUNT = 6
# Heuristic: a stage is a separate test if it starts below this fraction of the last reading of the previous stage, and
# then rises. That reading must itself exceed this fraction of the highest, or it may be noise about zero.
RESTART_FRACTION = 0.5

_STAGE_HEADER_PATTERN = re.compile(
    r"(?:(?:dissolution|release|test) )?(?:stage|phase|step|period|fluid|solution|environment|compartment|condition)"
    r"|(?:.* )?(?:medium|media|buffer)(?: .*)?"
)


def select_stage_columns(names: Sequence[str], assigned_conditions: Collection[str]) -> list[str]:
    """Return those of `names` that may change between stages: `assigned_conditions`, and columns on the medium."""
    return [
        name
        for name in names
        if name in assigned_conditions
        or classify_header(name) is ColumnKind.CONDITION
        or classify_assay_header(name) is AssayRole.VOLUME
        or _STAGE_HEADER_PATTERN.fullmatch(normalize_header(name))
    ]


def find_stage_sequences(
    media: pd.DataFrame, key_index: IntArray, time: FloatArray, values: FloatArray | None = None
) -> pd.DataFrame:
    """Return the columns of `media` that change along a curve, with the sequence of stages in each row of that curve.

    Parameters
    ----------
    media
        The text of each row in the columns that may change between stages; NaN if the cell is empty.
    key_index
        A code that is equal for the rows of one curve. Several curves may share it.
    time
        The time of each row.
    values
        The reading of each row, if it is known.
    """
    medium_index = np.where(media.isna().all(axis=1), -1, factorize_columns(media, list(media.columns)))
    if len(np.unique(medium_index[medium_index >= 0])) < 2:
        return media[[]]
    readings = pd.DataFrame({"medium": medium_index, "time": time, "value": np.nan if values is None else values})
    segment_index = (readings["time"].groupby(key_index).diff() < 0).groupby(key_index).cumsum().to_numpy()
    # Curves that share a key differ in their position in the table, or in a condition that stays constant.
    subdivisions = [np.zeros(len(media), int), segment_index]
    subdivisions += [factorize_columns(media, [name]) for name in media.columns]

    curve_index = np.full(len(media), -1)
    for subdivision in subdivisions:
        block_index = factorize_rows([key_index, subdivision], len(media))
        is_unassigned = curve_index < 0
        staged_blocks = _find_staged_blocks(readings.assign(block=block_index)[is_unassigned])
        is_staged = is_unassigned & np.isin(block_index, staged_blocks)
        curve_index = np.where(is_staged, curve_index.max() + 1 + block_index, curve_index)

    staged_rows = np.flatnonzero(curve_index >= 0)
    staged_rows = staged_rows[np.lexsort((_get_first_times(readings, curve_index)[staged_rows], time[staged_rows]))]
    sequences = {}
    for name in media.columns:
        texts = media[name].iloc[staged_rows].groupby(curve_index[staged_rows])
        if (texts.nunique() > 1).any():
            sequence_by_curve = texts.agg(lambda stages: STAGE_SEPARATOR.join(stages.dropna().unique()))
            sequence = pd.Series(curve_index, media.index).map(sequence_by_curve[sequence_by_curve != ""])
            sequences[name] = sequence.fillna(media[name]).astype("str")
    return pd.DataFrame(sequences, index=media.index)


def describe_stages(sequences: pd.DataFrame) -> MinorNote:
    """Return a note on the result of `find_stage_sequences`, which must have a column."""
    texts = sequences.iloc[:, 0].dropna()
    example = texts[texts.str.contains(STAGE_SEPARATOR)].iloc[0]
    return MinorNote(
        f"Rows over which {format_names(sequences.columns)} changes with time were read as one curve: '{example}'."
    )


def join_training_stages(
    state: InferenceState, time_column: str, target_column: str, study_column: str | None
) -> list[str]:
    """Make categories of the candidates of `state` that change between stages, and return their names.

    A sequence that all curves share describes none of them, so its column is removed unless it has a role.
    """
    frame = state.frame
    stage_columns = select_stage_columns(state.candidates, state.overrides.condition)
    if not stage_columns:
        return []
    time = frame[time_column].to_numpy()
    label_columns = [*state.overrides.id, *state.find_candidates(*NAME_KINDS), *filter(None, [study_column])]
    other_columns = [name for name in state.candidates if name not in (*stage_columns, *label_columns)]
    varying_columns = find_time_varying_columns(frame, time, label_columns, other_columns)
    key_columns = [*label_columns, *(name for name in other_columns if name not in varying_columns)]
    sequences = find_stage_sequences(
        _convert_to_text(frame[stage_columns]),
        factorize_columns(frame, key_columns),
        time,
        frame[target_column].to_numpy(),
    )
    if sequences.empty:
        return []
    state.parser.add_note(describe_stages(sequences))
    state.frame = frame.assign(**{name: sequences[name] for name in sequences.columns})
    state.remove_candidates(
        [name for name in sequences.columns if sequences[name].nunique() == 1 and name not in state.protected_columns]
    )
    return [name for name in sequences.columns if name in state.candidates]


def join_query_stages(parser: ColumnParser, frame: pd.DataFrame, roles: Roles) -> None:
    """Give, in `frame`, each staged curve one value of every feature of `roles` that changes between its stages.

    A categorical feature gets the sequence. A numeric feature cannot hold one, so it gets the value of the last stage.
    """
    stage_columns = select_stage_columns(roles.source_columns, roles.condition_features)
    if not stage_columns or roles.time_column is None:
        return
    other_columns = [name for name in (*roles.source_columns, *roles.spectrum_columns) if name not in stage_columns]
    key_index = factorize_columns(frame, [roles.group_column, roles.id_column, *other_columns])
    sequences = find_stage_sequences(
        _convert_to_text(frame[stage_columns]), key_index, frame[roles.time_column].to_numpy()
    )
    if not sequences.empty:
        parser.add_note(describe_stages(sequences))
    for name in sequences.columns:
        if name in roles.numeric_features:
            frame[name] = sequences[name].str.split(STAGE_SEPARATOR).str[-1].astype(float)
            parser.add_note(
                f"'{name}' changes along a curve, but the model was trained on constant values. The whole curve was "
                "predicted for the last stage. Train on staged tests to predict them."
            )
        else:
            frame[name] = sequences[name]


def complete_given_stages(given: pd.DataFrame, query: pd.DataFrame, roles: Roles) -> None:
    """Give the rows of `given` that cover only the first stages of a curve of `query` that curve's whole sequence."""
    stage_columns = [
        name
        for name in select_stage_columns(roles.categorical_features, roles.condition_features)
        if query[name].str.contains(STAGE_SEPARATOR).any()
    ]
    has_ids = roles.id_column in given and roles.id_column in query
    key_columns = [str(roles.id_column)] if has_ids else []
    for name in stage_columns:
        known_media = query[[*key_columns, name]].dropna().drop_duplicates()
        completions: dict[tuple[str, ...], set[str]] = {}
        for *key, sequence in known_media.itertuples(index=False):
            stages = sequence.split(STAGE_SEPARATOR)
            for stage_count in range(1, len(stages) + 1):
                completions.setdefault((*key, STAGE_SEPARATOR.join(stages[:stage_count])), set()).add(sequence)
        rows = given[[*key_columns, name]].itertuples(index=False, name=None)
        texts = [min(completions[row]) if len(completions.get(row, ())) == 1 else row[-1] for row in rows]
        given[name] = pd.Series(texts, given.index, dtype="str")


def _find_staged_blocks(readings: pd.DataFrame) -> IntArray:
    """Return the blocks of `readings` whose media follow each other in time, and whose values do not start again."""
    readings = readings[(readings["medium"] >= 0) & readings["time"].notna()].sort_values("time", kind="stable")
    stages = readings.groupby(["block", "medium"]).agg(
        start=("time", "min"),
        end=("time", "max"),
        time_count=("time", "nunique"),
        first_value=("value", "first"),
        last_value=("value", "last"),
    )
    stages = stages.reset_index().sort_values(["block", "start", "end"])
    previous = stages.groupby("block").shift()
    # The sample at the change of medium may be listed under both stages.
    shares_boundary = (stages["start"] == previous["end"]) & (stages["time_count"] > 1) & (previous["time_count"] > 1)
    is_consecutive = previous["end"].isna() | (stages["start"] > previous["end"]) | shares_boundary
    is_restart = (
        (stages["first_value"] < RESTART_FRACTION * previous["last_value"])
        & (previous["last_value"] > RESTART_FRACTION * stages.groupby("block")["last_value"].transform("max"))
        & (stages["last_value"] > stages["first_value"])
    )
    blocks = stages.assign(is_valid=is_consecutive & ~is_restart).groupby("block")
    is_staged = blocks["is_valid"].all() & blocks.size().between(2, MAX_STAGE_COUNT) & (blocks["time_count"].max() > 1)
    return is_staged.index[is_staged].to_numpy(int)


def _get_first_times(readings: pd.DataFrame, curve_index: IntArray) -> FloatArray:
    """Return for each row of `readings` the time at which its medium starts in its curve of `curve_index`."""
    return readings["time"].groupby([curve_index, readings["medium"]]).transform("min").to_numpy()


def _convert_to_text(columns: pd.DataFrame) -> pd.DataFrame:
    """Return `columns` with each number as text, and NaN for a missing value."""
    return columns.apply(
        lambda column: column if column.dtype == "str" else column.map("{:.12g}".format, "ignore").astype("str")
    )
