"""Rebuild results/reference/: `python benchmarks/reference.py [NAME ...]`.

TRACES names the folder of real traces. An entry whose trace is absent keeps its old figures.
Sweeps work in results/reference-sweeps/, so an interrupted rebuild resumes.
The name `index` rebuilds only the page of results, and the manual's tables that come from them.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from fnmatch import fnmatch
from pathlib import Path

from reference_entries import CREDITS, ENTRIES, Entry
from reference_tables import TABLES
from tables import markdown, replace_table

import p2psim
from p2psim.cli.output import progress_bars
from p2psim.core.errors import suggestion
from p2psim.formats.safe_csv import read_csv_written, write_csv
from p2psim.report.headlines import headlines
from p2psim.report.page import Picture, write_report

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "results" / "reference"
CONTENTS = "contents.json"


def main(names: list[str]) -> None:
    known = [entry.name for entry in ENTRIES]
    for name in set(names) - {*known, "index"}:
        sys.exit(f"there is no entry '{name}'. {suggestion(name, known)}")
    for entry in ENTRIES:
        if entry.name not in (names or known):
            continue
        if entry.trace and not _trace(entry):
            print(f"{entry.name}: kept as it is, since TRACES has no {entry.trace}")
            continue
        start = time.perf_counter()
        _rebuild(entry)
        _write_index()
        print(f"{entry.name}: rebuilt in {time.perf_counter() - start:.0f} s", flush=True)
    _write_index()


def _trace(entry: Entry) -> Path | None:
    folder = os.environ.get("TRACES")
    return path if folder and (path := Path(folder, entry.trace)).is_file() else None


def _rebuild(entry: Entry) -> None:
    kind, file, *arguments = entry.command.split()
    if kind == "script":
        subprocess.run([sys.executable, ROOT / "benchmarks" / file, *arguments], check=True)
        _write_contents(entry)
        return
    overrides = [*arguments, "report=false"]
    if entry.trace:
        overrides.append(f"churn.trace={_trace(entry)}")
    with tempfile.TemporaryDirectory() as scratch, progress_bars() as progress:
        job, out = p2psim.run, Path(scratch, "results")
        if kind == "sweep":
            job, out = p2psim.sweep, REFERENCE.with_name("reference-sweeps") / entry.name
        job(ROOT / "scenarios" / file, overrides, out, progress=progress)
        results = p2psim.load(out)
        if "failures" in results.tables:
            sys.exit(f"{entry.name}: some runs failed. See {out / 'failures.csv'}")
        _keep(entry, results, Path(scratch))


def _keep(entry: Entry, results: p2psim.Results, scratch: Path) -> None:
    """Replace the entry's folder with the chosen figures and small tables."""
    chosen = _chosen(entry, write_report(results, scratch))
    tables = {name: results.tables[name] for name in entry.tables}
    for name, picture in chosen.items():
        if picture.files[-1].suffix == ".csv":
            tables[name] = read_csv_written(picture.files[-1])

    folder = REFERENCE / entry.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, table in tables.items():
        write_csv(table.map(_rounded), folder / f"{name}.csv")
    for name, picture in chosen.items():
        shutil.copy(picture.files[0], folder / f"{name}.png")
    _write_contents(
        entry,
        headlines=[] if results.kind == "sweep" and chosen else headlines(results),
        figures={f"{name}.png": (each.title, each.caption) for name, each in chosen.items()},
    )


def _chosen(entry: Entry, pictures: list[Picture]) -> dict[str, Picture]:
    """By the names that their files get."""
    drawn = [picture.name for picture in pictures]
    chosen = {p.name: p for p in pictures if any(fnmatch(p.name, one) for one in entry.figures)}
    for pattern in entry.figures:
        if not any(fnmatch(name, pattern) for name in chosen):
            print(f"{entry.name}: no figure is called {pattern}. There are {drawn}")
    for name, pattern in entry.short.items():
        found = [picture for picture in pictures if fnmatch(picture.name, pattern)]
        if len(found) != 1:
            sys.exit(f"{entry.name}: {pattern} must match just one of {drawn}")
        chosen[name] = found[0]
    return chosen


def _rounded(cell: object) -> object:
    return float(f"{cell:.7g}") if isinstance(cell, float) else cell


def _write_contents(entry: Entry, **contents: object) -> None:
    text = json.dumps({"version": p2psim.__version__, **contents}, indent=1)
    (REFERENCE / entry.name / CONTENTS).write_text(f"{text}\n")


def _write_index() -> None:
    built = [entry for entry in ENTRIES if (REFERENCE / entry.name).is_dir()]
    blocks = [
        "# Reference results",
        "These are the figures of the example studies, each with the command that draws it. "
        "`make results TRACES=FOLDER` rebuilds them all. Without the real traces, it keeps the "
        "figures that need them.",
        markdown(
            ["results", "churn", "version"],
            [[f"[{e.title}](#{_anchor(e)})", e.trace or "synthetic", _version(e)] for e in built],
        ),
    ]
    blocks += [block for entry in built for block in _section(entry)]
    REFERENCE.mkdir(parents=True, exist_ok=True)
    (REFERENCE / "README.md").write_text("\n\n".join(blocks) + "\n", "utf-8")
    by_name = {entry.name: entry for entry in built}
    for place, make in TABLES.items():
        entry = by_name[place.partition(":")[0]]
        table = markdown(*make(REFERENCE / entry.name))
        source = f"`benchmarks/reference.py {entry.name}` on version {_version(entry)}"
        replace_table(place, f"{table}\n\n*Measured by {source}.*")


def _section(entry: Entry) -> list[str]:
    folder, contents = REFERENCE / entry.name, _contents(entry)
    kind, rest = entry.command.split(maxsplit=1)
    command = f"python benchmarks/{rest}" if kind == "script" else f"p2psim {kind} scenarios/{rest}"
    if entry.trace and kind != "script":
        command += f" churn.trace={entry.trace}"
    blocks = [f"## {entry.title}", f"{entry.about} The data is {_data(entry)}.", f"    {command}"]
    blocks += [markdown(header, rows) for header, rows, _ in contents.get("headlines", [])]
    drawn = {path.name: (entry.title, "") for path in sorted(folder.glob("*.png"))}
    for file, (title, caption) in contents.get("figures", drawn).items():
        blocks.append(f"![{title}]({entry.name}/{file})")
        blocks += [f"**{title}.** {caption}"] if caption else []
    links = [f"[{path.stem}]({entry.name}/{path.name})" for path in sorted(folder.glob("*.csv"))]
    return blocks + ([f"Tables: {', '.join(links)}."] if links else [])


def _contents(entry: Entry) -> dict:
    path = REFERENCE / entry.name / CONTENTS
    return json.loads(path.read_text()) if path.exists() else {}


def _version(entry: Entry) -> str:
    return _contents(entry).get("version", "")


def _data(entry: Entry) -> str:
    return f"real churn, from {CREDITS[entry.trace]}" if entry.trace else "synthetic"


def _anchor(entry: Entry) -> str:
    return "".join(c for c in entry.title.lower() if c.isalnum() or c in " -").replace(" ", "-")


if __name__ == "__main__":
    main(sys.argv[1:])
