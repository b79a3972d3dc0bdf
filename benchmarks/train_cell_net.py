"""Train the cell net on simulated images, and write its weights. Needs the `training` extra.

python -m benchmarks.train_cell_net [--fields N] [--steps N] [--seed N] [--threads N] [--out FILE]
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from torch import nn
from torch.nn import functional

from napari_te.imaging.net_input import LEVELS, NET_DIAMETER, compressed, normalised
from napari_te.simulate.outlines import random_field, spread
from napari_te.simulate.staining import depth_in_cells, photograph

WEIGHTS = Path(__file__).parents[1] / "napari_te" / "imaging" / "cell_net.onnx"
FIELD, CROP, BATCH = 144, 112, 8
NEIGHBOURS = [(0, 1), (1, 0), (1, 1), (1, -1)]


def convolve(inputs, outputs, stride=1, size=3):
    layer = nn.Conv2d(inputs, outputs, size, stride, 1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class CellNet(nn.Module):
    """A U-Net from (cells, nuclei) to (foreground logit, flow y, flow x, log relative width)."""

    def __init__(self, widths=(24, 48, 80, 112), repeats=(1, 2, 1)):
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(
                convolve(before, width, 2, 4 if before == 2 else 3), convolve(width, width)
            )
            for before, width in zip((2, *widths), widths, strict=False)
        )
        self.down[-1].append(convolve(widths[-1], widths[-1]))  # to see the ends of long cells
        finer = widths[-2::-1]
        self.narrow = nn.ModuleList(map(nn.Conv2d, widths[:0:-1], finer, [1] * len(finer)))
        self.up = nn.ModuleList(
            nn.Sequential(*(convolve(width, width) for _ in range(count)))
            for width, count in zip(finer, repeats, strict=True)
        )
        self.head = nn.Conv2d(widths[0], 4 * 4, 3, 1, 1)

    def forward(self, image):
        levels = []
        for block in self.down:
            levels.append(image := block(image))
        for narrow, block, skip in zip(self.narrow, self.up, levels[-2::-1], strict=True):
            image = block(skip + functional.interpolate(narrow(image), scale_factor=2.0))
        return functional.pixel_shuffle(self.head(image), 2)


class Muon(torch.optim.Optimizer):
    """Momentum with each filter bank's step orthogonalised. torch's own takes no convolutions."""

    def __init__(self, parameters, lr, weight_decay):
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for weights in group["params"]:
            momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
            step = weights.grad.lerp(momentum.lerp_(weights.grad, 0.1), 0.9).flatten(1)
            step /= step.norm() + 1e-9
            for _ in range(5):  # Newton-Schulz, with the coefficients of Jordan et al. (2024)
                gram = step @ step.T
                step = 3.4445 * step + (2.0315 * gram @ gram - 4.775 * gram) @ step
            weights.mul_(1 - group["lr"] * group["weight_decay"])
            weights.sub_(step.view(weights.shape), alpha=group["lr"])


def flows(labels):
    """(2, y, x): the way to each cell's middle, along its inside. Also which pixels have one."""
    depth, index = depth_in_cells(labels), np.arange(labels.size).reshape(labels.shape)
    padded = np.pad(labels, 1)
    starts, ends = [], []
    for dy, dx in NEIGHBOURS:
        joined = index[(labels > 0) & (labels == np.roll(padded, (-dy, -dx), (0, 1))[1:-1, 1:-1])]
        starts.append(joined)
        ends.append(joined + dy * labels.shape[1] + dx)
    steps = np.repeat(NEIGHBOURS, list(map(len, starts)), axis=0)
    lengths = np.hypot(*steps.T)
    starts, ends, inside = np.concatenate(starts), np.concatenate(ends), np.flatnonzero(labels)
    # Paths keep away from the border, so that neighbouring cells' flows part there.
    costs = lengths * (1 + 3 / (depth.ravel()[starts] + depth.ravel()[ends]))
    graph = sparse.csr_array((costs, (starts, ends)), shape=(labels.size,) * 2)

    owners, mass = labels.ravel()[inside], depth.ravel()[inside] ** 2
    place = inside // labels.shape[1] + 1j * (inside % labels.shape[1])
    total = np.maximum(np.bincount(owners, mass), 1e-9)
    centres = (
        np.bincount(owners, mass * place.real) + 1j * np.bincount(owners, mass * place.imag)
    ) / total
    order = np.lexsort((np.abs(place - centres[owners]) - 0.5 * np.sqrt(mass), owners))
    middles = inside[order[np.diff(owners[order], prepend=0) > 0]]
    distance = dijkstra(graph, False, middles, min_only=True)
    reached = np.isfinite(distance)
    distance = np.where(reached, distance, 0)

    def spread_to_both_ends(values):
        return np.bincount(starts, values, labels.size) + np.bincount(ends, values, labels.size)

    fall = (distance[starts] - distance[ends]) / lengths**2
    flow = np.array([spread_to_both_ends(fall * own) for own in steps.T], float)
    flow /= np.hypot(*flow) + 1e-6
    for own in flow:  # eight directions become all
        own += np.bincount(starts, own[ends], labels.size) + np.bincount(
            ends, own[starts], labels.size
        )
    flow *= distance / (distance + 1) / (np.hypot(*flow) + 1e-6)
    return flow.reshape(2, *labels.shape), reached.reshape(labels.shape)


