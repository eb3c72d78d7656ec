"""The exact likelihood of a piece of a tree, by passing messages up it and down again.

A node's delay from the source takes one of WINDOW grid values around its anchor. Loss is
independent of delay, so it has messages of its own, over two states: reached and not reached.
Both passes give each probe's derivatives with respect to each link's parameters.
"""

from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Bools, Floats, Ints
from p2psim.core.jit import inlined, no_alloc_kernel
from p2psim.tomography.likelihood.laws import LOCATION, LOSS, PARAMETERS
from p2psim.tomography.likelihood.simd import WINDOW, Vector, filled, flipped, load, store, total
from p2psim.tomography.likelihood.tables import Tables

FLOOR = 1e-20  # of a message, as subnormal numbers are slow
LEAF, SUBTREE, ROUTER = 0, 1, 2  # a SUBTREE's messages are given, and a ROUTER's are computed
REACHED, CUT_OFF = 0, 1
BATCH = 64  # probes that cross a link together, while its tables are in the processor's cache


class Patch(NamedTuple):
    """A connected piece of a tree. Nodes come before their parents, and share their link's number.

    The last node's parent is the extra last row of `anchors`: the node above the patch.
    """

    parent: Ints  # (nodes,)
    kind: Ints  # (nodes,)
    row: Ints  # (nodes,) in Messages, for the nodes that have one
    anchors: Ints  # (nodes + 1, probes) in grid steps; a leaf's is its observed delay
    jumps: Ints  # (nodes, probes) the cell of each link's table that joins its two anchors
    seen: Bools  # (nodes, probes) whether any receiver below has a delay
    shifts: Floats  # (nodes + 1,) how far each node's grid is from whole steps; see `align`
    stride: int = 1  # the patch has one in so many of the probes in Messages


class Messages(NamedTuple):
    """For each link of a whole tree, the evidence from below it and from everywhere else."""

    below: Floats  # (links, probes, WINDOW) over the delay at the link's lower end
    above: Floats  # (links, probes, WINDOW) over the delay at its upper end
    loss_below: Floats  # (links, probes, 2)
    loss_above: Floats  # (links, probes, 2)


class Work(NamedTuple):
    """A batch of probes' messages, then what the passes find over all probes."""

    below: Floats  # ((nodes + 1) BATCH, WINDOW) on the way down it becomes the posterior
    sent: Floats  # (nodes BATCH, WINDOW) `below`, carried up the link
    above: Floats  # (1, WINDOW)
    padded: Floats  # (1, 3 WINDOW) `above`, flipped, between zeros
    loss_below: Floats  # (nodes + 1, 2)
    loss_belief: Floats  # (nodes + 1, 2)
    products: Floats  # (probes, nodes + 1) factors of the likelihood that are not yet in `logs`
    logs: Floats  # (probes, nodes + 1)
    slopes: Floats  # (probes, nodes, PARAMETERS)

    @classmethod
    def blank(cls, nodes: int, probes: int, spare: int = 0) -> Work:
        """Ready for one pass of each kind. The passes leave `spare` more rows of slopes alone."""
        return cls(
            np.empty(((nodes + 1) * BATCH, WINDOW), np.float32),
            np.empty((nodes * BATCH, WINDOW), np.float32),
            np.zeros((1, WINDOW), np.float32),
            np.zeros((1, 3 * WINDOW), np.float32),
            np.zeros((nodes + 1, 2)),
            np.zeros((nodes + 1, 2)),
            np.ones((probes, nodes + 1)),
            np.zeros((probes, nodes + 1)),
            np.zeros((probes, nodes + spare, PARAMETERS), np.float32),
        )

    def log_likelihoods(self) -> Floats:
        """For each probe, each node's share, the node above the patch last."""
        return np.asarray(self.logs + np.log(self.products))


