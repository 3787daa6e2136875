"""Builder of the spectra of a dataset: validated, interpolated on a common axis and preprocessed."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from elute.core.exceptions import DataError
from elute.core.typing import FloatArray
from elute.data.spectra import (
    SPECTRUM_COLUMN,
    Spectra,
    SpectralPreprocessing,
    Spectrum,
    check_model_ordinate,
    find_common_ordinate,
)
from elute.preprocessing.spectra import preprocess_spectra
from elute.reading.builders.spectrum_checks import (
    AxisRange,
    describe_defect,
    describe_gap,
    find_typical_range,
    get_axis_bounds,
    remove_padding,
)
from elute.reading.layout.raw_table import RawTable


def build_spectra(
    table: RawTable,
    frame: pd.DataFrame,
    label_headers: Sequence[str | None],
    preprocessing: SpectralPreprocessing | Sequence[str],
    extra_spectra: Mapping[str, Spectrum] | None = None,
) -> Spectra:
    """Validate, align and preprocess the distinct spectra of the rows of `frame`.

    Parameters
    ----------
    table
        The source of `frame`, with the spectra and the addresses of the rows.
    frame
        Parsed rows of `table`, with the column of digests.
    label_headers
        Columns of `frame` that can name a row's sample, in order of preference. Absent ones are skipped.
    preprocessing
        The axis and steps of a trained model; or the names of the steps to apply on the spectra's common axis.
    extra_spectra
        Spectra by digest that `frame` may refer to, in addition to those of `table`.

    Raises
    ------
    DataError
        If a row has no spectrum, or a spectrum is truncated, flat or incomplete.
    EluteError
        If the spectra mix ordinates, such as absorbance and transmittance, or have another one than `preprocessing`.
    """
    labels = _SampleLabels(table, frame, label_headers)
    is_missing = frame[SPECTRUM_COLUMN].isna().to_numpy()
    if is_missing.any():
        row_index = int(is_missing.argmax())
        raise DataError(
            f"There is no spectrum for {labels.describe_row(row_index)}. Add it, or remove that sample's rows.",
            location=labels.locate_row(row_index),
        )

    digests, first_row_array = np.unique(frame[SPECTRUM_COLUMN].to_numpy(str), return_index=True)
    first_rows = first_row_array.tolist()
    spectrum_by_digest = {**(extra_spectra or {}), **table.spectra}
    spectra = [spectrum_by_digest[digest] for digest in digests]
    ordinate = find_common_ordinate(spectra)
    all_points = [remove_padding(spectrum.points) for spectrum in spectra]
    axis_bounds = get_axis_bounds(all_points)

    if isinstance(preprocessing, SpectralPreprocessing):
        check_model_ordinate(ordinate, preprocessing.ordinate)
        expected_range = AxisRange(low=preprocessing.axis[0], high=preprocessing.axis[-1])
    else:
        expected_range = find_typical_range(axis_bounds)
    # In row order, so that the error names the first defective sample of the table.
    for index in np.argsort(first_rows):
        defect = describe_defect(
            all_points[index], expected_range, is_model_axis=isinstance(preprocessing, SpectralPreprocessing)
        )
        if defect:
            raise labels.make_defect_error(first_rows[index], defect)

    if not isinstance(preprocessing, SpectralPreprocessing):
        axis_positions = _find_common_axis(all_points, axis_bounds).tolist()
        preprocessing = SpectralPreprocessing(axis=tuple(axis_positions), steps=tuple(preprocessing), ordinate=ordinate)
    common_axis = np.array(preprocessing.axis)
    for (axis, _), row_index in zip(all_points, first_rows, strict=True):
        defect = describe_gap(axis, common_axis)
        if defect:
            raise labels.make_defect_error(row_index, defect)

    aligned_intensities = np.array([np.interp(common_axis, axis, intensities) for axis, intensities in all_points])
    names = [
        spectrum.name or labels.get_sample_name(row_index) or f"row {row_index + 1}"
        for spectrum, row_index in zip(spectra, first_rows, strict=True)
    ]
    return Spectra(
        digests=digests,
        names=np.array(names),
        preprocessing=preprocessing,
        aligned_intensities=aligned_intensities,
        preprocessed_intensities=preprocess_spectra(aligned_intensities, preprocessing.steps),
    )


class _SampleLabels:
    """Names and addresses of the samples in a table's rows, for messages. See `build_spectra` for the parameters."""

    def __init__(self, table: RawTable, frame: pd.DataFrame, label_headers: Sequence[str | None]) -> None:
        self._table = table
        self._frame = frame
        self._label_headers = [header for header in label_headers if header is not None and header in frame]

    def get_sample_name(self, row_index: int) -> str:
        """Return the first label of the row `row_index` that is not missing, or an empty string."""
        labels = (self._frame[header].iloc[row_index] for header in self._label_headers)
        return next((str(label) for label in labels if pd.notna(label)), "")

    def locate_row(self, row_index: int) -> str:
        """Return the address of the spectrum in the row `row_index`, or else of that row's first cell."""
        header = SPECTRUM_COLUMN if SPECTRUM_COLUMN in self._table.headers else self._table.headers[0]
        return self._table.format_cell_address(row_index, header)

    def describe_row(self, row_index: int) -> str:
        """Return the sample name, if any, and the address of the row `row_index`."""
        sample_name = self.get_sample_name(row_index)
        location = self.locate_row(row_index)
        return f"'{sample_name}' ({location})" if sample_name else location

    def make_defect_error(self, row_index: int, defect: str) -> DataError:
        """Build the error that reports `defect` for the spectrum in the row `row_index`."""
        message = f"The spectrum of {self.describe_row(row_index)} {defect}"
        return DataError(message, location=self.locate_row(row_index))


def _find_common_axis(all_points: list[FloatArray], axis_bounds: FloatArray) -> FloatArray:
    """Return the most frequent axis of `all_points`, restricted to the range that all `axis_bounds` share."""
    axis_counts = Counter(axis.tobytes() for axis, _ in all_points)
    # The bytes break ties, so that the result does not depend on the order of the spectra.
    axis = np.frombuffer(max(axis_counts, key=lambda axis_bytes: (axis_counts[axis_bytes], axis_bytes)))
    return axis[(axis >= axis_bounds[:, 0].max()) & (axis <= axis_bounds[:, 1].min())]
