"""The command that draws saved results."""

from pathlib import Path
from typing import Annotated, Any

import typer

from p2psim.cli.output import say, warn
from p2psim.core.assignments import split_assignment
from p2psim.core.errors import InputError


def _option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning)


def plot(
    folder: Annotated[Path, typer.Argument(help="The results of any command.")],
    y: Annotated[
        list[str] | None,
        _option("METRIC", "A metric, or a family: 'storage.*.load'. May be repeated."),
    ] = None,
    x: Annotated[
        str | None, _option("KEY", "A swept key, time, horizon, predictor or a metric.")
    ] = None,
    cdf: Annotated[
        list[str] | None,
        _option("METRIC", "Draw a recorded value's distribution. May be repeated."),
    ] = None,
    tail: Annotated[
        bool, typer.Option("--tail", help="With --cdf: the share above, on a log axis.")
    ] = False,
    sequence: Annotated[
        str | None, _option("PEERS", "Draw a run's message log, for peers such as 3,7 or for all.")
    ] = None,
    by: Annotated[
        list[str] | None,
        _option(
            "KEY",
            "A line for each: a swept key, metric, percentile, region, class, role, "
            "predictor or horizon.",
        ),
    ] = None,
    where: Annotated[list[str] | None, _option("KEY=VALUE", "Draw only this value.")] = None,
    baseline: Annotated[
        str | None, _option("[KEY=]VALUE", "Draw differences from this, paired by repeat.")
    ] = None,
    heatmap: Annotated[
        bool, typer.Option("--heatmap", help="Draw --by against --x, with --y as the colour.")
    ] = False,
    goal: Annotated[
        str | None, _option("LEVEL", "Mark this level of y, and say where it is reached.")
    ] = None,
    title: Annotated[str | None, _option("TEXT", "Above the figure.")] = None,
    xlabel: Annotated[str | None, _option("TEXT", "The x axis's words. Its unit is added.")] = None,
    ylabel: Annotated[str | None, _option("TEXT", "The y axis's words.")] = None,
    rename: Annotated[
        list[str] | None, _option("OLD=NEW", "Show a key or a value by another name.")
    ] = None,
    xscale: Annotated[str | None, _option("linear|log", "Default: as suits the values.")] = None,
    yscale: Annotated[str | None, _option("linear|log", "Default: as suits the values.")] = None,
    xmin: Annotated[str | None, _option("VALUE", "With its unit: 30min, 5%, 1MB.")] = None,
    xmax: Annotated[str | None, _option("VALUE", "Where the x axis ends.")] = None,
    ymin: Annotated[str | None, _option("VALUE", "Where the y axis begins.")] = None,
    ymax: Annotated[str | None, _option("VALUE", "Where the y axis ends.")] = None,
    size: Annotated[str | None, _option("WxH", "In inches, or as 8.5x6cm.")] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="png|pdf|svg", help="May be repeated. Default: png."),
    ] = None,
    out: Annotated[
        Path | None, _option("FILE", "Write the one figure here, and not into figures/.")
    ] = None,
) -> None:
    """Redraw saved results, or draw one figure of a run or a sweep."""
    given = {name: value for name, value in locals().items() if value not in (None, False, [])}

    from p2psim.core.options import as_flag, validated
    from p2psim.experiments.plot import add_figures, figure_formats, one_plot, redraw
    from p2psim.scenario.plot_settings import PlotSettings
    from p2psim.store.folder import load

    endings = figure_formats(formats or ["png"])
    options = {name: value for name, value in given.items() if name in PlotSettings.model_fields}
    if not options and out is None:
        pictures, notes = redraw(folder, endings)
        warn(notes)
        print(*(file for picture in pictures for file in picture.files), sep="\n")
        print(folder / "report.html")
        return
    options |= {"where": _filters(where or []), "rename": dict(map(_renaming, rename or []))}
    asked = validated(PlotSettings, options, as_flag)
    if out is None:
        for picture in add_figures(folder, asked, endings):
            say(picture.caption)
            print(*picture.files, sep="\n")
    elif formats:
        raise InputError("--out takes its format from the file's name, so it goes without --format")
    else:
        drawn = one_plot(load(folder), asked)
        path = drawn.save(out)
        say(drawn.caption)
        print(path)


def _filters(written: list[str]) -> dict[str, list[str]]:
    filters: dict[str, list[str]] = {}
    for text in written:
        key, value = split_assignment(text, "horizon=12h")
        filters.setdefault(key, []).append(value)
    return filters


def _renaming(text: str) -> tuple[str, str]:
    old, equals, new = text.partition("=")
    if not equals or not old.strip():
        raise InputError(f"--rename takes OLD=NEW, such as 'd=mesh degree', not '{text}'")
    return old.strip(), new.strip()
