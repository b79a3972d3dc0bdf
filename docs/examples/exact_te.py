"""Exact transfer entropy for cascades of 2 to 5 steps: it saturates at a lag of d - 1."""

import sys

from matplotlib.figure import Figure

import napari_te as nte

figure = Figure((10, 2.8), layout="constrained")
for axes, steps in zip(figure.subplots(1, 4, sharey=True), range(2, 6), strict=True):
    model = nte.Cascade(steps=steps)
    for lag in range(5, 0, -1):
        axes.plot(
            model.exact_te(lag, target_lag=3),
            label=f"source lag {lag}",
            lw=2.5 if lag == steps - 1 else 1,
        )
    axes.set(title=f"{steps} steps (bold: lag {steps - 1})", xlabel="Frame")
figure.axes[0].set_ylabel("TE from x to y (nats)")
figure.legend(*axes.get_legend_handles_labels(), loc="outside right", frameon=False, reverse=True)
figure.savefig(sys.argv[1], dpi=100)
