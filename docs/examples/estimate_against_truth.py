"""The estimate from 200 cells of a four-step cascade, against the truth."""

import sys

from matplotlib.figure import Figure

import napari_te as nte

model = nte.Cascade(steps=4)
table = nte.screen(model.sample(200, seed=0), lags=[3]).table

figure = Figure((10, 3.2), layout="constrained")
for axes, (source, rows) in zip(figure.subplots(1, 2), table.groupby("source"), strict=True):
    truth = model.exact_te(3, 3, source)
    axes.fill_between(rows.time, rows.ci_low, rows.ci_high, alpha=0.2, lw=0, label="99% interval")
    axes.plot(rows.time, rows.te, label="estimate")
    axes.plot(truth, "k", lw=1, label="truth")
    axes.plot(rows.time, rows.threshold, ":", color="#d55e00", label="1% threshold")
    axes.plot(rows.time[rows.paper_rule], rows.te[rows.paper_rule], "ko", ms=3, label="accepted")
    over = rows.ci_low > truth
    axes.plot(
        rows.time[over], rows.ci_low[over], "x", color="#d55e00", label="interval above the truth"
    )
    axes.set(title=f"{source} → {rows.target.iloc[0]}", xlabel="Frame", ylabel="TE (nats)")
figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
figure.savefig(sys.argv[1], dpi=100)
