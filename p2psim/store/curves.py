"""All of a run's curves over time in one table, and its distributions in another.

A curve is a series of bins of time: the columns `metric`, `kind` (mean or total), `start`, `time`,
`count` and `value`. A distribution is a series of buckets: `metric`, `value` and `count`.
"""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from p2psim.store.results import Results

ONLINE = "churn.online"
_ONLINE_BINS = 100


def curves(results: Results) -> pd.DataFrame:
    """What protocols recorded, the health of the overlay and of their links, and who is online."""
    tables = results.tables
    if results.kind == "sweep":
        return tables.get("recorded", pd.DataFrame(columns=["metric"]))
    parts = [_with_every_column(tables["recorded"])] if "recorded" in tables else []
    for prefix, table in _by_owner(tables, "overlay"):
        for column in table.columns.drop("time"):
            parts.append(as_curve(f"{prefix}.{column}", table["time"], table[column]))
    if results.kind == "run" and "online" in tables:
        online = as_curve(ONLINE, tables["online"]["time"], tables["online"]["peers"])
        parts.append(online.iloc[:: -(-len(online) // _ONLINE_BINS)])
    return _joined(parts)


def distributions(results: Results) -> pd.DataFrame:
    """Of what protocols recorded, and of the in-degrees at the end."""
    parts = [results.tables["distributions"]] if "distributions" in results.tables else []
    for prefix, table in _by_owner(results.tables, "in_degree"):
        buckets = {"value": table["in_degree"].astype(float), "count": table["peers"]}
        parts.append(pd.DataFrame({"metric": f"{prefix}.in_degree", **buckets}).query("count > 0"))
    return _joined(parts)


def totals(tables: Mapping[str, pd.DataFrame]) -> set[str]:
    """The metrics that protocols counted, as opposed to recorded."""
    table = tables.get("recorded")
    return set() if table is None else set(table.loc[table["kind"] == "total", "metric"])


def as_curve(metric: str, times: pd.Series[float], values: pd.Series[float]) -> pd.DataFrame:
    """A bin for each value that is not missing."""
    bins = {"start": times, "time": times, "count": 1, "value": values.astype(float)}
    return pd.DataFrame({"metric": metric, "kind": "mean", **bins}).dropna()


def coarser(table: pd.DataFrame, factor: int, keys: Sequence[str] = ()) -> pd.DataFrame:
    """Curves or distributions with each `factor` neighbouring rows merged. `keys` name a run."""
    place = table.groupby([*keys, "metric"]).cumcount()
    rows = table.assign(weighted=table["value"] * table["count"]).groupby(
        (place % factor == 0).cumsum()
    )
    merged = rows.last().assign(count=rows["count"].sum())
    mean = rows["weighted"].sum() / merged["count"]
    if "kind" in table:
        merged["start"] = rows["start"].first()
        mean = mean.where(merged["kind"] == "mean", merged["value"])
    return merged.assign(value=mean).reset_index(drop=True)[table.columns]


def _with_every_column(recorded: pd.DataFrame) -> pd.DataFrame:
    """Format 1 saved only the end of each bin."""
    return recorded if "start" in recorded else recorded.assign(start=recorded["time"], count=1)


def _by_owner(tables: Mapping[str, pd.DataFrame], name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """The overlay's table and each protocol's like it, with the start of their metrics' names."""
    if name in tables:
        yield "overlay", tables[name]
    if f"protocol_{name}" in tables:
        for label, rows in tables[f"protocol_{name}"].groupby("protocol", sort=False):
            yield f"{label}.links", rows.drop(columns="protocol")


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [part for part in parts if len(part)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=["metric"])
