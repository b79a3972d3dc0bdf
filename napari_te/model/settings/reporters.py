"""How channel sums become reporter traces."""

from napari_te.model.settings.base import Channel, Settings, setting


class Reporter(Settings):
    """One biosensor read-out."""

    name: str
    kind: str
    channels: tuple[Channel, ...]


class TraceSettings(Settings):
    """Reporters, calibration and baseline."""

    reporters: tuple[Reporter, ...] = setting(
        (), "Reporters", "NAME=KIND:CHANNELS, such as ERK=ratio:2/1.", essential=True
    )
    normalise: bool = setting(
        False,
        "Normalise to baseline",
        "Divide each trace by its mean before the stimulus.",
        essential=True,
    )


class QualitySettings(Settings):
    """Which cells and frames are set aside."""
