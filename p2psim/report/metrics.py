"""Choosing metrics to show, and writing their values."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from p2psim.core.units import DAY_SECONDS, HOUR_SECONDS
from p2psim.prediction.metrics import SCORES
from p2psim.store.metric_names import name_parts
from p2psim.store.metrics import declaration, declared_or_guessed

SYMBOLS = ("s", "B", "%")
"""The units that are not words, and that scale their numbers."""

_MAIN = ("prediction.*.*.accuracy", "tomography.exact", "tomography.rf_error")
_MAIN_OF_GOSSIP = ("overlay.dead_links", "overlay.largest_component", "overlay.bytes")
# Each unit's symbol and size, and the least time that is written in it.
_TIMES = (
    ("d", DAY_SECONDS, 2 * DAY_SECONDS),
    ("h", HOUR_SECONDS, 2 * HOUR_SECONDS),
    ("min", 60, 120),
    ("s", 1, 0.9995),
    ("ms", 1e-3, 1e-3),
    ("us", 1e-6, 1e-9),
)


def format_number(value: float, unit: str = "") -> str:
    """Counts in full, and other numbers to about four significant digits."""
    if unit == "%":
        return f"{value:.2%}" if abs(value) >= 0.001 or not value else f"{value * 100:.2g}%"
    if unit == "s":
        symbol, size = next((each for each in _TIMES if abs(value) >= each[2]), ("s", 1, 0))[:2]
        return f"{float(f'{value / size:.3g}'):,g} {symbol}"
    for prefix, size in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)) if unit == "B" else ():
        if abs(value) >= size:
            return f"{value / size:.4g} {prefix}B"
    whole = float(value).is_integer() or abs(value) >= 1000
    return f"{format(value, ',.0f' if whole and abs(value) < 1e15 else '.4g')} {unit}".strip()


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """The metrics meant by a whole name, a pattern with `*`, or an ending such as `accuracy`."""
    names = list(names)
    if pattern in names:
        return [pattern]
    glob = pattern.replace("[", "[[]")
    found = [name for name in names if fnmatchcase(name, glob)]
    return found or [name for name in names if fnmatchcase(name, f"*.{glob}")]


def is_forecast_score(name: str) -> bool:
    return declaration(name) in SCORES


def users_metrics(names: Iterable[str]) -> list[str]:
    """Those that users' protocols recorded themselves."""
    return [name for name in names if declaration(name) is None]


def main_families(names: list[str]) -> list[str]:
    """Patterns for the metrics that say most about an experiment."""
    own = (name.split(".") for name in users_metrics(names) if name_parts(name).base == name)
    patterns = [".".join([p[0], *"*" * (len(p) - 2), p[-1]]) for p in own]
    # Outcomes come before costs.
    patterns.sort(key=lambda pattern: declared_or_guessed(pattern, ()).unit != "%")
    found = [pattern for pattern in (*dict.fromkeys(patterns), *_MAIN) if matching(pattern, names)]
    return found or [name for name in _MAIN_OF_GOSSIP if name in names] or names[:3]
