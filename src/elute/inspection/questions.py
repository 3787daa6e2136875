"""The questions that a table leaves open, as structured data."""

from typing import Any

from elute.core.exceptions import AmbiguousInputError, Interpretation
from elute.data.profiles import Profiles
from elute.runtime.file_source import AmbiguousFileError


def serialize_question(question: AmbiguousInputError) -> dict[str, Any]:
    """Return `question` as JSON-compatible values. Its ``file`` is None unless it is about one of several."""
    return {
        "cause": question.cause,
        "location": question.location,
        "file": question.path if isinstance(question, AmbiguousFileError) else None,
        "interpretations": [
            {"description": interpretation.description, "options": dict(interpretation.options)}
            for interpretation in question.interpretations
        ],
    }


def build_assumption_question(profiles: Profiles) -> AmbiguousInputError | None:
    """Return the question that confirms the scale of `profiles`, if it is only an assumption."""
    if not profiles.assumption:
        return None
    return AmbiguousInputError(
        f"{profiles.assumption} If they are absorbances or concentrations, `elute.release` converts them.",
        location=profiles.source,
        interpretations=[
            Interpretation(description="fractions released, so that 0.5 is 50%", options={"scale": "fraction"}),
            Interpretation(description="percent released, so that 0.5 is 0.5%", options={"scale": "percent"}),
        ],
    )
