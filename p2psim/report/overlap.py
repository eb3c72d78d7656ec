"""Keeping lines visible where others lie on top of them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D

from p2psim.core.arrays import Floats

_NEAR = 0.006  # of the axes' height
_HIDDEN = 0.8  # of a line's points
_MOST_LINES = 40


def widen_hidden_lines(axes: Axes) -> None:
    """A line that later ones cover gets wider, with larger markers, and shows at their edges."""
    lines = [line for line in axes.lines if line.get_transform() == axes.transData]
    paths = [_path(axes, line) for line in lines[:_MOST_LINES]]
    depths = [0] * len(paths)
    for lower in reversed(range(len(paths))):
        for upper in range(lower + 1, len(paths)):
            differ = to_rgb(lines[lower].get_color()) != to_rgb(lines[upper].get_color())
            if differ and _covers(paths[upper], paths[lower]):
                depths[lower] = max(depths[lower], depths[upper] + 1)
    step = min(2.2, 7 / max([1, *depths]))  # points
    for line, depth in zip(lines, depths, strict=False):
        if depth:
            line.set_linewidth(line.get_linewidth() + step * depth)
            line.set_markersize(line.get_markersize() + 1.5 * step * depth)


def _path(axes: Axes, line: Line2D) -> Floats:
    """(points, 2): from left to right, as shares of the axes."""
    axes.get_xlim(), axes.get_ylim()  # these settle limits that are automatic
    with np.errstate(all="ignore"):
        points = (axes.transScale + axes.transLimits).transform(line.get_path().vertices)
    points = points[np.isfinite(points).all(axis=1)]
    return np.asarray(points[np.argsort(points[:, 0], kind="stable")])


def _covers(upper: Floats, lower: Floats) -> bool:
    """Whether most of the lower line's points are on the upper, both by count and along x."""
    if not len(upper) or not len(lower):
        return False
    even = np.linspace(lower[0, 0], lower[-1, 0], 100)
    return all(_share_near(upper, lower, x) >= _HIDDEN for x in (lower[:, 0], even))


def _share_near(upper: Floats, lower: Floats, x: Floats) -> float:
    inside = (x >= upper[0, 0] - _NEAR) & (x <= upper[-1, 0] + _NEAR)
    gaps = np.interp(x, *upper.T) - np.interp(x, *lower.T)
    return float(np.mean(inside & (np.abs(gaps) < _NEAR)))
