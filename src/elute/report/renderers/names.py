"""The user's names in a result, which renderers must not take for parameter references."""

from contextlib import AbstractContextManager

from elute.core.parameters import preserve_texts
from elute.core.result import Result


def preserve_names(result: Result) -> AbstractContextManager[None]:
    """Return a context in which the headers and text cells of the table of `result` are rendered unchanged."""
    table = result.table
    text_columns = table.select_dtypes(exclude=["number", "bool"]).items()
    return preserve_texts([*table.columns, *(cell for _, column in text_columns for cell in column.tolist())])
