"""Links' laws as probabilities on the grid, with their derivatives."""

from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Floats, Ints
from p2psim.core.jit import float_kernel
from p2psim.tomography.likelihood.laws import (
    JITTER,
    KNOTS,
    LOCATION,
    PARAMETERS,
    SCALE,
    SHAPES,
    TILT,
    WEIGHTS,
    Shapes,
)

LEAST_PROBABILITY = 1e-9  # no delay is impossible


class Tables(NamedTuple):
    """Each link's law on the grid. Cell c of a link stands for a delay of `first + c` steps."""

    first: Ints  # (links,)
    cells: Ints  # (links,) how many are in use
    rising: Floats  # (links, cells) probabilities
    falling: Floats  # (links, cells) the same from the last cell to the first
    slopes: Floats  # (links, PARAMETERS, cells) their derivatives

    @classmethod
    def blank(cls, first: Ints, cells: Ints) -> Tables:
        """Room for the given cells, to be filled by `tabulate`."""
        rising, falling = np.empty((2, len(first), cells.max()), np.float32)
        slopes = np.empty((len(first), PARAMETERS, cells.max()), np.float32)
        return cls(first, cells, rising, falling, slopes)


@float_kernel
def tabulate(
    laws: Floats, origins: Floats, weights: Floats, shapes: Shapes, tables: Tables
) -> None:
    """Fill the tables, from the distribution function and its derivatives at each cell's end.

    The function is averaged over one step, as rounding at random does, widened by the link's
    jitter. So an empty queue's spike is shared between the cells on either side of it.
    """
    now, before = np.zeros(PARAMETERS), np.zeros(PARAMETERS)
    for link in range(len(laws)):
        scale, jitter, last_cdf = np.exp(laws[link, SCALE]), np.exp(laws[link, JITTER]), 0.0
        width = np.hypot(1, jitter) / scale
        for cell in range(-1, tables.cells[link]):
            end = (tables.first[link] + cell + 0.5 - origins[link]) / scale
            for k in range(PARAMETERS):
                before[k], now[k] = now[k], 0.0
            for side in (-1, 1):
                x = end + side * width / 2
                knot = min(int((x / (1 + abs(x)) + 1) * (KNOTS / 2)), KNOTS - 1)
                knot += x >= shapes.knots[knot + 1]  # the knot that ends the spike is uneven
                past = x - shapes.knots[knot]
                part, height = past / (shapes.knots[knot + 1] - shapes.knots[knot]), 0.0
                for shape in range(SHAPES):
                    low = shapes.cdf[knot, shape]
                    rise = part * (shapes.cdf[knot + 1, shape] - low)
                    area = shapes.areas[knot, shape] + past * (low + rise / 2)
                    now[WEIGHTS + shape] += side / width * weights[link, shape] * area
                    height += weights[link, shape] * (low + rise)
                now[LOCATION] -= side * height / (width * scale)
                now[SCALE] -= side * height * x / width
                now[JITTER] += height / 2
            cdf = 0.0
            for shape in range(SHAPES):
                cdf += now[WEIGHTS + shape]
            for shape in range(SHAPES):
                now[WEIGHTS + shape] -= weights[link, shape] * cdf
                now[TILT] += now[WEIGHTS + shape] * shapes.tilts[shape]
            now[SCALE] += cdf
            now[JITTER] = (now[JITTER] - cdf) * jitter**2 / (1 + jitter**2)
            if cell >= 0:
                probability = max(cdf - last_cdf, 0.0) + LEAST_PROBABILITY
                tables.rising[link, cell] = probability
                tables.falling[link, tables.cells[link] - 1 - cell] = probability
                for k in range(PARAMETERS):
                    tables.slopes[link, k, cell] = now[k] - before[k]
            last_cdf = cdf
