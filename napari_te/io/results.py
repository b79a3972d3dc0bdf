"""A screen's result as files."""

import json
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from napari_te.io.errors import reading
from napari_te.io.results_format_1 import migrate
from napari_te.io.tables.writing import read_own_csv, write_csv
from napari_te.model.errors import InputError
from napari_te.model.result import Link, Result
from napari_te.model.settings.screening import ScreenSettings

TABLES = {
    "table": "te.csv",
    "links": "links.csv",
    "evidence": "evidence.csv",
    "correlograms": "correlograms.csv",
    "swapped": "swapped.csv",
    "differences": "differences.csv",
    "comparison": "comparison.csv",
    "replicates": "replicates.csv",
}
DETAILS, SUMMARY = "result.json", "summary.txt"
TEXT_COLUMNS = ["condition", "reference", "replicate", "source", "target", "reason"]
VERDICTS = ["significant", "precedes", "directed", "different", "found"]


def write_result(folder: Path, result: Result) -> None:
    """Write te.csv and its companions."""
    tables = [attribute for attribute in TABLES if getattr(result, attribute) is not None]
    for attribute in tables:
        write_csv(folder / TABLES[attribute], getattr(result, attribute))
    details = {
        "settings": result.settings.model_dump(mode="json"),
        "tables": tables,
        "tested": [asdict(link) for link in result.tested],
        "longest_delay": result.longest_delay,
        "time_unit": result.time_unit,
        "stimulus_time": result.stimulus_time,
        "moments": dict(result.moments),
        "summary": result.summary,
        "notes": result.notes,
    }
    (folder / DETAILS).write_text(json.dumps(details, indent=1), encoding="utf-8")
    (folder / SUMMARY).write_text(result.summary + "\n", encoding="utf-8")


def read_result(folder: str | Path) -> Result:
    """The result in a results folder. One of format 1 comes without a summary."""
    folder = Path(folder)
    if not (folder / DETAILS).is_file():
        raise InputError(f"{folder} holds no screened result. Name the folder that has te.csv.")
    with reading(folder.name, "a result"):
        details = json.loads((folder / DETAILS).read_text(encoding="utf-8"))
        details |= {
            "settings": ScreenSettings(**details["settings"]),
            "notes": tuple(details["notes"]),
        }
        if "tested" not in details:
            names = ("table", "evidence", "comparison", "replicates")
            return migrate(
                details, _read(folder, [n for n in names if (folder / TABLES[n]).is_file()])
            )
        details["tested"] = tuple(
            Link(**(link | {"given": tuple(map(tuple, link["given"]))}))
            for link in details["tested"]
        )
        tables = _read(folder, details.pop("tables"))
        return Result(**details, **tables)


def _read(folder: Path, attributes: list[str]) -> dict[str, pd.DataFrame]:
    tables = {name: read_own_csv(folder / TABLES[name], TEXT_COLUMNS, str) for name in attributes}
    return {  # a table without rows does not show the types of its columns
        name: table.astype(dict.fromkeys(table.columns.intersection(VERDICTS), bool))
        for name, table in tables.items()
    }
