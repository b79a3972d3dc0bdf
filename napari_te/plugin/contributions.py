"""The reader, the writer and the samples that napari.yaml declares."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_te.io.folder import MANIFEST
from napari_te.model.errors import InputError

if TYPE_CHECKING:
    from napari_te.plugin.panel import Panel

NO_LAYERS = [(None,)]


def get_reader(path: str | list[str]) -> Callable[[Any], list] | None:
    """Claims a results folder, or the analysis.json in it."""
    return read_results if isinstance(path, str) and (_folder(path) / MANIFEST).is_file() else None


def read_results(path: str) -> list:
    """The layers of the first field. In a viewer, the panel opens too and restores the rest."""
    from napari_te.pipeline.reopening import open_analysis
    from napari_te.plugin.layer_data import cell_layers, channel_layers
    from napari_te.plugin.worker import while_responsive

    analysis, _ = while_responsive(lambda: open_analysis(_folder(path), first_field_only=True))
    layers = [
        layer
        for field in analysis.fields
        if not field.missing
        for layer in channel_layers(field.movie)
    ]
    layers += [layer for tracked in analysis.tracked for layer in cell_layers(analysis, tracked)]
    return _with_panel(layers, lambda panel: panel.open_results(_folder(path)))


def write_results(path: str, layers: list) -> list[str]:
    """Save the analysis that the layers belong to, as a results folder."""
    from napari_te.plugin.docking import open_panels
    from napari_te.plugin.layer_data import ROLE

    ours = [data for data, options, _ in layers if ROLE in options["metadata"]]
    for panel in open_panels():
        if any(layer.data is data for layer in panel.viewer.layers for data in ours):
            panel.session.save(Path(path))
            panel.session.worker.wait()
            if not (Path(path) / MANIFEST).is_file():
                raise InputError(panel.message.text())
            return [path]
    raise InputError(
        "These layers are not from the transfer entropy panel, so there is no analysis to save."
    )


def simulated_sample() -> list:
    """The first field at once; the panel then gets all fields, from the user's cache."""
    from napari_te.io.identity import cache_folder
    from napari_te.model.version import __version__
    from napari_te.pipeline.demo import DEMO, simulated_experiment
    from napari_te.plugin.layer_data import channel_layers
    from napari_te.report.planted import planted_link

    def load(panel: "Panel") -> None:
        make = partial(simulated_experiment, cache_folder() / f"simulated-{__version__}", DEMO)
        panel.session.start_anew(make, note=f"{planted_link(DEMO)} Press Run all to look for it.")

    return _with_panel(channel_layers(DEMO.render()[0].movie), load)


def paper_sample() -> list:
    """The paper's traces open in the panel, and as images with a row for each cell."""
    from napari_te.io.cache import Cache
    from napari_te.io.samples import CREDIT, paper_experiment
    from napari_te.pipeline.analysis import analyse
    from napari_te.pipeline.stage import Work
    from napari_te.plugin.layer_data import trace_layers
    from napari_te.plugin.worker import while_responsive

    experiment = while_responsive(paper_experiment)
    traces = analyse(experiment, Work(Cache.temporary()), "traces").traces
    assert traces is not None
    layers = trace_layers(traces, CREDIT)
    return _with_panel(
        layers, lambda panel: panel.session.start_anew(lambda _: experiment, note=CREDIT)
    )


def _folder(path: str) -> Path:
    return Path(path).parent if Path(path).name == MANIFEST else Path(path)


def _with_panel(layers: list, then: Callable[["Panel"], None]) -> list:
    """Hand napari the layers, and go on in the panel once they are in the viewer."""
    import napari

    from napari_te.plugin.docking import show_panel
    from napari_te.plugin.events import one_shot

    if (viewer := napari.current_viewer()) is not None:
        panel = show_panel(viewer)
        if not panel.may_replace():
            raise InputError("Nothing was opened, and your edits are kept.")
        panel.link.hand_over()
        one_shot(panel, lambda: then(panel)).start()
    return layers or NO_LAYERS
