"""How traces are screened for transfer entropy."""

from typing import Annotated, Literal

from napari_te.model.settings.base import Commas, Settings, setting


class ScreenSettings(Settings):
    """Lags, windows, levels and the seed."""

    lags: Annotated[tuple[int, ...], Commas] = setting(
        (),
        "Lags (frames)",
        "How far back to look, such as 1 or 1,2,3. Empty: chosen from the data.",
        essential=True,
    )
    window: int = setting(
        1,
        "Window (frames)",
        "Pool neighbouring frames: a lasting link then needs fewer cells.",
        essential=True,
        ge=1,
    )
    unit: Literal["nats", "bits"] = setting("nats", "Unit", "The unit of transfer entropy.")
    control: str | None = setting(
        None, "Negative control", "A condition in which no link is expected."
    )
    seed: int = setting(0, "Seed", "One seed always gives one result.", ge=0)
