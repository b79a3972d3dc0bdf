"""Messages are written once, for terminal and panel. Here they lose what only a terminal needs."""

import re

from napari_te.model.experiment import GROUPS, Input
from napari_te.model.settings.base import Settings, flag_of

MODELS: list[type[Settings]] = [Input, *GROUPS.values()]
TITLES = {
    flag_of(name, field): field.title
    for model in MODELS
    for name, field in model.model_fields.items()
}


def without_flags(text: str) -> str:
    """Flags in brackets are left out; one in the running text becomes its setting's title."""
    text = re.sub(r" \((?:[a-z ]+ )?--[a-z][^)]*\)", "", text)
    return re.sub(r"(?<!\S)--[a-z][a-z-]*", lambda flag: _title(flag[0]), text)


def _title(flag: str) -> str:
    return f"“{TITLES[flag]}”" if flag in TITLES else flag
