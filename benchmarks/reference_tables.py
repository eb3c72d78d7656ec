"""The manual's tables that are made from results/reference/, by the name of their entry."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

Table = tuple[list[str], list[list[str]]]


def _points(folder: Path, figure: str) -> pd.DataFrame:
    """The table behind a figure, by the values on its x axis."""
    return pd.read_csv(folder / f"{figure}.csv", index_col=0)


def _means(folder: Path, *figures: tuple[str, str, str]) -> Table:
    """A row for each (figure, label, format), and a column for each point."""
    columns = _points(folder, figures[0][0]).index
    rows = [
        [label, *(format(mean, form) for mean in _points(folder, figure)["mean"][columns])]
        for figure, label, form in figures
    ]
    return ["", *(f"`{name}`" for name in columns)], rows


def overlays(folder: Path) -> Table:
    return _means(
        folder,
        ("in-degree", "standard deviation of the in-degree", ".1f"),
        ("clustering", "clustering", ".1%"),
        ("dead-links", "dead links", ".1%"),
    )


def guided_probing(folder: Path) -> Table:
    header, rows = _means(
        folder,
        ("pairs", "probes that both of a pair of receivers observed", ".0%"),
        ("tree-error", "error of the tree", ".3f"),
    )
    gain = {
        f"`{p.Index}`": f"{p.low:.3f} to {p.high:.3f}" for p in _points(folder, "gain").itertuples()
    }
    label = "that error less `even`'s, paired (95% interval)"
    return header, [*rows, [label, *(gain.get(name, "") for name in header[1:])]]


def gossip_learning(folder: Path) -> Table:
    points = pd.read_csv(folder / "error.csv")
    lines = dict(list(points.groupby("protocols.learning.merge")))
    rows = [
        [label, *(f"{p.mean:.1%} ± {(p.high - p.low) / 2:.1%}" for p in lines[merge].itertuples())]
        for merge, label in ((True, "merged"), (False, "not merged"))
    ]
    return ["a model sent every", *lines[True]["protocols.learning.period"]], rows


def placement(folder: Path) -> Table:
    policies = ["random", "uptime", "forecast"]
    means = _points(folder, "unavailability").pivot_table(
        "mean", "protocols.storage.copies", "metric"
    )
    gains = _points(folder, "gain").query("metric == 'forecast'")
    rows = [
        [
            str(gain.Index),
            *(f"{means[policy][gain.Index]:.3%}" for policy in policies),
            f"{100 * gain.mean:+.3f} ({100 * gain.low:+.3f} to {100 * gain.high:+.3f})",
        ]
        for gain in gains.itertuples()
    ]
    return ["copies", *policies, "forecast less uptime, in points (95% interval)"], rows


TABLES: dict[str, Callable[[Path], Table]] = {
    "overlays": overlays,
    "guided-probing": guided_probing,
    "gossip-learning": gossip_learning,
    "storage-skype": placement,
    "storage-phones": placement,
}
