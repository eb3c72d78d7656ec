"""All of a run's curves over time in one table, and its distributions in another.

A curve is a series of bins of time: the columns `metric`, `kind` (mean or total), `start`, `time`,
`count` and `value`. A distribution is a series of buckets: `metric`, `value` and `count`.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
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
        health = {f"{prefix}.{name}": table[name] for name in table if name != "time"}
        parts.append(_as_curves(table["time"], health))
    if results.kind == "run" and "online" in tables:
        online = tables["online"].iloc[:: -(-len(tables["online"]) // _ONLINE_BINS)]
        parts.append(as_curve(ONLINE, online["time"], online["peers"]))
    return _joined(parts)


def distributions(results: Results) -> pd.DataFrame:
    """Of what protocols recorded, and of the in-degrees at the end."""
    parts = [results.tables["distributions"]] if "distributions" in results.tables else []
    for prefix, table in _by_owner(results.tables, "in_degree"):
        degrees, peers = table["in_degree"].to_numpy(float), table["peers"].to_numpy()
        buckets = {"value": degrees[peers > 0], "count": peers[peers > 0]}
        parts.append(pd.DataFrame({"metric": f"{prefix}.in_degree", **buckets}))
    return _joined(parts)


def totals(tables: Mapping[str, pd.DataFrame]) -> set[str]:
    """The metrics that protocols counted, as opposed to recorded."""
    table = tables.get("recorded")
    return set() if table is None else set(table.loc[table["kind"] == "total", "metric"])


def as_curve(metric: str, times: pd.Series[float], values: pd.Series[float]) -> pd.DataFrame:
    """A bin for each value that is not missing, with the index that it had."""
    return _as_curves(times, {metric: values})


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


def _as_curves(times: pd.Series[float], metrics: Mapping[str, pd.Series[float]]) -> pd.DataFrame:
    """In NumPy, as each run of a sweep pays for it."""
    values = np.array([each.to_numpy(float, na_value=np.nan) for each in metrics.values()])
    metric, row = np.nonzero(~np.isnan(values) & times.notna().to_numpy())
    names, at = np.array(list(metrics))[metric], times.to_numpy()[row]
    bins = {"start": at, "time": at, "count": 1, "value": values[metric, row]}
    return pd.DataFrame({"metric": names, "kind": "mean", **bins}, times.index[row])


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
