"""From a drawn figure to its image files."""

import io
from pathlib import Path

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
        below = -0.06 / figure.get_figheight()
        figure.text(1, below, "synthetic churn", ha="right", va="top", size=8, color=GREY)


def image(figure: Figure, ending: str, dpi: float | None = None) -> bytes:
    """The content of a file with that ending."""
    content = io.BytesIO()
    with house_style(), without_font_warnings():
        choose_fonts(figure)
        metadata = _METADATA.get(ending)
        figure.savefig(
            content, format=ending, dpi=dpi, bbox_inches="tight", pad_inches=0.04, metadata=metadata
        )
    return content.getvalue()


def write_image(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(content)
