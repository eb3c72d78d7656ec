"""What `infer_tree` found, as Newick text and as tidy tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from p2psim.core.arrays import Floats
from p2psim.tomography.links.link_fit import DelayHistogram, LinkFit
from p2psim.tomography.notes import notes_on
from p2psim.tomography.periods import Period
from p2psim.tomography.tree import Link, Tree, receivers_of

JOINER = " + "  # between the receivers that name a link
BINS = 20  # in a histogram, before its open tail
REACHED_SHARE = 0.97  # of a link's delays lie under that tail, so that its 95th percentile shows


@dataclass(frozen=True, repr=False, eq=False)
class Inference:
    """A tree for each period of the probes. Delays are in the unit of the input.

    In the tables, periods count from 1, `start`, `stop` and `row` are rows of the delays from 0,
    and `link` is a number within its period.
    """

    receivers: list[str]
    """Their names: a DataFrame's columns, or an array's column numbers."""
    periods: list[Period]
    """In order. Each has its `start` and `stop` rows, and its tree as `newick`."""
    unpaired: pd.DataFrame
    """The pairs of receivers that never heard the same probe."""
    _input_notes: list[str]

    def __repr__(self) -> str:
        lines = [f"Inference of {len(self.receivers)} receivers"]
        for period in self.periods:
            newick = period.newick if len(period.newick) < 400 else f"{period.newick[:400]} ..."
            lines.append(f"  rows {period.start} to {period.stop - 1}: {newick}")
        return "\n".join(lines + [f"  note: {note}" for note in self.notes])

    @cached_property
    def notes(self) -> list[str]:
        """Warnings for the reader."""
        return [*self._input_notes, *notes_on(self.periods, self.unpaired)]

    @property
    def newick(self) -> str:
        """The last period's tree. An inner node's label is its branch's support, from 0 to 1."""
        return self.periods[-1].newick

    @property
    def links(self) -> pd.DataFrame:
        """Each period's links, named by the receivers below, the most variable delay first.

        Delays are ranked by their root mean square, in which a spell of congestion stands out.
        """
        table = pd.DataFrame(self._link_rows()).astype({"parent": "Int64"})
        rms = (table["mean"] ** 2 + table["std"] ** 2) ** 0.5
        for rank, figures in (("delay_rank", rms), ("loss_rank", table["loss"])):
            ranks = figures.groupby(table["period"]).rank(method="min", ascending=False)
            table[rank] = ranks.astype("Int64")
        return table.sort_values(["period", "delay_rank", "link"], ignore_index=True)

    @property
    def link_delays(self) -> pd.DataFrame:
        """Each link's histogram: the `probability` of a variable delay from `low` to `high`.

        It is for probes that arrive. A link's last bin has no upper end.
        """
        return pd.DataFrame(
            self._bin_rows(), columns=["period", "link", "low", "high", "probability"]
        )

    @property
    def link_changes(self) -> pd.DataFrame:
        """When a link's variable delay rose or fell within a period, as with congestion."""
        columns = ["period", "row", "link", "receivers", "size", "change"]
        columns += ["mean_before", "mean_after", "loss_before", "loss_after"]
        return pd.DataFrame(self._change_rows(), columns=columns)

    @property
    def clock_steps(self) -> pd.DataFrame:
        """The steps that were taken out of the delays. The source's clock has no `receiver`."""
        rows = [
            (number, row, None if receiver is None else self.receivers[receiver], size)
            for number, period in enumerate(self.periods, 1)
            for row, receiver, size in period.clock_steps
        ]
        return pd.DataFrame(rows, columns=["period", "row", "receiver", "step"])

    def _link_rows(self) -> Iterator[dict[str, Any]]:
        for number, period in enumerate(self.periods, 1):
            for link, row in zip(
                period.tree.links, tree_rows(period.tree, self.receivers), strict=True
            ):
                support = period.support.get(link, np.nan)
                yield {
                    "period": number,
                    **row,
                    "support": support,
                    **link_figures(period.links.get(link)),
                }

    def _bin_rows(self) -> Iterator[tuple[object, ...]]:
        """Links share their bins, so that they can be compared, but slow ones need wider bins."""
        for number, period in enumerate(self.periods, 1):
            delays = {link: fit.delay for link, fit in period.links.items() if fit.delay}
            reach = {link: delay.quantile(REACHED_SHARE) for link, delay in delays.items()}
            usual = float(np.median(list(reach.values()) or 0))
            for index, link in enumerate(period.tree.links):
                if link in reach:
                    edges = bin_edges(max(reach[link], usual) / BINS, at_least=True)
                    chances = histogram(delays[link], edges)
                    for each in zip(edges[:-1], edges[1:], chances, strict=True):
                        yield number, index, *each

    def _change_rows(self) -> Iterator[tuple[object, ...]]:
        for number, period in enumerate(self.periods, 1):
            for row, link, rose in period.link_changes:
                before, after = (
                    link_figures(stretch.links.get(link))
                    for stretch in period.stretches
                    if row in (stretch.start, stretch.stop)
                )
                name = period.tree.links.index(link), link_name(link, self.receivers)
                figures = before["mean"], after["mean"], before["loss"], after["loss"]
                yield number, row, *name, link.bit_count(), "rose" if rose else "fell", *figures


def link_name(link: Link, names: Sequence[str]) -> str:
    return JOINER.join(names[receiver] for receiver in receivers_of(link))


def tree_rows(tree: Tree, names: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A tree as rows of a table, in the order of its links."""
    numbers = {link: index for index, link in enumerate(tree.links)}
    for link, index in numbers.items():
        parent = numbers.get(tree.parent.get(link, 0))
        name = link_name(link, names)
        yield {"link": index, "parent": parent, "receivers": name, "size": link.bit_count()}


def bin_edges(width: float, at_least: bool = False) -> Floats:
    """Bins of a round width near `width`, or no less than it, and an open tail."""
    width = max(width, 1e-30)
    choices = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10]) * 10 ** np.floor(np.log10(width))
    choices = choices[choices >= width] if at_least else choices
    step = choices[abs(np.log(choices / width)).argmin()]
    return np.array([*(float(f"{step * edge:.6g}") for edge in range(BINS + 1)), np.inf])


def histogram(delay: DelayHistogram, edges: Floats) -> Floats:
    """The chance of each bin. The first holds a delay of zero."""
    return np.diff(delay.cdf(edges[1:]), prepend=0)


def link_figures(fit: LinkFit | None) -> dict[str, float]:
    """A link's columns in the table `links`. What is not known is NaN."""
    fit = fit or LinkFit(None, np.nan)
    delay = fit.delay
    spread = (delay.mean, delay.std, delay.quantile(0.95)) if delay else [np.nan] * 3
    names = ("mean", "std", "p95", "loss", "mean_low", "mean_high", "loss_low", "loss_high")
    return dict(
        zip(names, (*spread, fit.loss, *fit.mean_interval, *fit.loss_interval), strict=True)
    )
