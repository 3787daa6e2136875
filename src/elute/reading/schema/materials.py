"""Grouping of the rows of a table with spectra by material, so that validation keeps each material together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.grouping import factorize_sorted
from elute.core.table_grouping import count_codes, count_distinct_within, factorize_columns, merge_linked_codes
from elute.core.typing import IntArray
from elute.data.dataset import MIN_GROUP_COUNT
from elute.data.header_patterns import ColumnKind, classify_header
from elute.data.spectra import SPECTRUM_COLUMN, Spectra
from elute.preprocessing.spectra import compute_spectral_shapes
from elute.reading.schema.inference_state import InferenceState
from elute.reading.schema.labels import MIN_FORMULATION_COUNT

# Heuristic: a column names the materials if at least this fraction of the spectra each have one value of it.
MIN_NAMED_SPECTRUM_FRACTION = 0.8
# Heuristic distances between spectral shapes, relative to the median distance: the largest between copies of one
# spectrum, between nearly equal spectra, and between replicate measurements of one material.
MAX_COPY_DISTANCE = 0.005
MAX_NEAR_DUPLICATE_DISTANCE = 0.05
MAX_REPLICATE_DISTANCE = 0.35
# Heuristic: replicates are this many times closer to each other than to any other material.
MIN_SEPARATION_RATIO = 2.5
# Prevents division by zero if most spectra have the same shape.
MIN_MEDIAN_DISTANCE = 1e-6
# Clustering stores the distance of every pair: 400 MB at this count.
MAX_SPECTRUM_COUNT = 10_000

# The batch in a name such as "B2_07".
_BATCH_PREFIX_PATTERN = r"^(.+)[ _./-]\d{1,3}$"


def select_material_columns(state: InferenceState) -> list[str]:
    """Return the candidates of `state` that name the spectra, most distinct first, and remove them.

    As features, they would put every new material outside the applicability domain.
    """
    frame = state.frame
    spectrum_index = factorize_columns(frame, [SPECTRUM_COLUMN])

    def is_material_column(name: str) -> bool:
        if not state.is_categorical(name) or classify_header(name) is ColumnKind.CONDITION:
            return False
        if frame[name].nunique() <= max(count_codes(spectrum_index) / 2, 1):
            return False
        has_one_name = count_distinct_within(spectrum_index, factorize_columns(frame, [name])) == 1
        return bool(np.mean(has_one_name) >= MIN_NAMED_SPECTRUM_FRACTION)

    names = [name for name in state.candidates if name not in state.protected_columns and is_material_column(name)]
    state.remove_candidates(names)
    return sorted(names, key=lambda name: -frame[name].nunique())


def merge_groups_by_name(
    state: InferenceState, group_index: IntArray, material_columns: Sequence[str], id_column: str | None
) -> IntArray:
    """Merge the groups of `group_index` that share a value of `material_columns`, or a batch prefix in `id_column`."""
    frame = state.frame
    material_indices = [
        np.where(frame[name].isna(), len(frame) + group_index, factorize_columns(frame, [name]))
        for name in material_columns
    ]
    group_index = merge_linked_codes(group_index, *material_indices)
    if id_column is None:
        return group_index
    batch_index = _find_batches(frame[id_column])
    if batch_index is None:
        return group_index
    state.parser.add_note(
        f"Entries of '{id_column}' that differ only in their last number were kept together, as "
        f"{count_codes(batch_index)} batches (`group` chooses another column)."
    )
    return merge_linked_codes(group_index, batch_index)


def merge_groups_by_spectrum(
    group_index: IntArray, spectra: Spectra, row_digests: pd.Series, *, has_study_column: bool
) -> IntArray:
    """Merge the groups of `group_index` that have equal or nearly equal `spectra`.

    `row_digests` identifies each row's spectrum. With `has_study_column`, at least half of the groups remain.
    """
    if len(spectra) > MAX_SPECTRUM_COUNT:
        raise EluteError(
            f"There are {len(spectra):,} different spectra; the limit is {MAX_SPECTRUM_COUNT:,}. Average replicates."
        )
    spectrum_index = np.searchsorted(spectra.digests, row_digests.to_numpy(str))
    distinct_group_count = count_codes(merge_linked_codes(group_index, spectrum_index))
    # In a continuous series of blends, merging all neighbors would leave a single group.
    if has_study_column:
        min_group_count = max(distinct_group_count / 2, MIN_GROUP_COUNT)
    else:
        min_group_count = min(MIN_FORMULATION_COUNT, distinct_group_count)
    groupings = [merge_linked_codes(group_index, clusters[spectrum_index]) for clusters in _cluster_spectra(spectra)]
    return next((grouping for grouping in groupings if count_codes(grouping) >= min_group_count), groupings[-1])


def _find_batches(ids: pd.Series) -> IntArray | None:
    """Return each row's batch index if `ids` consist of a batch and a unit number, and otherwise None.

    The units of one batch differ in their spectra, so equal features do not identify them.
    """
    prefixes = ids.str.extract(_BATCH_PREFIX_PATTERN)[0].str.casefold()
    if prefixes.isna().any() or not MIN_FORMULATION_COUNT <= prefixes.nunique() <= ids.nunique() / 2:
        return None
    return factorize_sorted(prefixes.to_numpy(str))


def _cluster_spectra(spectra: Spectra) -> list[IntArray]:
    """Return alternative cluster indices of `spectra`, from the coarsest to the one that merges only copies."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist

    if len(spectra) < MIN_GROUP_COUNT:
        return [np.arange(len(spectra))]
    distances = pdist(compute_spectral_shapes(spectra.preprocessed_intensities))
    # Complete linkage bounds the diameter of each cluster.
    tree = linkage(distances / max(np.median(distances), MIN_MEDIAN_DISTANCE), "complete")
    heights = tree[:-1, 2]
    next_heights = tree[1:, 2]
    is_replicate_height = (heights > MAX_NEAR_DUPLICATE_DISTANCE) & (heights < MAX_REPLICATE_DISTANCE)
    separating_heights = heights[is_replicate_height & (next_heights > MIN_SEPARATION_RATIO * heights)]
    cut_heights = (*separating_heights[::-1], MAX_NEAR_DUPLICATE_DISTANCE, MAX_COPY_DISTANCE)
    return [fcluster(tree, height, "distance") - 1 for height in cut_heights]
