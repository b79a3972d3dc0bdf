"""A screen's result as files."""

import json
from pathlib import Path

import pandas as pd

from napari_te.io.errors import reading
from napari_te.io.tables.writing import read_own_csv, write_csv
from napari_te.model.errors import InputError
from napari_te.model.result import Result
from napari_te.model.settings.screening import ScreenSettings

TABLES = {
    "table": "te.csv",
    "evidence": "evidence.csv",
    "comparison": "comparison.csv",
    "replicates": "replicates.csv",
}
DETAILS, SUMMARY = "result.json", "summary.txt"
TEXT_COLUMNS = ["condition", "reference", "replicate", "source", "target", "reason"]


def write_result(folder: Path, result: Result) -> None:
    """Write te.csv and its companions."""
    for attribute, name in TABLES.items():
        if (table := getattr(result, attribute)) is not None:
            write_csv(folder / name, table)
    details = {
        "settings": result.settings.model_dump(mode="json"),
        "time_unit": result.time_unit,
        "stimulus_time": result.stimulus_time,
        "summary": result.summary,
        "notes": result.notes,
    }
    (folder / DETAILS).write_text(json.dumps(details, indent=1), encoding="utf-8")
    (folder / SUMMARY).write_text(result.summary + "\n", encoding="utf-8")


def read_result(folder: str | Path) -> Result:
    """The result in a results folder."""
    folder = Path(folder)
    if not (folder / DETAILS).is_file():
        raise InputError(f"{folder} holds no screened result. Name the folder that has te.csv.")
    with reading(folder.name, "a result"):
        details = json.loads((folder / DETAILS).read_text(encoding="utf-8"))
        tables: dict[str, pd.DataFrame] = {
            attribute: read_own_csv(folder / name, TEXT_COLUMNS, str)
            for attribute, name in TABLES.items()
            if (folder / name).is_file()
        }
        details |= {
            "settings": ScreenSettings(**details["settings"]),
            "notes": tuple(details["notes"]),
        }
        return Result(**details, **tables)
