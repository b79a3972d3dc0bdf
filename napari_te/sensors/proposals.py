"""Channel roles, proposed from the channels' names."""

import re
from collections.abc import Sequence

from napari_te.model.settings.reporters import Reporter

NUCLEAR = re.compile(r"dapi|hoechst|h2b|histone|nucl|\bnuc\b|draq|dna|nls", re.IGNORECASE)
KTR = re.compile(r"ktr|foxo|dhb", re.IGNORECASE)
ROLES = {
    "fret": re.compile(r"fret|\bda\b|cfp\W*yfp", re.IGNORECASE),
    "donor": re.compile(r"donor|\bdd\b|e?cfp|m?turq\w*|cerulean|m?tfp", re.IGNORECASE),
    "acceptor": re.compile(r"acceptor|\baa\b|e?yfp|m?venus|citrine|ypet", re.IGNORECASE),
}


def propose_roles(names: Sequence[str]) -> tuple[tuple[str, ...], tuple[Reporter, ...]]:
    """The channels in which to find cells, and the reporters that the names suggest."""
    sensors: dict[str, dict[str, str]] = {}
    reporters = []
    for name in names:
        words = name.replace("_", " ")
        if KTR.search(name):
            reporters.append(Reporter(name=name, kind="ktr", channels=[name]))
        elif role := next((role for role, pattern in ROLES.items() if pattern.search(words)), None):
            sensors.setdefault(ROLES[role].sub("", words).strip(" -"), {})[role] = name
    for sensor, roles in sensors.items():
        if "donor" in roles and len(roles) > 1:
            channels = [roles.get("fret") or roles["acceptor"], roles["donor"]]
            reporters.append(Reporter(name=sensor or "FRET", kind="ratio", channels=channels))
    nuclear = [name for name in names if NUCLEAR.search(name)][:1]
    # The sum of donor and FRET changes least when a sensor responds.
    sensor_channels = next((r.channels for r in reporters if r.kind == "ratio"), ())
    return tuple(nuclear or sensor_channels or names[:1]), tuple(reporters)
