"""The figures of a results folder, and the self-contained page that shows them."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from p2psim.core.atomic import replacing
from p2psim.core.progress import Progress, no_progress
from p2psim.formats.safe_csv import write_csv
from p2psim.report.headlines import headlines
from p2psim.report.metrics import format_number
from p2psim.report.saving import FORMATS, finish, image, write_image
from p2psim.report.style import ReportFigure, house_style
from p2psim.report.templating import render
from p2psim.store.folder import write_text
from p2psim.store.metric_names import given_unit
from p2psim.store.metrics import declaration
from p2psim.store.output_paths import file_name
from p2psim.store.results import Results

FIGURES = "figures"

# The modules of this package whose `report_figures(results)` draw each kind of results.
_DRAWERS = {
    "run": (
        "recorded",
        "sequence",
        "links",
        "simulation",
        "queues",
        "prediction",
        "tomography.figures",
    ),
    "sweep": ("selection",),
    "predict": ("prediction",),
    "infer": ("tomography.figures",),
    "trace": ("trace",),
}


class Picture(NamedTuple):
    """A figure once drawn: its words, its files, and the image itself for a page to embed."""

    name: str
    title: str
    caption: str
    files: list[Path]
    base64_png: str


def write_report(
    results: Results,
    folder: Path,
    formats: Sequence[str] = ("png",),
    progress: Progress = no_progress,
) -> list[Picture]:
    """Draw every figure into `folder/figures`, and write `folder/report.html`."""
    progress("Drawing", 0, 1)
    pictures = save_figures(_report_figures(results), folder / FIGURES, formats, results.synthetic)
    page = render(
        "report.html",
        results=results,
        pictures=pictures,
        headlines=headlines(results),
        metrics=list(_metric_rows(results)),
        provenance=dict(_flat(results.provenance)),
    )
    write_text(folder / "report.html", page)
    progress("Drawing", 1, 1)
    return pictures


def save_figures(
    figures: Iterable[ReportFigure], folder: Path, formats: Sequence[str], synthetic: bool
) -> list[Picture]:
    """Save each figure in each format. Give a generator, so that it draws in the house style."""
    with house_style():
        return [_save(captioned, folder, formats, synthetic) for captioned in figures]


def _report_figures(results: Results) -> Iterator[ReportFigure]:
    for module in _DRAWERS[results.kind]:
        yield from import_module(f"p2psim.report.{module}").report_figures(results)


def _save(
    captioned: ReportFigure, folder: Path, formats: Sequence[str], synthetic: bool
) -> Picture:
    finish(captioned.figure, synthetic)
    name = file_name(captioned.name)
    # A PDF from an earlier drawing must not lie, out of date, beside the new PNG.
    formats = [
        *formats,
        *(f for f in FORMATS if f not in formats and (folder / f"{name}.{f}").exists()),
    ]
    images = {each: image(captioned.figure, each) for each in dict.fromkeys(("png", *formats))}
    files = [folder / f"{name}.{ending}" for ending in formats]
    for ending, path in zip(formats, files, strict=True):
        write_image(path, images[ending])
    if captioned.table is not None:
        files.append(folder / f"{name}.csv")
        with replacing(files[-1]) as scratch:
            write_csv(captioned.table, scratch)
    return Picture(
        name, captioned.title, captioned.caption, files, base64.b64encode(images["png"]).decode()
    )


def _metric_rows(results: Results) -> Iterator[tuple[str, str, str]]:
    """Each metric's name, its value as it is saved, and its label or its unit."""
    units = results.metric_units
    for name, value in results.metrics.items():
        metric, unit = declaration(name, results.kind), given_unit(name, units)
        yield name, format_number(value), metric.label if metric else {"%": "share"}.get(unit, unit)


def _flat(mapping: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}: ")
        elif value is not None and not isinstance(value, list):
            yield f"{prefix}{key}", format_number(value) if isinstance(value, float) else value
