"""The simulated experiment that the demo and napari's first sample show."""

from pathlib import Path

from napari_te.io.images import write_movie
from napari_te.model.experiment import Experiment, Input
from napari_te.model.progress import Progress, no_progress
from napari_te.simulate.movie import SENSORS, Simulation

DEMO = Simulation(lifelike=True)
REPORTERS = [f"{name}=ratio:{name} FRET/{name} donor" for name in SENSORS]


def simulated_experiment(
    folder: Path, simulation: Simulation = DEMO, progress: Progress = no_progress
) -> Experiment:
    """Write a simulation's movies into a folder, unless they are there, with their settings."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for done, field in enumerate(simulation.render()):
        progress("Simulating movies", done, simulation.fields)
        paths.append(folder / f"{field.movie.name}.ome.tif")
        if not paths[-1].exists():
            write_movie(paths[-1], field.movie)
    inputs = [Input(files=paths, stimulus_frame=simulation.stimulus_frame)]
    # The sum of donor and FRET changes least when a sensor responds.
    segment = [f"{SENSORS[0]} donor", f"{SENSORS[0]} FRET"] if simulation.lifelike else "nuclei"
    return Experiment(inputs=inputs).with_options({"segment": segment, "reporters": REPORTERS})
