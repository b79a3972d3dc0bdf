"""Run the real Cellpose through `segment`, on weights made here. Needs the `cellpose` extra.

python -m benchmarks.cellpose_adapter

This checks the adapter, and says nothing of Cellpose's own models.
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
from cellpose import dynamics, transforms, vit

import napari_te as nte
from benchmarks.accuracy import f1, match_counts

STEPS = 150


def domes(seed, size, radius):
    """Cells that are brightest in their middle, so that a few layers can learn their flows."""
    field = nte.Simulation(cells=16, frames=2, size=size, radius=radius, seed=seed).render()[0]
    labels = field.labels(0)
    offsets = np.indices(labels.shape).transpose(1, 2, 0) - field.centres[labels - 1, 0]
    return (labels > 0) * (2 - np.linalg.norm(offsets, axis=2) / radius), labels


def train(path):
    """Cellpose's own net, with its transformer blocks set to pass their input on."""
    torch.manual_seed(0)
    net = vit.CPSAM(rdrop=0)
    outputs = [name for name in net.state_dict() if ".attn.proj." in name or ".lin2." in name]
    silent = {name: torch.zeros(1).expand_as(net.state_dict()[name]) for name in outputs}
    net.encoder.blocks = torch.nn.ModuleList()
    examples = []
    for seed in range(6):
        image, labels = domes(seed, 256, 15)
        flows = dynamics.labels_to_flows([labels])[0]
        inputs = torch.tensor(transforms.normalize99(image), dtype=torch.float32)[None, None]
        examples.append(
            (inputs, torch.tensor(np.array([5 * flows[2], 5 * flows[3], 6 * flows[1] - 3])))
        )
    optimiser = torch.optim.Adam([own for own in net.parameters() if own.requires_grad], 1e-3)
    for step in range(STEPS):
        inputs, truth = examples[step % len(examples)]
        optimiser.zero_grad()
        # The net reads its first weights as plain data, so they stay random.
        ((net(inputs)[0][0] - truth) ** 2).mean().backward()
        optimiser.step()
    torch.save(net.state_dict() | silent, path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        train(weights := Path(scratch) / "weights")
        image, truth = domes(100, 320, 24)
        found = nte.segment(image, 48, cellpose_model=str(weights))
    print(f"{found.max()} of {truth.max()} cells, F1 {f1(match_counts(truth, found)):.2f}")
