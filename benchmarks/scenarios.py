"""The simulated experiments on which the verdicts are calibrated."""

from dataclasses import replace

from napari_te.simulate.artefacts import Scenario
from napari_te.simulate.stimulated import Stimulated

KIND_A = {
    "clean": Scenario(),
    "noise levels 0.6": Scenario(noise_spread=0.6),
    "noise levels 0.9, memory 0.9/0.2": Scenario(noise_spread=0.9, memory=(0.9, 0.2)),
    "6 fields": Scenario(fields=6, field_noise=0.7),
    "10 fields, 1.5, noise levels": Scenario(fields=10, field_noise=1.5, noise_spread=0.5),
    "60 fields": Scenario(fields=60, field_noise=0.7),
    "1 to 3 cells a field": Scenario(cells_per_field=(1, 3), field_noise=0.7),
    "5 cells jump together": Scenario(jumping_cells=5),
    "12 jump by 8, 6 fields": Scenario(jumping_cells=12, jump=8, jumps_together=False, fields=6),
}
KIND_B = {
    "shared noise 1.5": Scenario(shared_noise=1.5, memory=(0.8, 0.8)),
    "slow shared noise": Scenario(shared_noise=1.5, shared_memory=0.9, noise_spread=0.4),
    "30% bleed": Scenario(bleed=(0.3, 0), memory=(0.9, 0.3)),
    "bleed both ways, memory 0.9/0.3": Scenario(bleed=(0.5, 0.2), memory=(0.9, 0.3)),
    "cell constant 3": Scenario(cell_constant=3),
    "delay 0.2": Scenario(shared_noise=1.5, shared_memory=0.5, delay=0.2),
    "delay 0.5": Scenario(shared_noise=1.5, shared_memory=0.5, delay=0.5),
    "delay 0.2, fast noise": Scenario(shared_noise=2, shared_memory=0.1, delay=0.2),
}
LINK = Scenario(coupling=0.5, coupled=(0, 64))
REVERSE = {
    "noisy source": replace(LINK, source_observation_noise=1),
    "noisy slow source": replace(LINK, source_observation_noise=1.5, memory=(0.9, 0.5)),
    "shared noise": replace(LINK, shared_noise=1.5),
    "shared noise, brief link": Scenario(coupling=0.8, shared_noise=0.7),
    "shared noise, inhibition": replace(LINK, coupling=-0.5, shared_noise=1.5),
    "bleed x into y": replace(LINK, bleed=(0.3, 0)),
    "bleed y into x": replace(LINK, bleed=(0, 0.3)),
    "bleed y into x, inhibition": replace(LINK, coupling=-0.5, bleed=(0, 0.3)),
}
VARIANTS = {
    "lag 1": ({}, {"lags": [1]}),
    "lag 3": ({}, {"lags": [3]}),
    "lags 1-3": ({}, {"lags": [1, 2, 3]}),
    "auto": ({}, {}),
    "window 5": ({}, {"lags": [1], "window": 5}),
    "10% gaps": ({"gaps": 0.1}, {"lags": [2]}),
    "50 cells": ({"cells": 50}, {"lags": [1]}),
    "50, gaps, lag 3": ({"cells": 50, "gaps": 0.1}, {"lags": [3]}),
    "2000 cells": ({"cells": 2000, "frames": 32}, {"lags": [1]}),
}

VARIED = Stimulated(speed_spread=0.35, onset_spread=0.5, gain_spread=0.25, bleaching=2)
UNLINKED = {
    "size 0.4, 300 cells": Stimulated(),
    "size 0.8, 50 cells": Stimulated(50, size_spread=0.8),
    "size 0.8, 1000 cells": Stimulated(1000, size_spread=0.8, relaxation=(1, 3), decay=8),
    "speed, 500 cells": Stimulated(500, speed_spread=0.5),
    "onset, 150 cells": Stimulated(150, onset_spread=0.5, size=12),
    "onset, 1000 cells": Stimulated(1000, onset_spread=0.5, onset=11.5),
    "gain, 700 cells": Stimulated(700, gain_spread=0.5),
    "bleaching, 700 cells": Stimulated(700, bleaching=6),
    "saturating, 1000 cells": Stimulated(1000, size_spread=0.8, saturation=4),
    "all, 50 cells": replace(VARIED, cells=50, size_spread=0.8),
    "all, 150 cells, 80 frames": replace(VARIED, cells=150, frames=80, onset=20, decay=25),
    "all, 400 cells, 24 frames": replace(VARIED, cells=400, frames=24, onset=5, decay=6),
    "all, saturating, 1000 cells": replace(VARIED, cells=1000, size_spread=0.8, saturation=10),
    "all, 15% gaps, 6 fields": replace(VARIED, cells=600, size_spread=0.6, gaps=0.15, fields=6),
    "all, shared noise": replace(VARIED, cells=500, shared_noise=1.2),
    "all, y is quicker": replace(VARIED, cells=500, relaxation=(5, 2), measurement_noise=0.2),
    "all, 40 noise SDs": replace(VARIED, cells=400, size=40),
    "onset 1 frame, 2000 cells": Stimulated(2000, onset_spread=1),
}
LINKED = {
    **{
        f"link {link:+}, {cells} cells": Stimulated(cells, link=link)
        for link in (0.6, -0.6)
        for cells in (50, 70, 100)
    },
    **{
        f"link {link:+}, shared noise {noise}, 200 cells": Stimulated(
            200, link=link, shared_noise=noise
        )
        for link, noise in ((-0.6, 0.7), (-0.6, 1), (-0.6, 1.5), (0.6, 1.5))
    },
    "link +0.6, all differences, 100 cells": replace(VARIED, cells=100, link=0.6),
    "link -0.6, all differences, 100 cells": replace(VARIED, cells=100, link=-0.6),
    "link -0.6, all differences, 600 cells": replace(VARIED, cells=600, link=-0.6),
    "link +0.8 after 7 frames, 200 cells": replace(VARIED, cells=200, link=0.8, link_delay=7),
}
BEYOND_THE_METHOD = {
    "link -0.4 under a slow shared signal": Scenario(
        100, coupling=-0.4, coupled=(0, 64), shared_noise=1.5, shared_memory=0.9
    ),
    "link +2 after 13 of 48 frames": replace(VARIED, cells=500, link=2, link_delay=13),
}
LATE = {
    "from frame 30, 300 cells": Stimulated(link=0.6, linked=(30, 48)),
    "from frame 26, 100 cells": Stimulated(100, link=1, linked=(26, 48), size_spread=0.8),
    "frames 25 to 40, 800 cells": replace(VARIED, cells=800, link=1.2, linked=(25, 40)),
    "negative from frame 28, 400 cells": replace(VARIED, cells=400, link=-1, linked=(28, 48)),
}
