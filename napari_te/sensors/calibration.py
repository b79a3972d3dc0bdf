"""Bleed-through, fitted on the per-cell sums of control cells."""

from collections.abc import Sequence

import numpy as np

from napari_te.model.errors import InputError
from napari_te.model.measurements import Calibration, Measurements, Probe

MIN_CELLS = 3
OUTLIER_MADS = 5


def fit_bleed_through(
    name: str, controls: Sequence[Measurements], probe: Probe, dye: int, other: int
) -> Calibration:
    """The share of a `dye`'s channel that shows in the `other`, from cells with that dye only.

    Pixels are not regressed: their noise would flatten the slope.
    """
    control = controls[0]
    columns = {key: np.concatenate([c.columns[key] for c in controls]) for key in control.columns}
    columns["cell"] = np.concatenate(
        [n * 2**31 + c.columns["cell"] for n, c in enumerate(controls)]
    )
    pixels = columns[probe.column("pixels")]
    usable = (pixels > 0) & (columns[probe.column("lost")] == 0) & (columns[probe.column(dye)] > 0)
    cells = np.unique(columns["cell"][usable], return_inverse=True)[1]
    if cells.max(initial=-1) + 1 < MIN_CELLS:
        raise InputError(
            f"The control {control.field} has fewer than {MIN_CELLS} unsaturated cells in channel "
            f"{control.channel_names[dye]}. Check that it is the right control."
        )
    area = np.bincount(cells, pixels[usable])
    x, y = (np.bincount(cells, columns[probe.column(c)][usable]) / area for c in (dye, other))
    rough = np.quantile(y / x, 0.5, weights=x, method="inverted_cdf")
    residuals = np.abs(y - rough * x) / np.sqrt(x)
    used = residuals <= OUTLIER_MADS * np.median(residuals) + 1e-9
    slope = float(y[used].sum() / x[used].sum())
    names = control.channel_names
    return Calibration(name, names[dye], names[other], slope, x, y, used)