def example(random):
    """(7, y, x): cells, nuclei, foreground, two flows, log width, and where flows are known."""
    # Some fields are far off the net's scale, so that it can tell that they are.
    off_scale = random.random() < 0.1
    field = random_field(
        random, FIELD, NET_DIAMETER * spread(random, *((0.33, 3.5) if off_scale else (0.68, 1.45)))
    )
    if random.random() < 0.03:
        field = replace(field, labels=0 * field.labels)
    labels = field.labels
    cells, nuclei = (normalised(own).clip(*LEVELS) for own in photograph(random, field))
    flow, reached = flows(labels) if labels.any() else (np.zeros((2, FIELD, FIELD)), labels > 0)
    widths = 2 * np.sqrt(np.maximum(np.bincount(labels.ravel()), 1) / np.pi)
    cut = np.isin(np.arange(len(widths)), [labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    widths[cut] = np.maximum(widths[cut], field.diameter)
    layers = [cells, nuclei * (field.kind != "nuclei"), labels > 0, *flow]
    return np.array([*layers, np.log(widths / NET_DIAMETER)[labels], reached], np.float16)


def batch(examples, random):
    """Cropped, mirrored and dimmed, as by a brighter cell elsewhere. Most have no nuclei."""
    y, x = random.integers(0, FIELD - CROP + 1, 2)
    own = examples[random.integers(len(examples), size=BATCH), :, y : y + CROP, x : x + CROP]
    own = torch.from_numpy(own).float().numpy()
    for axis in (2, 3):
        if random.random() < 0.5:
            own = np.flip(own, axis)
            own[:, axis + 1] *= -1
    if random.random() < 0.5:
        own = own.swapaxes(2, 3)[:, [0, 1, 2, 4, 3, 5, 6]]
    own = np.ascontiguousarray(own)
    with_nuclei = (random.random(BATCH) < 0.25) & own[:, 1].any(axis=(1, 2))
    gains = np.exp(random.uniform(-1.1, 0.3, (BATCH, 2, 1, 1))).astype(np.float32)
    floors = random.exponential(0.03, (BATCH, 2, 1, 1)).astype(np.float32)
    own[:, :2] = compressed(own[:, :2] * gains + floors * (random.random((BATCH, 2, 1, 1)) < 0.5))
    own[:, 1] *= with_nuclei[:, None, None]
    return torch.from_numpy(own)


def loss_of(output, truth):
    foreground, known = truth[:, 2], truth[:, 6]
    counted = (1 - foreground + known)[:, None]
    return (
        functional.binary_cross_entropy_with_logits(output[:, 0], foreground)
        + 5 * (counted * (output[:, 1:3] - truth[:, 3:5]) ** 2).mean()
        + 0.5 * (known * (output[:, 3] - truth[:, 5]) ** 2).mean()
    )


def export(net, path):
    sizes = {2: "height", 3: "width"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            net.eval(),
            (torch.zeros(1, 2, 64, 64),),
            path,
            input_names=["image"],
            output_names=["maps"],
            dynamic_axes={"image": sizes, "maps": sizes},
            opset_version=17,
            dynamo=False,
        )
    net.train()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"fields": 20_000, "steps": 22_000, "seed": 0, "threads": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    torch.manual_seed(arguments.seed)
    torch.set_num_threads(arguments.threads)
    cv2.setNumThreads(1)
    random = np.random.default_rng(arguments.seed)
    examples = np.empty((arguments.fields, 7, FIELD, FIELD), np.float16)
    for at in range(arguments.fields):
        examples[at] = example(random)

    net = CellNet().to(memory_format=torch.channels_last)
    filters = [own for own in net.parameters() if own.ndim == 4 and own is not net.head.weight]
    others = [own for own in net.parameters() if all(own is not other for other in filters)]
    optimisers = [Muon(filters, 0.02, 0.02), torch.optim.Adam(others, 3e-3, fused=True)]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            own, lambda step: min((step + 1) / 50, 1 - step / arguments.steps)
        )
        for own in optimisers
    ]
    losses = []
    for step in range(1, arguments.steps + 1):
        truth = batch(examples, random)
        loss = loss_of(net(truth[:, :2].contiguous(memory_format=torch.channels_last)), truth)
        net.zero_grad()
        loss.backward()
        for stepping in (*optimisers, *schedules):
            stepping.step()
        losses.append(loss.item())
        if step % 1000 == 0 or step == arguments.steps:
            print(f"step {step}: loss {np.mean(losses[-1000:]):.4f}", flush=True)
            export(net, arguments.out)


if __name__ == "__main__":
    main()
