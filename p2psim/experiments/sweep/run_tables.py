"""The tables that a sweep keeps of each run, and their joining into one table of all runs."""

import base64
import json
import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from p2psim.formats.exact_table import exact_table
from p2psim.store.curves import coarser, curves, distributions
from p2psim.store.metrics import MEASURED
from p2psim.store.results import Results

_BINNED = ("recorded", "distributions")
_RUN = "the number of the run"
_BATCH_BYTES = 5_000_000

type Columns = dict[str, list[Any]]


def kept_tables(results: Results) -> dict[str, pd.DataFrame]:
    """The run's curves, its distributions, and its logs, of which protocols' have dotted names."""
    logs = {name: t for name, t in results.tables.items() if "." in name or name == "messages"}
    tables = {"recorded": curves(results), "distributions": distributions(results), **logs}
    return {name: table for name, table in tables.items() if not table.empty}


def pack(tables: Mapping[str, pd.DataFrame]) -> str:
    """Compressed text, which passes unread through pipes and Dask into the run's file."""
    columns = {
        name: {str(column): values.tolist() for column, values in table.items()}
        for name, table in tables.items()
    }
    text = json.dumps(columns, default=lambda cell: None if cell is pd.NA else str(cell))
    return base64.b64encode(zlib.compress(text.encode(), 1)).decode()


def join_tables(
    settings: pd.DataFrame, packed: Iterable[str], rows: Counter[str], limit: int
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Each table with the `settings` of its runs in front, and notes on those that were thinned.

    `rows` counts each table's rows in all runs. They are thinned as they are read, to bound memory.
    """
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    random = np.random.default_rng(0)
    for batch in _batches(packed):
        for name, runs in batch.items():
            parts[name].append(_thinned(name, _one_table(runs), limit / rows[name], random))
    joined = {
        name: _with_settings(settings, pd.concat(each, ignore_index=True))
        for name, each in parts.items()
    }
    return joined, [_note(name, count, limit) for name, count in rows.items() if count > limit]


def _batches(packed: Iterable[str]) -> Iterator[dict[str, list[Columns]]]:
    """Several runs' tables by name, as pandas would be slow on many small ones."""
    batch: dict[str, list[Columns]] = defaultdict(list)
    size = 0
    for run, text in enumerate(packed):
        unpacked = zlib.decompress(base64.b64decode(text))
        for name, columns in json.loads(unpacked).items():
            batch[name].append({_RUN: [run] * len(next(iter(columns.values()))), **columns})
        if (size := size + len(unpacked)) > _BATCH_BYTES:
            yield batch
            batch, size = defaultdict(list), 0
    yield batch


def _one_table(runs: list[Columns]) -> pd.DataFrame:
    """A log may have other columns at other settings."""
    names = dict.fromkeys(chain(*runs))
    return exact_table(
        {
            name: list(chain(*(run.get(name, [None] * len(run[_RUN])) for run in runs)))
            for name in names
        }
    )


def _thinned(
    name: str, table: pd.DataFrame, share: float, random: np.random.Generator
) -> pd.DataFrame:
    if share >= 1:
        return table
    if name in _BINNED:
        return coarser(table, math.ceil(1 / share), [_RUN])
    # At random, since every n-th row might follow a rhythm of the protocol.
    return table.sample(frac=share, random_state=random).sort_index()


def _with_settings(settings: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    front = settings.iloc[rows.pop(_RUN)].reset_index(drop=True)
    taken = {name: f"{name}{MEASURED}" for name in settings.columns}
    return pd.concat([front, rows.rename(columns=taken)], axis=1)


def _note(name: str, rows: int, limit: int) -> str:
    done = (
        f"every {math.ceil(rows / limit)} neighbouring rows are merged"
        if name in _BINNED
        else f"it holds a random {100 * limit / rows:.2g}% of them"
    )
    return (
        f"{name}.csv would have {rows:,} rows, so {done}. For all of them, repeat the command "
        f"with sweep.max_rows={rows}: no run is done again."
    )
