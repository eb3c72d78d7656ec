"""A figure in the hands of a script or a notebook."""

import base64
import os
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from p2psim.core.errors import InputError
from p2psim.report.saving import FORMATS, image, write_image
from p2psim.report.templating import render

_PRINT_DPI = 300


@dataclass
class Plot:
    """What `p2psim.plot` returns. Change its Matplotlib `figure` as you like, and `save` it."""

    title: str
    """Yours, or one made from the metric and the setting."""
    caption: str
    """Says what the lines and bands are, and what is held fixed."""
    figure: Figure = field(repr=False)
    """Matplotlib's."""
    table: pd.DataFrame = field(repr=False)
    """The numbers that are drawn, in seconds, bytes and shares."""

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a PNG, PDF or SVG file, as its name ends."""
        path = Path(path).expanduser()
        if (ending := path.suffix[1:].lower()) not in FORMATS:
            raise InputError(f"the name {path} must end in one of .{', .'.join(FORMATS)}")
        write_image(path, image(self.figure, ending, _PRINT_DPI))
        return path

    def _repr_html_(self) -> str:
        png = base64.b64encode(image(self.figure, "png")).decode()
        return render("plot.html", plot=self, base64_png=png)
