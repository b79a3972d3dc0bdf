"""The script that a lab would write for KTR movies: python usual_script.py OUT.csv MOVIE..."""

import sys

import numpy as np
import pandas as pd
import tifffile
import trackpy
from scipy import ndimage
from skimage import feature, filters, measure, segmentation

DIAMETER = 14


def segment(image, diameter=DIAMETER):
    smooth = filters.gaussian(image, diameter / 10)
    mask = smooth > filters.threshold_otsu(smooth)
    distance = ndimage.distance_transform_edt(mask)
    peaks = feature.peak_local_max(distance, min_distance=int(diameter / 2), exclude_border=False)
    markers = np.zeros(image.shape, int)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-distance, markers, mask=mask)


def measure_frame(frame, labels):
    rings = segmentation.expand_labels(labels, 4) * (labels == 0)
    sensors = np.moveaxis(frame[1:], 0, -1)
    nuclei = measure.regionprops_table(labels, sensors, ["label", "centroid", "intensity_mean"])
    around = measure.regionprops_table(rings, sensors, ["label", "intensity_mean"])
    return pd.DataFrame(nuclei).merge(pd.DataFrame(around), on="label", suffixes=("", " ring"))


def main(out, *movies):
    trackpy.quiet()
    fields = []
    for path in movies:
        frames = [
            measure_frame(frame, segment(frame[0])).assign(frame=number)
            for number, frame in enumerate(tifffile.imread(path))
        ]
        cells = pd.concat(frames, ignore_index=True)
        cells = trackpy.link(cells, 10, pos_columns=["centroid-0", "centroid-1"], memory=2)
        for channel in range(2):
            name = f"intensity_mean-{channel}"
            cells[f"ratio {channel}"] = cells[f"{name} ring"] / cells[name]
        fields.append(cells.assign(field=path))
    pd.concat(fields).to_csv(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
