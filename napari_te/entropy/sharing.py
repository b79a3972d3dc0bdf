"""Sharing a screen's independent parts out among the cores. The result is the same on any."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from napari_te.entropy.sample import Sample
from napari_te.model.parallel import Item, Output, cores, map_ahead
from napari_te.model.progress import Progress

FEWEST_VALUES = 10_000
"""Of a reporter in a typical condition. With fewer, threads mostly wait for each other."""
MOST_THREADS = 4
"""Each holds its own arrays, and more gain little."""


@dataclass(frozen=True)
class Crew:
    """Runs parts of a screen, and reports on them."""

    progress: Progress
    threads: int

    @classmethod
    def of(cls, samples: Sequence[Sample], progress: Progress) -> "Crew":
        """As many threads as pay for samples of this size."""
        values = sum(own.n_cells * len(own.timeline) for own in samples) / len(samples)
        return cls(progress, min(cores(), MOST_THREADS) if values >= FEWEST_VALUES else 1)

    def map(
        self, title: str, work: Callable[[Item], Output], items: Sequence[Item]
    ) -> list[Output]:
        """The outputs in the order of the items."""
        outputs: list[Output] = []
        self.progress(title, 0, len(items))
        for output in map_ahead(work, items, min(self.threads, len(items))):
            outputs.append(output)
            self.progress(title, len(outputs), len(items))
        return outputs
