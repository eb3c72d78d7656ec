"""The manual's tables that are made from results/reference/.

A table's place is named for its entry, with a colon and a word if the entry has several.
"""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

Table = tuple[list[str], list[list[str]]]

# Tables 2 and 3 of You, Xue and Wang, in percent.
PAPER_ACCURACY = {
    "cluster_ngram": {"overnet": 87.85, "skype": 98.77, "microsoft": 98.59},
    "ngram": {"overnet": 87.15, "skype": 98.77, "microsoft": 98.42},
    "hybrid": {"overnet": 86.62, "skype": 98.42, "microsoft": 98.06},
    "state_based": {"overnet": 86.22, "skype": 98.73, "microsoft": 98.03},
    "saturating_counter": {"overnet": 78.17, "skype": 92.96, "microsoft": 96.48},
}
PAPER_OVERLAP = {
    "ngram": "1.3 / 0.09",
    "saturating_counter": "1.51 / 0.21",
    "state_based": "0.03 / 0.05",
}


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


def _one_step(folder: Path, table: str) -> pd.DataFrame:
    rows = _points(folder, table)
    return rows[rows["horizon_seconds"] == rows["horizon_seconds"].min()]


def paper_accuracy(folder: Path) -> Table:
    """The set-up on the real trace of Skype, and the two synthetic ones beside it."""
    traces = ["overnet", "skype", "microsoft"]
    ours = {name: _one_step(folder.with_name(f"paper-{name}"), "accuracy") for name in traces}

    def cell(predictor: str, trace: str) -> str:
        theirs = f" ({PAPER_ACCURACY[predictor][trace]})" if predictor in PAPER_ACCURACY else ""
        return f"{100 * ours[trace]['accuracy'][predictor]:.2f}{theirs}"

    predictors = [*PAPER_ACCURACY, "last_state", "usual_state"]
    rows = [[f"`{name}`", *(cell(name, trace) for trace in traces)] for name in predictors]
    return ["% right, one sample ahead", *map(str.title, traces)], rows


def paper_overlap(folder: Path) -> Table:
    ours = _one_step(folder, "overlap").loc["cluster_ngram"].set_index("other")
    shares = 100 * ours[["only_predictor_right", "only_other_right"]]
    rows = [
        [f"`{name}`", " / ".join(f"{share:.2f}" for share in shares.loc[name]), theirs]
        for name, theirs in PAPER_OVERLAP.items()
    ]
    return ["CR / CW on Skype, %", "ours", "the paper's"], rows


def paper_tomography(folder: Path) -> Table:
    """The searches that start from random trees, as the paper's does."""
    columns = {
        "exact": ("exact", ".0%"),
        "tree-error": ("Robinson-Foulds error", ".2f"),
        "generations": ("generations to the final tree", ".0f"),
        "link-error": ("L1 error of links", ".2f"),
    }
    means = {name: _points(folder, name).query("~`tomography.seeding`")["mean"] for name in columns}
    rows = [
        [f"`{fitness}`", *(format(means[name][fitness], columns[name][1]) for name in columns)]
        for fitness in means["exact"].index
    ]
    return ["fitness", *(label for label, _ in columns.values())], rows


TABLES: dict[str, Callable[[Path], Table]] = {
    "paper-skype:accuracy": paper_accuracy,
    "paper-skype:overlap": paper_overlap,
    "paper-tomography": paper_tomography,
    "overlays": overlays,
    "guided-probing": guided_probing,
    "gossip-learning": gossip_learning,
    "storage-skype": placement,
    "storage-phones": placement,
}