@no_alloc_kernel
def align(patch: Patch, origins: Floats) -> None:
    """Shift each router's grid so that its link's origin is a whole step, and adjust `origins`.

    The sharp edge of a queue's delay then fits equally well wherever it falls.
    """
    for node in range(len(origins) - 1, -1, -1):
        origin = origins[node] + patch.shifts[patch.parent[node]]
        if patch.kind[node] == ROUTER:
            patch.shifts[node] = origin - np.rint(origin)
        origins[node] = origin - patch.shifts[node]


@no_alloc_kernel
def hold_locations(patch: Patch, height_slopes: Floats, slopes: Floats) -> None:
    """Turn slopes at a fixed origin into slopes at a fixed location.

    Moving a router's origin moves its children's. So its own location is redundant, and is held.
    """
    nodes = len(patch.parent)
    for probe in range(len(slopes)):
        for node in range(nodes):
            if patch.kind[node] == ROUTER:
                slopes[probe, node, LOCATION] = 0
        for node in range(nodes):
            shift = slopes[probe, node, LOCATION]
            for k in range(PARAMETERS):
                slopes[probe, node, k] -= shift * height_slopes[node, k]
            if node < nodes - 1:
                slopes[probe, patch.parent[node], LOCATION] += shift
            if patch.kind[node] == ROUTER:
                slopes[probe, node, LOCATION] = 0


@no_alloc_kernel
def delay_pass(patch: Patch, tables: Tables, messages: Messages, work: Work, record: bool) -> None:
    """Add the delays' likelihood and slopes to `work`. A whole tree can `record` its messages."""
    nodes, probes = patch.seen.shape
    for first in range(0, probes, BATCH):
        batch = range(first, min(first + BATCH, probes))
        for probe in batch:
            outside = load(messages.above, (patch.row[nodes - 1], probe * patch.stride, 0))
            store(work.below, (_slot(nodes, probe), 0), outside)
        for node in range(nodes):
            if patch.kind[node] != LEAF:
                for probe in batch:
                    _start(patch, messages, work, node, probe)
        for node in range(nodes):
            for probe in batch:
                if patch.seen[node, probe]:
                    factor = _send_up(patch, tables, work, node, probe)
                    _accumulate(work, probe, patch.parent[node], factor)
        for node in range(nodes - 1, -1, -1):
            is_recorded = record and patch.kind[node] == ROUTER
            for probe in batch:
                if patch.seen[node, probe]:
                    if is_recorded:
                        below = load(work.below, (_slot(node, probe), 0))
                        store(messages.below, (node, probe, 0), below)
                    _send_down(patch, tables, work, node, probe)
                    if is_recorded:
                        store(messages.above, (node, probe, 0), load(work.above, (0, 0)))


@inlined
def _slot(node: int, probe: int) -> int:
    """The row of `Work.below` and `Work.sent`."""
    return node * BATCH + probe % BATCH


@inlined
def _start(patch: Patch, messages: Messages, work: Work, node: int, probe: int) -> None:
    given, source = patch.kind[node] == SUBTREE, probe * patch.stride
    start = load(messages.below, (patch.row[node], source, 0)) if given else filled(1)
    store(work.below, (_slot(node, probe), 0), start)


