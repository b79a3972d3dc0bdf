"""The results folder: written whole or not at all, and never at the cost of other files."""

import filecmp
import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from napari_te.io.errors import reading
from napari_te.model.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "analysis.json"
WORK, EARLIER, STAGING = "work", "earlier", ".unfinished"
WORK_FILE = re.compile(r"[0-9a-f]{20}\.(npz|tif)|[0-9a-f]{32}\.part")
RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)$", re.IGNORECASE)


def read_manifest(folder: Path) -> dict[str, Any]:
    """The content of analysis.json, whose presence says that the folder is complete."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a finished results folder: it has no {MANIFEST}.")
    with reading(MANIFEST, "a saved analysis"):
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} was saved by a newer napari-te. Update the plugin to open it."
            )
        return manifest


def own_files(folder: Path) -> list[str]:
    """The files of the result that is in a folder, or that was being put there when it was stopped."""
    for place in (folder, folder / STAGING):
        try:
            names = read_manifest(place)["files"]
        except (InputError, KeyError):
            continue
        return [
            name for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts
        ]
    return []


def check_destination(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """Refuse to write where files that are not an earlier result have these names."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    own = {*own_files(folder)}
    foreign = [name for name in names if name not in own and (folder / name).exists()]
    if foreign and not overwrite:
        raise InputError(
            f"{folder} already has {', '.join(foreign[:3])}, and not from a result. Choose another "
            f"folder, or allow it (--overwrite): they are then moved to {EARLIER}/."
        )


@contextmanager
def replacing(
    folder: Path, manifest: dict[str, Any], work: Collection[Path], overwrite: bool
) -> Iterator[Path]:
    """Yield a folder to write a result in; then move it into `folder`, the manifest last.

    What it replaces moves to earlier/N, unless it is the same. `work` is the cache worth keeping.
    """
    staging, own = folder / STAGING, own_files(folder)
    if not (folder / MANIFEST).exists():
        for name in own:  # a move that was stopped halfway
            if not (staging / name).exists():
                (folder / name).unlink(missing_ok=True)
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        yield staging
        names = sorted(
            path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()
        )
        names.append(MANIFEST)
        check_destination(folder, names, overwrite)
        for path in work:
            if not (folder / WORK / path.name).exists():
                link(path, folder / WORK / path.name)
        content = {"format_version": FORMAT_VERSION} | manifest | {"files": names}
        (staging / MANIFEST).write_text(json.dumps(content, indent=1), encoding="utf-8")
        _set_aside(
            folder,
            [name for name in dict.fromkeys([MANIFEST, *own, *names]) if (folder / name).exists()],
        )
    except BaseException:
        shutil.rmtree(staging, ignore_errors=True)
        raise
    for name in names:
        _move(staging / name, folder / name)
    shutil.rmtree(staging)
    for path in _work_files(folder):
        if path.name not in {kept.name for kept in work}:
            path.unlink()


def link(source: Path, target: Path) -> None:
    """A second name for a file, or a copy where the disk has no such thing."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        unfinished = target.with_name(target.name + ".part")
        shutil.copy2(source, unfinished)
        unfinished.replace(target)


def file_names(names: Iterable[str]) -> list[str]:
    """Users' names as distinct file names that any system takes."""
    found: dict[str, str] = {}
    for name in names:
        base = safe = re.sub(r"[^\w-]+", "_", name).strip("_")[:60] or "field"
        count = 1
        while safe.casefold() in found or RESERVED.match(safe):
            count += 1
            safe = f"{base}_{count}"
        found[safe.casefold()] = safe
    return list(found.values())


def _set_aside(folder: Path, names: list[str]) -> None:
    """If a file will not move, as when Excel holds it open, all are put back."""
    staging = folder / STAGING
    if all(
        (staging / n).is_file() and filecmp.cmp(folder / n, staging / n, shallow=False)
        for n in names
    ):
        return
    taken = [int(path.name) for path in (folder / EARLIER).glob("*") if path.name.isdecimal()]
    archive = folder / EARLIER / str(max(taken, default=0) + 1)
    for path in _work_files(folder):
        link(path, archive / WORK / path.name)
    try:
        for name in names:
            _move(folder / name, archive / name)
    except OSError:
        for name in reversed(names):
            if (archive / name).exists():
                _move(archive / name, folder / name)
        raise


def _work_files(folder: Path) -> list[Path]:
    return [path for path in (folder / WORK).glob("*") if WORK_FILE.fullmatch(path.name)]


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
