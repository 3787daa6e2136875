"""The settings of a release test, and the volumes that they give for each sample."""

from dataclasses import dataclass

import numpy as np

from elute.assay.sampling_correction import compute_medium_volumes
from elute.core.exceptions import EluteError
from elute.core.typing import FloatArray, IntArray
from elute.data.header_patterns import AssayRole
from elute.data.profiles import Profiles
from elute.reading.builders.assay import AssaySetting, read_setting
from elute.reading.parsing.columns import ColumnParser

FULL_EXCHANGE_KEYWORDS = ("all", "full")
# Withdrawing exactly the remaining medium must not fail because of rounding.
VOLUME_RELATIVE_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class VesselSettings:
    """The release test as the user described it. Each setting is a number, a text with a unit, a header or None.

    Attributes
    ----------
    volume
        Initial volume of the medium, in mL by default.
    withdrawn
        Volume of each sample, or "all" for a full exchange of the medium.
    replaced
        Volume of fresh medium added after each sample. None means as much as was withdrawn.
    dose
        Mass of drug that corresponds to 100% release, in mg by default.
    solubility
        Solubility of the drug in the medium, in mg/mL by default.
    """

    volume: AssaySetting
    withdrawn: AssaySetting
    replaced: AssaySetting
    dose: AssaySetting
    solubility: AssaySetting


@dataclass(frozen=True, kw_only=True)
class SampleVolumes:
    """Volumes in mL, each of shape (sample_count,).

    Attributes
    ----------
    initial
        Volume of the medium at the start of the sample's curve.
    withdrawn, replaced
        Volume removed, and then added, at the sample. Both are zero at time zero.
    medium
        Volume in the vessel just before the sample.
    """

    initial: FloatArray
    withdrawn: FloatArray
    replaced: FloatArray
    medium: FloatArray


def read_sample_volumes(
    columns: ColumnParser, vessel: VesselSettings, samples: Profiles, row_indices: IntArray
) -> SampleVolumes:
    """Resolve the volumes of `vessel` for each of `samples`, which are at `row_indices` of `columns`.

    Raises
    ------
    EluteError
        If a volume is missing, or a sample is larger than the remaining medium.
    """
    curve_indices = samples.curve_index
    is_sampled = samples.time > 0
    initial_volumes = _read_initial_volumes(columns, vessel.volume, row_indices, curve_indices)

    is_full_exchange = str(vessel.withdrawn).casefold() in FULL_EXCHANGE_KEYWORDS
    withdrawn_volumes: FloatArray | None = initial_volumes
    if not is_full_exchange:
        withdrawn_volumes = read_setting(columns, AssayRole.WITHDRAWN, vessel.withdrawn, row_indices, curve_indices)
    if withdrawn_volumes is None:
        raise EluteError(
            "Give the volume of each sample with `withdrawn`: a number of mL, 'all' if the whole medium is exchanged, "
            "or 0 if nothing is taken out."
        )

    replaced_setting = 0 if vessel.replaced == "none" else vessel.replaced
    replaced_volumes = read_setting(columns, AssayRole.REPLACED, replaced_setting, row_indices, curve_indices)
    if replaced_volumes is None:
        replaced_volumes = withdrawn_volumes
        if withdrawn_volumes.any() and not is_full_exchange:
            columns.add_note("Each sample was taken to be replaced by fresh medium. If it was not, give `replaced=0`.")
    elif is_full_exchange:
        # A full exchange removes the volume that was added after the previous sample.
        has_previous_sample = np.r_[False, is_sampled[:-1] & (np.diff(curve_indices) == 0)]
        withdrawn_volumes = np.where(has_previous_sample, np.roll(replaced_volumes, 1), initial_volumes)

    withdrawn_volumes = withdrawn_volumes * is_sampled
    replaced_volumes = replaced_volumes * is_sampled
    volumes = SampleVolumes(
        initial=initial_volumes,
        withdrawn=withdrawn_volumes,
        replaced=replaced_volumes,
        medium=compute_medium_volumes(curve_indices, initial_volumes, withdrawn_volumes, replaced_volumes),
    )
    _validate_remaining_medium(samples, volumes)
    return volumes


def _read_initial_volumes(
    columns: ColumnParser, volume: AssaySetting, row_indices: IntArray, curve_indices: IntArray
) -> FloatArray:
    """Return the setting `volume` for each of `row_indices`, which must be constant within a curve."""
    volumes = read_setting(columns, AssayRole.VOLUME, volume, row_indices, curve_indices)
    if volumes is None:
        raise EluteError("Give the volume of the medium with `volume`, such as `volume=900` (mL).")
    first_volumes = volumes[np.searchsorted(curve_indices, curve_indices)]
    changed_indices = np.flatnonzero(volumes != first_volumes)
    if len(changed_indices):
        index = changed_indices[0]
        raise EluteError(
            f"The volume changes along a curve, from {first_volumes[index]:g} to {volumes[index]:g} mL. "
            "Give the starting volume with `volume`; `withdrawn` and `replaced` account for changes."
        )
    return volumes


def _validate_remaining_medium(samples: Profiles, volumes: SampleVolumes) -> None:
    """Raise `EluteError` if any of `samples` withdraws more medium than the vessel holds."""
    is_overdrawn = (volumes.withdrawn > volumes.medium * (1 + VOLUME_RELATIVE_TOLERANCE)) | (volumes.medium <= 0)
    overdrawn_indices = np.flatnonzero((samples.time > 0) & is_overdrawn)
    if len(overdrawn_indices):
        index = overdrawn_indices[0]
        raise EluteError(
            f"At {samples.format_time(samples.time[index])}, '{samples.curves.ids[samples.curve_index[index]]}' has "
            f"{volumes.medium[index]:g} mL of medium, but {volumes.withdrawn[index]:g} mL are withdrawn. "
            "Check `volume`, `withdrawn` and `replaced`."
        )
