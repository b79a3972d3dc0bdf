"""What a simulation holds, to compare its result with."""

from napari_te.simulate.movie import SENSORS, Simulation


def planted_link(simulation: Simulation) -> str:
    """The truth, in the summary's words."""
    first, end = (
        (frame - simulation.stimulus_frame) * simulation.interval / 60
        for frame in simulation.linked
    )
    return (
        f"Planted in the simulation: {SENSORS[0]} activates {SENSORS[1]} from {first:g} to"
        f" {end - simulation.interval / 60:g} min."
    )
