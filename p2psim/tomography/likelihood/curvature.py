"""Dividing by the likelihood's curvature, which the probes' own derivatives give.

The estimate is that of Berndt, Hall, Hall and Hausman (1974): the sum of their outer products.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from p2psim.core.arrays import Floats
from p2psim.tomography.likelihood.laws import PARAMETERS

RIDGE = 1e-4  # outweighs the rounding of 32-bit sums, which could leave a block indefinite

type Divide = Callable[[Floats], Floats]
"""Takes and gives (..., links, PARAMETERS) arrays."""


def link_information(slopes: Floats) -> Floats:
    """Each link's own (PARAMETERS, PARAMETERS) block, from (probes, links, PARAMETERS) slopes."""
    by_link = slopes.transpose(1, 0, 2)
    return np.asarray(by_link.mT @ by_link, dtype=float)


def inverse_information(slopes: Floats, diagonal: Floats, coupling_probes: int = 0) -> Divide:
    """Division by the outer product of (probes, links, PARAMETERS) slopes, plus a diagonal.

    With few probes the products between different links are mostly noise, so they are shrunk. In a
    large tree they are also dear, and may be taken from only about `coupling_probes`.
    """
    probes, links, _ = slopes.shape
    is_large = 0 < coupling_probes < min(probes, links * PARAMETERS)
    coupled = slopes[:: round(probes / coupling_probes)] if is_large else slopes
    trust = len(coupled) / (len(coupled) + links)
    blocks = (1 - trust) * link_information(slopes)
    blocks[:, *np.diag_indices(PARAMETERS)] += diagonal
    solver = _by_parameters if links * PARAMETERS <= len(coupled) else _by_probes
    return solver(blocks, coupled, trust * probes / len(coupled))


def _by_parameters(blocks: Floats, slopes: Floats, weight: float) -> Divide:
    flat, links = slopes.reshape(len(slopes), -1), len(blocks)
    curvature = weight * (flat.T @ flat).astype(float)
    each = np.arange(links)
    curvature.reshape(links, PARAMETERS, links, PARAMETERS)[each, :, each] += blocks
    factor = dpotrf(curvature.T, overwrite_a=True)[0]

    def divide(gradient: Floats) -> Floats:
        columns = np.asarray(gradient, np.float64).reshape(-1, len(factor)).T
        return np.asarray(dpotrs(factor, columns)[0].T.reshape(gradient.shape))

    return divide


def _by_probes(blocks: Floats, slopes: Floats, weight: float) -> Divide:
    """Woodbury's identity, in the units in which each link's own block is the identity."""
    units = np.linalg.inv(np.linalg.cholesky(blocks * (1 + RIDGE * np.eye(PARAMETERS)))).mT
    scaled = np.empty_like(slopes, order="C")
    np.matmul(slopes.transpose(1, 0, 2), units.astype(slopes.dtype), scaled.transpose(1, 0, 2))
    flat = scaled.reshape(len(slopes), -1)
    factor = dpotrf(np.eye(len(flat)) / weight + flat @ flat.T)[0]

    def divide(gradient: Floats) -> Floats:
        alone = (gradient[..., None, :] @ units).reshape(-1, flat.shape[1]).astype(flat.dtype)
        overlap = dpotrs(factor, flat @ alone.T)[0].T.astype(flat.dtype)
        rest = (alone - overlap @ flat).reshape(gradient.shape)
        return np.asarray((units @ rest[..., None])[..., 0])

    return divide
