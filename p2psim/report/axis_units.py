"""The unit in which an axis shows its values, and its scale."""

import contextlib
import math
from typing import Any, NamedTuple, Self

from matplotlib.axis import Axis
from matplotlib.ticker import AutoLocator, FuncFormatter, LogLocator, NullFormatter

from p2psim.core.errors import InputError
from p2psim.core.quantities import parse_rate, parse_size
from p2psim.core.units import DAY_SECONDS, HOUR_SECONDS
from p2psim.scenario.values import quantity

_PREFIXES = {"T": 1e12, "G": 1e9, "M": 1e6, "k": 1e3, "": 1.0}
_MULTIPLES: dict[str, dict[str, float]] = {
    "s": {
        "days": DAY_SECONDS,
        "h": HOUR_SECONDS,
        "min": 60,
        "s": 1,
        "ms": 1e-3,
        "µs": 1e-6,
        "ns": 1e-9,
    },
    "B": {f"{prefix}B": size for prefix, size in _PREFIXES.items()},
    "%": {"%": 0.01},
}
_EXAMPLES = {"s": "250ms or 30min2s", "B": "10kB", "%": "95%", "bit/s": "10Mbit"}
_ORIGIN_STEPS = (DAY_SECONDS, HOUR_SECONDS, 60, 10, *(10.0**-power for power in range(10)))
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Amount(NamedTuple):
    """In seconds, bytes, bits a second or shares."""

    number: float
    unit: str


def amount(text: str) -> Amount | None:
    """What `20`, `5%`, `1min`, `100kB` or `38Mbit` stands for. None for any other text."""
    if found := quantity(text):
        return Amount(found.number / 100 if found.unit == "%" else found.number, found.unit)
    for unit, parse in ("B", parse_size), ("bit/s", parse_rate):
        with contextlib.suppress(InputError):
            return Amount(parse(text), unit)
    return None


def read_level(text: str, unit: str, option: str) -> float:
    """A place on an axis. A bare time or size is refused, as the axis may be in ms or in kB."""
    found = amount(text.removeprefix("-"))
    fitting = {unit} if unit in ("s", "B", "bit/s") else {"", "%"}
    if (
        found is None
        or not math.isfinite(found.number)
        or (found.number and found.unit not in fitting)
    ):
        raise InputError(
            f"{option} is '{text}', but that axis takes a value such as {_EXAMPLES.get(unit, 2.5)}"
        )
    if unit == "%" and not found.unit and found.number > 1:
        raise InputError(f"{option} is {text}, but that axis shows shares. Write {text}%")
    return -found.number if text.startswith("-") else found.number


class AxisUnit(NamedTuple):
    """Values that are held in `unit` are drawn in `symbol`, which is `size` of those."""

    unit: str = ""
    symbol: str = ""
    size: float = 1
    origin: float = 0

    @classmethod
    def fitting(cls, unit: str, largest: float) -> Self:
        """The multiple of the unit in which `largest` is a few, or a few hundred."""
        multiples = _MULTIPLES.get(unit, {unit: 1})
        for symbol, size in multiples.items():
            if abs(largest) >= (3 if size > 1 else 2) * size or unit == "%":
                return cls(unit, symbol, size)
        return cls(unit, unit)

    @classmethod
    def of_time(cls, start: float, end: float) -> Self:
        """A brief stretch late in a run is counted from a round time just before it."""
        span = end - start
        if start <= 10 * span:
            return cls.fitting("s", end)
        rounded = (math.floor((start + span / 10) / step) * step for step in _ORIGIN_STEPS)
        origin = next((time for time in rounded if time >= start - span), start)
        return cls.fitting("s", end - origin)._replace(origin=origin)

    def __call__(self, values: Any) -> Any:
        return (values - self.origin) / self.size

    def label(self, words: str) -> str:
        """With the unit, unless the words have it already."""
        if self.symbol not in ("", words) and not words.endswith(f"({self.symbol})"):
            words += f" ({self.symbol})"
        return f"{words} since {exact_time(self.origin)}" if self.origin else words


def exact_time(seconds: float) -> str:
    """As in `1 h 30 min 2.5 s`."""
    parts, rest = [], round(seconds, 9)
    for symbol, size in ("d", DAY_SECONDS), ("h", HOUR_SECONDS), ("min", 60):
        whole, rest = divmod(rest, size)
        parts += [f"{whole:.0f} {symbol}"] if whole else []
    parts += [f"{round(rest, 6):.9g} s"] if round(rest, 6) or not parts else []
    return " ".join(parts)


def label_ticks(axis: Axis) -> None:
    """Write the ticks as plain text, once the scale and limits are set.

    Matplotlib's own labels for logarithmic axes are mathematics, which is off in these figures.
    """
    low, high = sorted(axis.get_view_interval())
    scale, largest = axis.get_scale(), max(-low, high)
    if scale == "log" and (ratio := high / low) < 1000:
        between = (1, 2, 5) if ratio < 100 else (1, 3)
        axis.set_major_locator(AutoLocator() if ratio < 5 else LogLocator(subs=between))
    is_plain = 1e-3 < largest < 1e7 and not (scale == "log" and low < 1e-4)
    dust = (high - low) * 1e-9 if scale == "linear" else 0  # a zero may come out as 1e-17
    write = _in_full if is_plain else _with_power
    axis.set_major_formatter(FuncFormatter(lambda at, _: write(at) if abs(at) > dust else "0"))
    axis.set_minor_formatter(NullFormatter())


def _in_full(value: float) -> str:
    return f"{value:,.10g}".replace("-", "\N{MINUS SIGN}")


def _with_power(value: float) -> str:
    digits, power = f"{value:.6e}".split("e")
    if not int(power):
        return _in_full(float(digits))
    factor = "" if float(digits) == 1 else f"{_in_full(float(digits))}\N{MULTIPLICATION SIGN}"
    return f"{factor}10{str(int(power)).translate(_SUPERSCRIPTS)}"
