"""What all charts say of themselves: in their files' names, and in their captions."""

import zlib

import pandas as pd

from p2psim.report.charts.chart import Chart
from p2psim.report.metrics import matching
from p2psim.scenario.values import label

_IN_NAME = ("goal", "xscale", "yscale", "xmin", "xmax", "ymin", "ymax")


def chart_name(chart: Chart, metric: str, across: str, *endings: str) -> str:
    """Different figures get different names, and one whose words or size change keeps its own."""

    def brief(key: str) -> str:
        ending = key.rpartition(".")[2]
        return ending if matching(ending, chart.values) == [key] else key

    plot = chart.plot
    words = [metric.replace(".*", "").replace("*", ""), *map(brief, across.split())]
    words += ["by", *map(brief, chart.by)] if chart.by else []
    words += [f"{brief(key)} {label(value)}" for key, value in plot.where.items()]
    words += ["minus", brief(chart.baseline[0]), chart.baseline[1]] if chart.baseline else []
    words += [f"{key} {value}" for key in _IN_NAME if (value := getattr(plot, key)) is not None]
    name = " ".join([*words, *endings])
    return (
        name
        if len(name.encode()) < 120
        else f"{name.encode()[:110].decode(errors='ignore')} {zlib.crc32(name.encode()):08x}"
    )


def repeats(runs: pd.Series[int]) -> str:
    """As in `3 to 5 repeats`."""
    fewest, most = runs.min(), runs.max()
    count = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    return f"{count} repeat{'s' if most > 1 else ''}"


def held_values(chart: Chart) -> list[str]:
    held = ", ".join(f"{key} = {value}" for key, value in chart.fixed.items())
    return [f"Drawn for {held}."] if held else []


def goal_sentence(chart: Chart, level: str, places: dict[tuple[str, ...], str | None]) -> str:
    """`places` says where each line, by its panel's values and its own, first reaches the level."""
    keys = [*chart.panels, *chart.by]

    def line(values: tuple[str, ...]) -> str:
        each = (
            chart.value_words(key, value)
            if key in ("metric", "percentile", "predictor")
            else chart.setting_words(key, value)
            for key, value in zip(keys, values, strict=True)
        )
        return f" for {', '.join(each)}" if keys else ""

    reached = [f"at {place}{line(values)}" for values, place in places.items() if place]
    missed = [line(values) for values, place in places.items() if not place]
    if not reached:
        return f"The mean never reaches {level}."
    never = f" It never does{';'.join(missed)}." if missed else ""
    return f"The mean first reaches {level} {'; '.join(reached)}.{never}"
