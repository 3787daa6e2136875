"""Protection of the user's documents from being replaced by an output."""

from pathlib import Path
from zipfile import BadZipFile, ZipFile

from elute.core.exceptions import EluteError
from elute.core.parameters import format_parameter
from elute.report.renderers.markers import is_unedited_page, is_unedited_workbook
from elute.runtime.paths import REPORT_SUFFIXES, StrPath

# A CSV file cannot hold a marker, and only Elute writes files with the suffix of a model.
UNPROTECTED_SUFFIXES = (".csv", ".elute")


def validate_replaceable(parameter: str, output: StrPath) -> None:
    """Raise `EluteError` if `output`, the value of `parameter`, is a document that the user created or edited."""
    path = Path(output).resolve()
    label = f"{format_parameter(parameter)} {output}"
    try:
        is_replaceable = not path.is_file() or not path.stat().st_size or _is_elute_output(path)
    except OSError as error:
        raise EluteError(
            f"{label} exists and cannot be read: {error.strerror}. Choose another name, or give `force=True`."
        ) from error
    if not is_replaceable:
        raise EluteError(
            f"{label} was not written by Elute, or was edited since, so replacing it would erase its contents. "
            "Choose another name, or give `force=True` to replace it."
        )


def _is_elute_output(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        return is_unedited_workbook(path)
    if suffix in REPORT_SUFFIXES:
        return is_unedited_page(path)
    return suffix in UNPROTECTED_SUFFIXES or _is_model_file(path)


def _is_model_file(path: Path) -> bool:
    from elute.serialization.archive import DOCUMENT_FILE_NAME

    try:
        with ZipFile(path) as archive:
            return DOCUMENT_FILE_NAME in archive.namelist()
    except BadZipFile:
        return False
