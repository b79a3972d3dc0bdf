"""When each frame and channel of a position was taken, as far as the file truly says."""

from dataclasses import dataclass

import numpy as np

from napari_te.io.movies.stack import Stack
from napari_te.model.timegrid import ordinary_steps

SAME_STAMP = 0.0025
"""Seconds. MetaFluor stamps all images of a cycle within 1 ms, though it exposes them in turn."""


@dataclass(frozen=True)
class Timing:
    """Of one position."""

    times: np.ndarray | None
    """Of each frame since the first."""
    delays: np.ndarray | None
    """Of each channel within a frame."""
    copies: np.ndarray
    """By (frame, channel): is the image only a copy of an earlier one?"""
    notes: tuple[str, ...]


def work_out_timing(
    stack: Stack, position: int, depths: list[int], interval: float | None
) -> Timing:
    """From the planes' stamps, or else the file's interval. A given `interval` overrides both."""
    frames = np.arange(stack.size("T"))
    stamps = _stamps(stack, position)[:, :, depths]
    firsts = stamps.min(axis=2).filled(np.nan)
    repeated = _repeated(firsts)
    copies = repeated & _are_copied(stack, {"P": position, "Z": depths[0]}, firsts, repeated)
    stamps[copies] = np.ma.masked
    times = delays = None
    notes = []
    if stamps.count():
        starts = _starts(stamps.min(axis=2))
        times = _times(starts)
        if times is None:
            notes.append(f"The timestamps in {stack.name} do not increase, so they are not used.")
        else:
            delays = _delays(stamps.mean(axis=2) - starts[:, None])
    if delays is None and len(stack.delays) == stack.size("C") > 1:
        delays = np.array(stack.delays)
        notes += [stack.delays_note] * bool(stack.delays_note)
    if stack.size("C") == 1:
        delays = np.zeros(1)
    if times is not None and not ordinary_steps(times).all():
        outcome = "the given interval overrides that" if interval else "no lag spans those steps"
        notes.append(f"{stack.name} has pauses or uneven intervals; {outcome}.")
    if interval:
        times = frames * interval
    elif times is None and stack.interval and 0 < stack.interval < np.inf:
        times = frames * float(stack.interval)
    return Timing(times, delays, copies, tuple(notes))


def _stamps(stack: Stack, position: int) -> np.ma.MaskedArray:
    """By (frame, channel, depth)."""
    if stack.stamps is None:
        return np.ma.masked_invalid(np.full([stack.size(axis) for axis in "TCZ"], np.nan))
    missing = [axis for axis in "PTCZ" if axis not in stack.axes]
    order = [[*stack.axes, *missing].index(axis) for axis in "PTCZ"]
    stamps = stack.stamps.reshape((*stack.shape, *[1] * len(missing))).transpose(order)
    return np.ma.masked_invalid(stamps[position])


def _repeated(stamps: np.ndarray) -> np.ndarray:
    """Where a channel has the stamp of its last image, in a movie whose clock runs."""
    latest = np.fmax.accumulate(stamps)
    repeated = np.zeros(stamps.shape, bool)
    repeated[1:] = stamps[1:] == latest[:-1]
    return repeated & (stamps[1:] > latest[:-1]).any()


def _are_copied(
    stack: Stack, at: dict[str, int], stamps: np.ndarray, repeated: np.ndarray
) -> np.ndarray:
    """By channel: do the pixels repeat with the stamps? MetaXpress fills skipped frames so.

    A coarse clock repeats stamps too, so the first and the last case are looked at.
    """

    def is_copy(frame: int, channel: int) -> bool:
        source = int(np.argmax(stamps[:, channel] == stamps[frame, channel]))
        new, old = (stack.plane(at | {"T": t, "C": channel}) for t in (frame, source))
        return new is not None and old is not None and np.array_equal(new, old)

    return np.array(
        [
            len(frames) > 0 and all(is_copy(int(t), channel) for t in {frames[0], frames[-1]})
            for channel, frames in enumerate(map(np.flatnonzero, repeated.T))
        ]
    )


def _starts(stamps: np.ma.MaskedArray) -> np.ndarray:
    """When each frame began, or would have if its first channel had not been skipped."""
    usual = np.ma.median(stamps - stamps[:, [stamps.count(axis=0).argmax()]], axis=0)
    inferred = (stamps - (usual - usual.min()).filled(0)).min(axis=1)
    is_whole = stamps.count(axis=1) == stamps.shape[1]
    return np.where(is_whole, stamps.min(axis=1).filled(np.nan), inferred.filled(np.nan))


def _times(starts: np.ndarray) -> np.ndarray | None:
    frames, known = np.arange(len(starts)), np.isfinite(starts)
    steps = np.diff(starts[known])
    if known.sum() < min(2, len(frames)) or steps.min(initial=1) <= 0:
        return None
    # A frame that was never stored has no stamp: it sits between its neighbours.
    pace = np.median(steps / np.diff(frames[known])) if len(steps) else 0
    times = np.interp(frames, frames[known], starts[known] - pace * frames[known]) + pace * frames
    times[known] = starts[known]
    return times - times[0]


def _delays(since_start: np.ma.MaskedArray) -> np.ndarray | None:
    """One stamp on all channels is the frame's, and does not say that they were simultaneous."""
    delays = np.ma.median(since_start, axis=0).filled(np.nan)
    return delays if np.isfinite(delays).all() and np.ptp(delays) > SAME_STAMP else None
