"""The results folder: written whole or not at all, and never at the cost of other files."""

import filecmp
import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from napari_te.io.errors import reading
from napari_te.model.errors import InputError

FORMAT_VERSION = 2
MANIFEST = "analysis.json"
WORK, EARLIER, STAGING = "work", "earlier", ".unfinished"
LOCK = ".napari-te.lock"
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
        return _from_format_1(manifest) if manifest["format_version"] == 1 else manifest


def _from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew its inputs by size and date, which says nothing of their content."""
    fields = [entry | {"content": "", "part": entry["position"]} for entry in manifest["fields"]]
    mixing = (manifest["calibrated"] or {}).get("mixing", [])
    unknown: dict[str, Any] = {"sources": {}, "copies": [], "control_keys": []}
    # Its screen had fewer verdicts, and its bleaching fit included the cells excluded by hand.
    experiment, outdated = manifest["experiment"], ["screen"]
    if experiment["edits"] and experiment["traces"]["bleaching"] != "none":
        outdated.append("exclude")
    return manifest | unknown | {"fields": fields, "mixing": mixing, "outdated": outdated}


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only one to write into a folder. If it is made here and stays empty, it goes again.

    The system frees the lock of a process that is killed.
    """
    from filelock import FileLock, Timeout

    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    existed = folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait until it ends, or choose another folder."
        ) from None
    try:
        with held:
            try:
                yield
            finally:
                for remove in ((folder / WORK).rmdir, (folder / LOCK).unlink):
                    with suppress(OSError):
                        remove()
    finally:
        if not existed:
            with suppress(OSError):
                folder.rmdir()


def finish_moving(folder: Path) -> None:
    """Put in place a whole result that was stopped while it was being moved in."""
    if (folder / STAGING / MANIFEST).is_file():
        _move_in(folder)


def _listed(folder: Path) -> list[str]:
    """The files that a folder's manifest names."""
    try:
        names = read_manifest(folder)["files"]
    except (InputError, KeyError):
        return []
    return [name for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts]


def check_destination(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """Refuse to write where files that are not an earlier result have these names."""
    ours = {*_listed(folder), *_listed(folder / STAGING)}
    foreign = [name for name in names if name not in ours and (folder / name).exists()]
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
    The caller holds the folder's lock.
    """
    staging = folder / STAGING
    finish_moving(folder)
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True, exist_ok=True)
    try:
        yield staging
        names = sorted(
            path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()
        )
        names.append(MANIFEST)
        check_destination(folder, names, overwrite)
        for path in work:
            target = folder / WORK / path.name
            if not (target.exists() and filecmp.cmp(path, target)):
                _link(path, target)
        content = {"format_version": FORMAT_VERSION} | manifest | {"files": names}
        (staging / "part").write_text(json.dumps(content, indent=1), encoding="utf-8")
        (staging / "part").replace(staging / MANIFEST)
        _move_in(folder)
    finally:
        if not (staging / MANIFEST).is_file():
            shutil.rmtree(staging, ignore_errors=True)
    kept = {path.name for path in work}
    for path in _work_files(folder):
        if path.name not in kept:
            path.unlink()


def _link(source: Path, target: Path) -> None:
    """A second name for a file, or a copy where the disk has no such thing."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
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


def _move_in(folder: Path) -> None:
    """Swap the staged result for what is in its way. After a stop, another call finishes."""
    staging, archive = folder / STAGING, folder / STAGING / EARLIER
    new = [name for name in _listed(staging) if (staging / name).is_file()]
    if (folder / MANIFEST).is_file():
        old = [
            name
            for name in dict.fromkeys([MANIFEST, *_listed(folder), *new])
            if (folder / name).exists()
        ]
        if {*old} == {*new} and all(
            filecmp.cmp(folder / name, staging / name, shallow=False) for name in old
        ):
            return shutil.rmtree(staging)
        for name in old:  # fail now, with nothing moved, if Excel holds one open
            if (folder / name).is_file() and os.name == "nt":
                (folder / name).open("ab").close()
        for path in _work_files(folder):
            _link(path, archive / WORK / path.name)
        _move(folder / MANIFEST, archive / MANIFEST)
    for name in dict.fromkeys([*_listed(archive), *new]):
        if (folder / name).exists() and not (archive / name).exists():
            _move(folder / name, archive / name)
    if archive.exists():
        taken = [int(path.name) for path in (folder / EARLIER).glob("*") if path.name.isdecimal()]
        _move(archive, folder / EARLIER / str(max(taken, default=0) + 1))
    for name in new:
        _move(staging / name, folder / name)
    return shutil.rmtree(staging)


def _work_files(folder: Path) -> list[Path]:
    return [path for path in (folder / WORK).glob("*") if WORK_FILE.fullmatch(path.name)]


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
