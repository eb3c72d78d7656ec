"""From a drawn figure to its image files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rc_context, rcParams
from matplotlib.figure import Figure

from p2psim.core.atomic import replacing
from p2psim.report.fonts import choose_fonts, without_font_warnings
from p2psim.report.overlap import widen_hidden_lines
from p2psim.report.style import GREY, house_style

FORMATS = ("png", "pdf", "svg")
_MARGIN = 0.06  # inches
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
        dpi = dpi or rcParams["savefig.dpi"]
        with _laid_out(figure, dpi):
            # To find the "tight" box, Matplotlib draws the figure once more. Only a vector format
            # needs that, as its text has other sizes.
            box = figure.get_tightbbox().padded(_MARGIN) if ending == "png" else "tight"
            margins: dict[str, Any] = {"bbox_inches": box, "pad_inches": _MARGIN}
            figure.savefig(
                content, format=ending, dpi=dpi, metadata=_METADATA.get(ending), **margins
            )
    return content.getvalue()


@contextmanager
def _laid_out(figure: Figure, dpi: float) -> Iterator[None]:
    """Place the figure's parts once, and hold them there."""
    engine, own_dpi = figure.get_layout_engine(), figure.dpi
    figure.set_dpi(dpi)
    if engine is not None:
        engine.execute(figure)
    # A legend at the figure's edge would follow the tight box's edge, onto the stamp.
    outside = [each for each in figure.legends if each.get_bbox_to_anchor() is figure.bbox]
    for legend in outside:
        legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    with rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        try:
            yield
        finally:
            for legend in outside:
                legend.set_bbox_to_anchor(None)
            figure.set_layout_engine(engine)
            figure.set_dpi(own_dpi)


def write_image(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(content)
