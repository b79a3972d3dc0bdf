"""What ties a canvas to the rest: the viewer's theme, the conditions' colours, the selection."""

from typing import Any

from napari.utils.theme import get_theme

from napari_te.plots.colours import Theme, condition_colours
from napari_te.plots.selection import Mark
from napari_te.plugin.canvas import Canvas
from napari_te.plugin.events import listen
from napari_te.plugin.session import Session


def colours_of(session: Session) -> dict[str, str]:
    """Each condition's colour as it is set now, which takes no run."""
    traces = session.analysis.traces if session.analysis else None
    return condition_colours(traces.conditions if traces else (), session.experiment.layout.colours)


def link_canvas(canvas: Canvas, viewer: Any, session: Session) -> None:
    """From now on it follows them, and a click on a cell selects it."""

    def follow_colours() -> None:
        own = get_theme(viewer.theme)
        paper, ink = own.background.as_hex("long"), own.text.as_hex("long")
        canvas.set_theme(Theme(paper, ink, colours_of(session)))

    def follow_selection() -> None:
        traces = session.analysis.traces if session.analysis else None
        canvas.set_mark(
            Mark(traces, session.selection) if traces and len(session.selection) else None
        )

    def select(kind: str, position: int) -> None:
        if kind == "cell":
            session.select_rows([position])

    listen(canvas, viewer.events.theme, follow_colours)
    for signal in (session.edited, session.analysed):
        signal.connect(follow_colours)
    for signal in (session.cell_selected, session.analysed):
        signal.connect(follow_selection)
    canvas.picked.connect(select)
    canvas.cell_toggled.connect(lambda position: session.select_rows([position], add=True))
    canvas.failed.connect(session.report)
    follow_colours()
    follow_selection()
