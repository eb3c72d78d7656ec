"""From a drawn figure to its image files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from p2psim.core.atomic import replacing
from p2psim.report.fonts import choose_fonts, without_font_warnings
from p2psim.report.overlap import widen_hidden_lines
from p2psim.report.style import GREY, house_style

FORMATS = ("png", "pdf", "svg")
# Without dates, equal results give equal files.
_METADATA: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def finish(figure: Figure, synthetic: bool) -> None:
    """What every figure gets once, after it is drawn."""
    for axes in figure.axes:
        widen_hidden_lines(axes)
    if synthetic:
        # Hung below the figure's edge, where it can cover nothing; the tight box takes it in.
        below = -0.02 / figure.get_figheight()
        figure.text(1, below, "synthetic churn", ha="right", va="top", size=8, color=GREY)


def image(figure: Figure, ending: str, dpi: float | None = None) -> bytes:
    """The content of a file with that ending."""
    content = io.BytesIO()
    with house_style(), without_font_warnings():
        choose_fonts(figure)
        with _legends_pinned(figure):
            margins: dict[str, Any] = {"bbox_inches": "tight", "pad_inches": 0.06}
            figure.savefig(
                content, format=ending, dpi=dpi, metadata=_METADATA.get(ending), **margins
            )
    return content.getvalue()


@contextmanager
def _legends_pinned(figure: Figure) -> Iterator[None]:
    """A legend at the figure's edge would follow the tight box's edge, onto the stamp."""
    engine = figure.get_layout_engine()
    if not figure.legends or engine is None:
        yield
        return
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    outside = [each for each in figure.legends if each.get_bbox_to_anchor() is figure.bbox]
    for legend in outside:
        legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    try:
        yield
    finally:
        for legend in outside:
            legend.set_bbox_to_anchor(None)
        figure.set_layout_engine(engine)


def write_image(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(content)
