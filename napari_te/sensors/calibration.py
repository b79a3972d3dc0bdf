"""Bleed-through, fitted on the per-cell sums of control cells."""

from collections.abc import Sequence

import numpy as np

from napari_te.model.errors import InputError
from napari_te.model.ids import pair_keys
from napari_te.model.measurements import Calibration, Measurements, Probe

MIN_CELLS = 3
OUTLIER_MADS = 5
"""About 3.4 SDs: a cell that is further off the line has the other dye too."""
ROUNDING = 1e-9
"""Keeps the cells of a control that has no noise at all."""


def fit_bleed_through(
    name: str, controls: Sequence[Measurements], probe: Probe, dye: int, other: int
) -> Calibration:
    """The share of a `dye`'s channel that shows in the `other`, from cells with that dye only.

    Pixels are not regressed: their noise would flatten the slope.
    """
    control = controls[0]
    columns = {key: np.concatenate([c.columns[key] for c in controls]) for key in control.columns}
    fields = np.repeat(np.arange(len(controls)), [len(c.columns["cell"]) for c in controls])
    pixels = columns[probe.column("pixels")]
    usable = (pixels > 0) & (columns[probe.column("lost")] == 0) & (columns[probe.column(dye)] > 0)
    cells = np.unique(pair_keys(fields, columns["cell"])[usable], return_inverse=True)[1]
    if cells.max(initial=-1) + 1 < MIN_CELLS:
        raise InputError(
            f"The control {control.field} has fewer than {MIN_CELLS} unsaturated cells in channel "
            f"{control.channel_names[dye]}. Check that it is the right control."
        )
    area = np.bincount(cells, pixels[usable])
    x, y = (np.bincount(cells, columns[probe.column(c)][usable]) / area for c in (dye, other))
    rough = np.quantile(y / x, 0.5, weights=x, method="inverted_cdf")
    residuals = np.abs(y - rough * x) / np.sqrt(x)
    used = residuals <= OUTLIER_MADS * np.median(residuals) + ROUNDING
    slope = float(y[used].sum() / x[used].sum())
    names = control.channel_names
    return Calibration(name, names[dye], names[other], slope, x, y, used)
