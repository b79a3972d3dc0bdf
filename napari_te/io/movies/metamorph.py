"""MetaMorph's and VisiView's `.nd`: an index that says which files make up an acquisition."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path

import numpy as np

from napari_te.io.movies.series import absence_note, lay_out
from napari_te.io.movies.stack import Index, Stack, check_size
from napari_te.model.errors import InputError
from napari_te.model.names import natural_key

MAX_BYTES = 10_000_000


@dataclass(frozen=True, eq=False)
class Acquisition:
    """What an index says. A dimension that was switched off is empty, and not in the names."""

    path: Path
    stages: tuple[str, ...]
    frames: int
    waves: tuple[str, ...]
    waves_in_names: bool
    has_depth: bool
    collected: dict[int, set[int]]
    """The frames of each wave that was not taken every time."""

    @classmethod
    def read(cls, path: Path) -> "Acquisition":
        """Its lines are `"Key", value`; a description may run over several."""
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES)
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.decode("cp1252", "replace")
        lines = re.findall(r'^"(\w+)"[ \t]*,(.*)$', text, re.MULTILINE)
        values = {key: value.strip().strip('"') for key, value in lines}
        if "NDInfoFile" not in values:
            raise ValueError("it has no line NDInfoFile")

        def is_on(switch: str) -> bool:
            return values.get(switch, "").upper() == "TRUE"

        stages, frames, waves = (
            int(values[count]) if is_on(switch) else 0
            for switch, count in (
                ("DoStage", "NStagePositions"),
                ("DoTimelapse", "NTimePoints"),
                ("DoWave", "NWavelengths"),
            )
        )
        check_size(path.name, (stages or 1, waves or 1))
        collected = [
            [int(number) - 1 for number in re.findall(r"\d+", value)]
            for key, value in lines
            if key == "WavePointsCollected"
        ]
        return cls(
            path,
            tuple(values.get(f"Stage{n + 1}") or f"s{n + 1}" for n in range(stages)),
            frames,
            tuple(values.get(f"WaveName{n + 1}", "") for n in range(waves)),
            is_on("WaveInFileName"),
            is_on("DoZSeries"),
            {wave: set(points) for wave, *points in collected},
        )

    def files(self) -> dict[Index, Path]:
        """Those that are there, by (stage, frame, wave), in natural order."""
        # Characters that a file name cannot or should not hold become hyphens.
        names = [re.sub(r"[^A-Za-z0-9]", ".", wave) for wave in self.waves]
        waves = "|".join(f"(?P<w{n}>{n + 1}(?:{name})?)" for n, name in enumerate(names))
        pattern = re.compile(
            re.escape(self.path.stem)
            + f"(?i:{f'_w(?:{waves})' * bool(self.waves)}"
            + (r"_s(?P<s>[1-9]\d*)" if self.stages else "")
            + r"(?:_t(?P<t>[1-9]\d*))?\.(?:tiff?|stk))"
        )
        found = [hit for p in self.path.parent.iterdir() if (hit := pattern.fullmatch(p.name))]
        # A stream is one file for all times. Beside single frames, such a file is a user's export.
        found = [hit for hit in found if bool(hit["t"]) == bool(self.frames)] or found
        files: dict[Index, Path] = {}
        for hit in sorted(found, key=lambda hit: natural_key(hit.string)):
            stage = int(hit["s"]) - 1 if self.stages else 0
            wave = next((n for n in range(len(self.waves)) if hit[f"w{n}"]), 0)
            place, path = (stage, int(hit["t"] or 1) - 1, wave), self.path.with_name(hit.string)
            if files.setdefault(place, path) != path:
                raise InputError(
                    f"{files[place].name} and {path.name} have the same place in"
                    f" {self.path.name}. Remove one."
                )
        return files

    def first_name(self) -> str:
        """What its first image is called."""
        wave = f"_w1{self.waves[0] * self.waves_in_names}" if self.waves else ""
        return f"{self.path.stem}{wave}{'_s1' * bool(self.stages)}{'_t1' * bool(self.frames)}.TIF"


def open_nd(acquisition: Acquisition, open_image: Callable[[Path], list[Stack]]) -> Stack:
    """All its stages, frames and waves as one stack."""
    name, found = acquisition.path.stem, acquisition.files()
    planned = (len(acquisition.stages) or 1, acquisition.frames or 1, len(acquisition.waves) or 1)
    files = {at: path for at, path in found.items() if np.less(at, planned).all()}
    if not files:
        raise InputError(
            f"The images of {acquisition.path.name}, such as {acquisition.first_name()}, are not"
            " beside it. Keep them in its folder, under their own names."
        )
    stages = sorted({stage for stage, _, _ in files})
    frames = max(frame for _, frame, _ in files) + 1
    stacks = [open_image(path)[0] for path in files.values()]
    is_stream = frames == 1 and not acquisition.has_depth
    planes = max(prod(stack.shape) for stack in stacks)
    numbers = {stage: number for number, stage in enumerate(stages)}
    joined = lay_out(
        name,
        "PTC",
        (len(stages), frames, planned[2]),
        [(numbers[stage], frame, wave) for stage, frame, wave in files],
        list(files.values()),
        [_as_planes(stack, "T" if is_stream else "Z", planes) for stack in stacks],
    )
    return replace(
        joined,
        channel_names=acquisition.waves,
        position_names=tuple(acquisition.stages[s] for s in stages if acquisition.stages),
        notes=(*joined.notes, *_notes(acquisition, files, len(found), joined)),
    )


def _as_planes(stack: Stack, axis: str, planes: int) -> Stack:
    """The index says what a file's planes are. A wave without depth serves at every depth."""
    if "S" in stack.axes:  # a colour camera's
        return stack
    own = prod(stack.shape)
    count = planes if own == 1 and axis == "Z" else own

    def read(index: Index) -> np.ndarray | None:
        return stack.nth_plane(index[0] % own)

    stamps = None if stack.stamps is None else np.resize(stack.stamps, count)
    return replace(stack, axes=axis, shape=(count,), read=read, stamps=stamps)


def _notes(
    acquisition: Acquisition, files: dict[Index, Path], n_found: int, joined: Stack
) -> list[str]:
    index, (stages, frames, waves) = acquisition.path.name, joined.shape[:3]
    there = {stage for stage, _, _ in files}
    notes = []
    if lacking := [name for at, name in enumerate(acquisition.stages) if at not in there]:
        notes.append(f"{index} lists stages that have no images: {', '.join(lacking[:10])}.")
    if joined.size("T") < acquisition.frames:
        notes.append(
            f"{index} lists {acquisition.frames} time points, but its images end after"
            f" {joined.size('T')}."
        )
    if extra := n_found - len(files):
        notes.append(f"{extra} images lie beyond what {index} lists, and are not used.")
    every = set(range(frames))
    due = [acquisition.collected.get(wave, every) & every for wave in range(waves)]
    taken = sum(frame in due[wave] for _, frame, wave in files)
    return notes + absence_note(joined.name, taken, stages * sum(map(len, due)))
