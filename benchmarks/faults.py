"""What happens to real movies, done to a (time, channel, y, x) stack."""

import cv2
import numpy as np


def registered(stack, seed=0, most=25, angle=2):
    """Each frame keeps only what a turned and shifted camera would have seen."""
    random, out, shape = np.random.default_rng(seed), stack.copy(), stack.shape[:1:-1]
    for frame in out[1:]:
        move = cv2.getRotationMatrix2D((shape[0] / 2, shape[1] / 2), random.normal(0, angle), 1)
        move[:, 2] += random.uniform(-most, most, 2)
        frame[:] = frame * cv2.warpAffine(np.ones(shape[::-1], np.float32), move, shape)
    return out


def zero_corner(stack):
    out, side = stack.copy(), round(0.19 * stack.shape[2])
    out[..., :side, :side] = 0
    return out


def changed(stack, frames, channels, change):
    out = stack.copy()
    for frame in frames:
        for channel in channels:
            out[frame, channel] = np.clip(change(stack[frame, channel].astype("f4")), 0, 60_000)
    return out


def missed(plane):
    return np.random.default_rng(int(plane.sum())).normal(100, 3, plane.shape)


def defocused(plane):
    noise = np.random.default_rng(0).normal(0, 8, plane.shape)
    return cv2.GaussianBlur(plane, (0, 0), 5) + noise


def repeated(stack, channels, every):
    out = stack.copy()
    out[:, channels] = stack[np.arange(len(stack)) // every * every][:, channels]
    return out


def second_camera(stack, channels, angle=0, scale=1, shift=(0, 0), mirror=False):
    size = stack.shape[:1:-1]
    move = cv2.getRotationMatrix2D(((size[0] - 1) / 2, (size[1] - 1) / 2), angle, scale)
    move[:, 2] += shift

    def seen(plane):
        moved = cv2.warpAffine(plane, move, size, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
        return moved[:, ::-1] if mirror else moved

    return changed(stack, range(len(stack)), channels, seen)


FAULTS = {
    "registered": registered,
    "zero corner": zero_corner,
    "missed exposure": lambda s: changed(s, [6], [2], missed),
    "missed first frame": lambda s: changed(s, [0], range(5), missed),
    "lamp off for 5 frames": lambda s: changed(s, range(4, 9), [3, 4], missed),
    "flash": lambda s: changed(s, [6], [2], lambda plane: 2 * plane - 100),
    "room light": lambda s: changed(s, [6, 7], range(5), lambda plane: plane + 900),
    "out of focus": lambda s: changed(s, [6], range(5), defocused),
    "repeated planes": lambda s: repeated(s, [3, 4], 2),
    "mirrored": lambda s: second_camera(s, [2, 4], mirror=True),
    "donors mirrored": lambda s: second_camera(s, [1, 3], 1, shift=(4, 2), mirror=True),
    "turned and scaled": lambda s: second_camera(s, [2, 4], 2, 1.03, (5, -3)),
}
"""For the five channels of a simulated movie."""


def errors_against(clean, faulty, name):
    """The relative error of each kept value that has a cell of the clean run in its place."""
    errors = []
    for frame in range(len(clean.times)):
        places = [own["y"][:, frame] + 1j * own["x"][:, frame] for own in (faulty, clean)]
        apart = np.nan_to_num(np.abs(places[0][:, None] - places[1]), nan=np.inf)
        values = faulty[name][:, frame] / clean[name][apart.argmin(axis=1), frame] - 1
        values[apart.min(axis=1) > 4] = np.inf  # a phantom
        errors.append(values[faulty.is_kept & np.isfinite(faulty[name][:, frame])])
    errors = np.abs(np.concatenate(errors))
    return errors[~np.isnan(errors)]
