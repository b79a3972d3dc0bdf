"""The traces of Imaizumi et al. (2022), fetched on request. They are not part of this package."""

from pathlib import Path

import pooch

from napari_te.io.identity import cache_folder
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment, Input

CREDIT = (
    "SOS and RAF traces from Imaizumi et al., Phys. Rev. E 105, 034403 (2022), "
    "github.com/kabashiy/transfer_entropy. Licence: CC BY-NC-SA 4.0."
)
SOURCE = "https://raw.githubusercontent.com/kabashiy/transfer_entropy/1fe011c2989cb919c1f22da2f225f601df95a8cc"
FILES = {
    "sos_wt.csv": ("wild", "f68ed80d3366b7dd9e094a7f981873cf537d1cb77eac0b1944a82ce142d8f53b"),
    "raf_wt.csv": ("wild", "8a5ef24ffed3008823418c3b50dc5d1cf5ad24feae7a0cee567518583f9f1e40"),
    "sos_1131.csv": ("mutant", "53ecee8c45043e11c311b36268bad806d47698d93dbe20b40f591f1f357d844d"),
    "raf_1131.csv": ("mutant", "f588b18ba81d26ac53400c71c76d1c63a12f4e76d19423db428e046920bb3ab7"),
}
"""Each file's folder in the source, which is also its condition, and its SHA-256."""


def paper_experiment() -> Experiment:
    """The wild type and the mutant, downloaded once into the cache."""
    store = pooch.create(
        cache_folder(),
        SOURCE,
        registry={name: sha256 for name, (_, sha256) in FILES.items()},
        urls={name: f"{SOURCE}/{folder}/{name}" for name, (folder, _) in FILES.items()},
    )
    try:
        paths = {name: Path(store.fetch(name)) for name in FILES}
    except (OSError, ValueError) as error:
        raise InputError(
            f"The paper's traces could not be fetched ({type(error).__name__}). Check the network, "
            f"or put {', '.join(FILES)} from {SOURCE} in {store.abspath}."
        ) from error
    inputs = [Input(files=paths[name], condition=folder) for name, (folder, _) in FILES.items()]
    return Experiment(inputs=inputs).with_options(
        {"names": ["SOS", "RAF"], "as_in_paper": True, "time_unit": "min"}
    )