@inlined
def _send_up(patch: Patch, tables: Tables, work: Work, node: int, probe: int) -> float:
    """Multiply a node's message into its parent's, and return the factor taken out of it."""
    own, parent = _slot(node, probe), _slot(patch.parent[node], probe)
    level = tables.cells[node] - 1 - patch.jumps[node, probe]
    if patch.kind[node] == LEAF:
        sent = load(tables.falling, (node, level - WINDOW // 2))
    else:
        sent = _convolve(work.below, own, tables.falling, node, level)
    store(work.sent, (own, 0), sent)
    product = load(work.below, (parent, 0)) * sent
    factor = total(product)
    store(work.below, (parent, 0), product * (1 / factor) + FLOOR)
    return factor


@inlined
def _send_down(patch: Patch, tables: Tables, work: Work, node: int, probe: int) -> None:
    """From the parent's posterior, find the link's slopes and the node's posterior."""
    own, parent = _slot(node, probe), _slot(patch.parent[node], probe)
    jump, slopes = patch.jumps[node, probe], work.slopes
    above = load(work.below, (parent, 0)) / load(work.sent, (own, 0))
    if patch.kind[node] == LEAF:
        evidence = flipped(above)
        for k in range(PARAMETERS):
            slope = load(tables.slopes, (node, k, jump - WINDOW // 2 + 1))
            slopes[probe, node, k] = total(evidence * slope)
        return
    store(work.above, (0, 0), above)
    store(work.padded, (0, WINDOW), flipped(above))
    # The evidence for each delay of the link, up to the jump between the anchors and past it.
    short = _convolve(work.below, own, work.padded, 0, WINDOW)
    long = _convolve(work.below, own, work.padded, 0, 2 * WINDOW)
    for k in range(PARAMETERS):
        terms = short * load(tables.slopes, (node, k, jump - WINDOW + 1))
        slopes[probe, node, k] = total(terms + long * load(tables.slopes, (node, k, jump + 1)))
    if patch.kind[node] == ROUTER:
        carried = _convolve(work.above, 0, tables.rising, node, jump)
        store(work.below, (own, 0), carried * load(work.below, (own, 0)))


@inlined
def _convolve(weights: Floats, of: int, table: Floats, row: int, level: int) -> Vector:
    """At a, the sum over b of weights[of, b] * table[row, level + a - b]."""
    even = odd = filled(0)  # two sums, so that neither waits for the other
    for b in range(0, WINDOW, 2):
        even = even + load(table, (row, level - b)) * weights[of, b]
        odd = odd + load(table, (row, level - b - 1)) * weights[of, b + 1]
    return even + odd


@inlined
def _accumulate(work: Work, probe: int, node: int, factor: float) -> None:
    products, logs = work.products, work.logs
    products[probe, node] *= factor
    if not 1e-200 < products[probe, node] < 1e200:  # a logarithm for each factor would dominate
        logs[probe, node] += np.log(products[probe, node])
        products[probe, node] = 1


@no_alloc_kernel
def loss_pass(patch: Patch, rates: Floats, messages: Messages, work: Work, record: bool) -> None:
    """As `delay_pass`, for the pattern of losses and the logits of the loss `rates`."""
    nodes, below, belief = len(patch.parent), work.loss_below, work.loss_belief
    for probe in range(patch.seen.shape[1]):
        source = probe * patch.stride
        for state in range(2):
            for node in range(nodes):
                given = messages.loss_below[patch.row[node], source, state]
                below[node, state] = 1.0 if patch.kind[node] == ROUTER else given
            below[nodes, state] = messages.loss_above[patch.row[nodes - 1], source, state]
        for node in range(nodes):
            up, rate = patch.parent[node], rates[node]
            sent = (1 - rate) * below[node, REACHED] + rate * below[node, CUT_OFF]
            reached, cut_off = below[up, REACHED] * sent, below[up, CUT_OFF] * below[node, CUT_OFF]
            factor = reached + cut_off
            below[up, REACHED], below[up, CUT_OFF] = reached / factor, cut_off / factor
            _accumulate(work, probe, up, factor)
        belief[nodes, REACHED], belief[nodes, CUT_OFF] = below[nodes, 0], below[nodes, 1]
        for node in range(nodes - 1, -1, -1):
            up, rate = patch.parent[node], rates[node]
            reached, cut_off = below[node, REACHED], below[node, CUT_OFF]
            above = belief[up, REACHED] / ((1 - rate) * reached + rate * cut_off)
            belief[node, REACHED] = above * (1 - rate) * reached
            belief[node, CUT_OFF] = belief[up, CUT_OFF] + above * rate * cut_off
            work.slopes[probe, node, LOSS] = above * (cut_off - reached) * rate * (1 - rate)
            if record:
                above_cut_off = belief[up, CUT_OFF] / max(cut_off, 1e-300)
                messages.loss_below[node, probe, REACHED] = reached
                messages.loss_below[node, probe, CUT_OFF] = cut_off
                messages.loss_above[node, probe, REACHED] = above
                messages.loss_above[node, probe, CUT_OFF] = above_cut_off
