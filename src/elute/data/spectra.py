"""A spectrum as measured, and sets of spectra on a common axis."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256

import numpy as np
import pandas as pd

from elute.core.exceptions import EluteError
from elute.core.typing import FloatArray, StringArray

# The generated column of a table that holds the digest of each row's spectrum.
SPECTRUM_COLUMN = "(spectrum)"
# Heuristic: separates a spectrum from a short series of ordinary numeric values.
MIN_SPECTRUM_POINTS = 30
# In hexadecimal digits. Saved models contain digests, so this must not change.
DIGEST_LENGTH = 20

# The ordinates, which cannot be combined with one another. Saved models contain these names.
ABSORBANCE = "absorbance"
TRANSMITTANCE = "transmittance"
REFLECTANCE = "reflectance"
KUBELKA_MUNK = "Kubelka-Munk units"

# These match text in lower case. A bare "A", "T" or "R" is more often the name of a sample.
_PATTERN_BY_ORDINATE = {
    ABSORBANCE: re.compile(r"(?<![a-z])(?:abs|absorbance|absorbanz|extinktion)(?![a-z])"),
    TRANSMITTANCE: re.compile(r"transmi(?:tt?ance|ssion)|(?<![a-z\d])(?:% ?t(?:rans)?|t(?:rans)? ?[(\[]?%)(?![a-z])"),
    REFLECTANCE: re.compile(r"reflectance|(?<![a-z\d])(?:% ?r(?:efl)?|r(?:efl)? ?[(\[]?%)(?![a-z])"),
    KUBELKA_MUNK: re.compile(r"kubelka"),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Spectrum:
    """One spectrum, in the order of its file.

    Attributes
    ----------
    name
        Name of the sample; empty if the file gives none.
    axis, intensity
        Spectral position and intensity of each point, of shape (point_count,); NaN where missing.
    ordinate
        The quantity of the intensities, such as `ABSORBANCE`, if the file states one; otherwise None.
    """

    name: str
    axis: FloatArray = field(repr=False)
    intensity: FloatArray = field(repr=False)
    ordinate: str | None = None

    @cached_property
    def points(self) -> FloatArray:
        """Axis and intensity as two rows, in ascending order of axis, without missing values or repeated positions."""
        finite_indices = np.flatnonzero(np.isfinite(self.axis) & np.isfinite(self.intensity))
        _, first_occurrences = np.unique(self.axis[finite_indices], return_index=True)
        indices = finite_indices[first_occurrences]
        return np.array([self.axis[indices], self.intensity[indices]], float)

    @cached_property
    def digest(self) -> str:
        """A hash of `points` in single precision, which does not depend on the format or layout of the file."""
        return "s" + sha256(self.points.astype(np.float32).tobytes()).hexdigest()[:DIGEST_LENGTH]


def parse_ordinate(label: str) -> str | None:
    """Return the one ordinate that `label`, such as "% Transmittance" or "Abs (a.u.)", names; otherwise None."""
    text = label.casefold().replace("_", " ")
    ordinates = [ordinate for ordinate, pattern in _PATTERN_BY_ORDINATE.items() if pattern.search(text)]
    # The logarithm of a transmittance or reflectance is an absorbance of sorts.
    return ordinates[0] if len(ordinates) == 1 and "log" not in text else None


def check_model_ordinate(ordinate: str | None, model_ordinate: str | None) -> None:
    """Raise `EluteError` if the `ordinate` of spectra to predict and `model_ordinate` are both known and differ."""
    if None not in (ordinate, model_ordinate) and ordinate != model_ordinate:
        raise EluteError(
            f"The spectra are in {ordinate}, but the model was trained on spectra in {model_ordinate}. "
            f"Export them in {model_ordinate}."
        )


def find_common_ordinate(spectra: Sequence[Spectrum]) -> str | None:
    """Return the ordinate that `spectra` state, or None if none does. Raise `EluteError` if they state several."""
    name_by_ordinate = {spectrum.ordinate: spectrum.name for spectrum in spectra if spectrum.ordinate is not None}
    if len(name_by_ordinate) > 1:
        examples = " and ".join(f"'{name}' is in {ordinate}" for ordinate, name in name_by_ordinate.items())
        raise EluteError(f"The spectra cannot be combined: {examples}. Export all of them in the same unit.")
    return next(iter(name_by_ordinate), None)


def average_spectra(name: str, scans: Sequence[Spectrum]) -> Spectrum:
    """Return the mean of repeated `scans`, called `name`, on the axis of the first; NaN outside their common range."""
    axis = scans[0].points[0]
    intensities = [np.interp(axis, scan.points[0], scan.points[1], left=np.nan, right=np.nan) for scan in scans]
    return Spectrum(name=name, axis=axis, intensity=np.mean(intensities, axis=0), ordinate=find_common_ordinate(scans))


@dataclass(frozen=True, kw_only=True)
class SpectralPreprocessing:
    """The preprocessing that a model applies to every spectrum.

    Attributes
    ----------
    axis
        The spectral positions onto which the spectrum is interpolated.
    steps
        The steps of `elute.preprocessing.spectra` that follow, in order.
    ordinate
        The quantity of the training spectra, such as `ABSORBANCE`; None if their files state none.
    """

    axis: tuple[float, ...] = field(repr=False)
    steps: tuple[str, ...]
    ordinate: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Spectra:
    """Distinct spectra on a common axis, sorted by digest.

    Attributes
    ----------
    digests, names
        Digest and sample name of each spectrum, of shape (spectrum_count,).
    preprocessing
        The common axis and the preprocessing steps.
    aligned_intensities, preprocessed_intensities
        Intensities on that axis before and after the steps, of shape (spectrum_count, point_count).
    """

    digests: StringArray = field(repr=False)
    names: StringArray = field(repr=False)
    preprocessing: SpectralPreprocessing
    aligned_intensities: FloatArray = field(repr=False)
    preprocessed_intensities: FloatArray = field(repr=False)

    def __len__(self) -> int:
        return len(self.digests)

    @property
    def axis(self) -> FloatArray:
        """The common spectral positions, of shape (point_count,)."""
        return np.array(self.preprocessing.axis)

    @property
    def summary(self) -> dict[str, object]:
        """The counts, range and preprocessing steps, as they appear in JSON output."""
        axis = self.preprocessing.axis
        return {
            "n_spectra": len(self),
            "n_points": len(axis),
            "first": axis[0],
            "last": axis[-1],
            "preprocess": self.preprocessing.steps,
        }

    @property
    def table(self) -> pd.DataFrame:
        """The column ``position``, and a column for each preprocessed spectrum in order of name."""
        order = np.argsort(self.names, kind="stable")
        columns = ["position", *self.names[order]]
        return pd.DataFrame(np.column_stack([self.axis, self.preprocessed_intensities[order].T]), columns=columns)
