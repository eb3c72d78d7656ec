"""The tables that a sweep keeps of each run, and their joining into one table of all runs."""

import base64
import json
import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from p2psim.store.curves import coarser, curves, distributions
from p2psim.store.metrics import MEASURED
from p2psim.store.results import Results

_BINNED = ("recorded", "distributions")


def kept_tables(results: Results) -> dict[str, pd.DataFrame]:
    """The run's curves, its distributions, and its logs, of which protocols' have dotted names."""
    logs = {name: t for name, t in results.tables.items() if "." in name or name == "messages"}
    tables = {"recorded": curves(results), "distributions": distributions(results), **logs}
    return {name: table for name, table in tables.items() if len(table)}


def pack(tables: Mapping[str, pd.DataFrame]) -> str:
    """Compressed text, which passes unread through pipes and Dask into the run's file."""
    columns = {
        name: {str(column): values.tolist() for column, values in table.items()}
        for name, table in tables.items()
    }
    text = json.dumps(columns, default=lambda cell: None if cell is pd.NA else str(cell))
    return base64.b64encode(zlib.compress(text.encode(), 1)).decode()


def unpack(packed: str) -> dict[str, pd.DataFrame]:
    columns = json.loads(zlib.decompress(base64.b64decode(packed)))
    return {name: pd.DataFrame(table) for name, table in columns.items()}


def join_tables(
    settings: pd.DataFrame, packed: Iterable[str], rows: Counter[str], limit: int
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Each table with the `settings` of its runs in front, and notes on those that were thinned.

    `rows` counts each table's rows in all runs. A run is thinned as it is read, to bound memory.
    """
    parts: dict[str, dict[int, pd.DataFrame]] = defaultdict(dict)
    for run, text in enumerate(packed):
        for name, table in unpack(text).items():
            parts[name][run] = _thinned(name, table, limit / rows[name], run)
    joined = {name: _with_settings(settings, each) for name, each in parts.items()}
    return joined, [_note(name, count, limit) for name, count in rows.items() if count > limit]


def _thinned(name: str, table: pd.DataFrame, share: float, run: int) -> pd.DataFrame:
    if share >= 1:
        return table
    if name in _BINNED:
        return coarser(table, math.ceil(1 / share))
    # At random, since every n-th row might follow a rhythm of the protocol.
    kept = np.random.default_rng(run).choice(len(table), math.ceil(share * len(table)), False)
    return table.iloc[np.sort(kept)]


def _with_settings(settings: pd.DataFrame, parts: dict[int, pd.DataFrame]) -> pd.DataFrame:
    runs = np.repeat(list(parts), [len(part) for part in parts.values()])
    rows = pd.concat(parts.values(), ignore_index=True)
    taken: dict[Any, str] = {name: f"{name}{MEASURED}" for name in settings.columns}
    return pd.concat(
        [settings.iloc[runs].reset_index(drop=True), rows.rename(columns=taken)], axis=1
    )


def _note(name: str, rows: int, limit: int) -> str:
    done = (
        f"every {math.ceil(rows / limit)} neighbouring rows are merged"
        if name in _BINNED
        else f"it holds a random {100 * limit / rows:.2g}% of each run's"
    )
    return (
        f"{name}.csv would have {rows:,} rows, so {done}. For all of them, repeat the command "
        f"with sweep.max_rows={rows}: no run is done again."
    )
