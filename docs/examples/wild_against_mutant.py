"""SOS and RAF in the wild type and the mutant of Imaizumi et al. (2022; data CC BY-NC-SA 4.0)."""

import sys

import napari_te as nte
from napari_te.plots.drawing import Drawing
from napari_te.plots.entropy import draw_entropy

result = nte.run(nte.paper_experiment()).result
print(result.summary)

drawing = Drawing.new((9, 5), dpi=110)
draw_entropy(drawing, result, paper_marks=True)
drawing.figure.savefig(sys.argv[1])
