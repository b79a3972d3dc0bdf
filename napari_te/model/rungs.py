"""The ladder of verdicts, as the tables of a result have it."""

from typing import Any

WORDS = {"directed": "drives", "precedes": "precedes", "significant": "predicts"}
"""The column of each rung and its verb, the highest first."""
RUNGS = list(WORDS)


def verb_of(row: Any) -> str:
    """Of the highest rung that a row of the links or of the table reaches; empty for none."""
    return next((word for column, word in WORDS.items() if getattr(row, column)), "")
