"""Rebuild results/reference/: `python benchmarks/reference.py [NAME ...]`.

TRACES names the folder of real traces. An entry whose trace is absent keeps its old figures.
Sweeps work in results/reference-sweeps/, so an interrupted rebuild resumes.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import p2psim
from p2psim.cli.output import progress_bars
from p2psim.core.errors import suggestion
from p2psim.formats.safe_csv import read_csv_written, write_csv
from p2psim.report.headlines import headlines
from p2psim.report.page import write_report

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "results" / "reference"
CONTENTS = "contents.json"

CREDITS = {
    "skype.avt": "the Skype superpeer trace of Guha, Daswani and Jain (IPTPS 2006)",
    "phones.avt": "smartphone traces from the University of Szeged, apparently of the STUNner "
    "project (Szabó et al., DAIS 2019)",
    "tor.avt": "the Tor Project's relay lists of 2024",
}


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    about: str
    command: str
    """`run SCENARIO [KEY=VALUE ...]`, `sweep SCENARIO [KEY=VALUE ...]`, or `script FILE ...`.

    A script writes its own PNG and CSV files into results/reference/<name>/.
    """
    trace: str | None = None
    figures: tuple[str, ...] = ("*",)
    """Patterns for the names of those to keep."""
    tables: tuple[str, ...] = ()
    """The tables of a run to keep."""


PAPER_TABLES = (
    "Tables 2 and 3 and Figure 2 of You, Xue and Wang, in which every peer sees everyone, "
    "with our seasonal predictor beside theirs."
)
PLACEMENT = (
    "Peers keep copies of their data on neighbours chosen at random, by past uptime or by forecast."
)

ENTRIES = [
    Entry(
        "skype",
        "The whole job on the Skype trace",
        "All 2,081 peers gossip, exchange histories and forecast for 24 days, while a prober "
        "recovers its tree.",
        "run skype.yaml",
        trace="skype.avt",
        figures=("online", "overlay", "accuracy", "calibration", "tree*", "link-delays", "fitness"),
        tables=("accuracy",),
    ),
    Entry(
        "paper-skype",
        "The prediction paper on Skype",
        f"{PAPER_TABLES} Its Skype set-up has 568 peers, sampled every 30 minutes.",
        "run prediction-skype.yaml",
        trace="skype.avt",
        figures=("accuracy", "balance"),
        tables=("accuracy", "overlap"),
    ),
    Entry(
        "paper-overnet",
        "The prediction paper's Overnet set-up",
        f"{PAPER_TABLES} A stand-in takes the place of the Overnet trace.",
        "run prediction-overnet.yaml",
        figures=("accuracy", "balance"),
        tables=("accuracy", "overlap"),
    ),
    Entry(
        "paper-microsoft",
        "The prediction paper's Microsoft set-up",
        f"{PAPER_TABLES} A stand-in takes the place of the Microsoft trace.",
        "run prediction-microsoft.yaml",
        figures=("accuracy", "balance"),
        tables=("accuracy", "overlap"),
    ),
    Entry(
        "neighbours",
        "Prediction from a few neighbours",
        "Figure 3 of You, Xue and Wang. Each peer knows a share z of the others, and each bag "
        "takes a share r of its cluster. At z = 100% the model sees everyone.",
        "sweep sweep-neighbours.yaml",
        trace="skype.avt",
    ),
    Entry(
        "gossip-cost",
        "Accuracy against the cost of gossip",
        "What forecasts 12 hours ahead lose when peers gossip less often, or watch fewer peers.",
        "sweep sweep-gossip-cost.yaml",
        trace="skype.avt",
    ),
    Entry(
        "storage-skype",
        "Replica placement on Skype",
        PLACEMENT,
        "sweep storage.yaml churn.peers=568 duration=24d sweep.repeats=8",
        trace="skype.avt",
    ),
    Entry(
        "storage-phones",
        "Replica placement on phones",
        PLACEMENT,
        "sweep storage.yaml churn.peers=305 duration=24d sweep.repeats=6 sweep.plots.0.goal=10%",
        trace="phones.avt",
    ),
    Entry(
        "paper-tomography",
        "The tomography paper's experiment",
        "Eight receivers and 200 probes, as in Ikeda, Tokinaga and Lu, with each fitness. Their "
        "search starts from random trees. With seeding, it also has local search.",
        "sweep tomography-paper.yaml",
    ),
    Entry(
        "paper-links",
        "The tomography paper's link densities",
        "One run of that experiment, with pseudo-likelihood EM as the fitness.",
        "run tomography-paper.yaml tomography.fitness=pseudo_likelihood",
        figures=("tree*", "link-delays", "fitness"),
    ),
    Entry(
        "recovery",
        "Tree recovery beside scikit-bio",
        "Each point is 40 random trees of 16 receivers, with clock offsets. scikit-bio's short "
        "branches are collapsed at the best threshold for each point, chosen knowing the answers.",
        "script recovery.py",
    ),
    Entry(
        "probes",
        "Tree recovery against probes, receivers and churn",
        "Whole simulations, in which receivers are peers and report over the network.",
        "sweep sweep-recovery.yaml sweep.repeats=20",
    ),
    Entry(
        "guided-probing",
        "Probing when receivers are likely to be online",
        "One budget of probes: spread evenly, sent when many receivers have just reported, or sent "
        "when many are forecast to be online.",
        "sweep guided-probing.yaml churn.peers=305",
        trace="phones.avt",
    ),
    Entry(
        "rerouting",
        "A tree that changes",
        "One link fails, and later another is congested. The tomography is told of neither.",
        "run rerouting.yaml",
        figures=("tree*", "timeline", "network*"),
        tables=("periods",),
    ),
    Entry(
        "real-network",
        "Tomography on a real network's map",
        "The routers and links are GÉANT's in 2012, from the Internet Topology Zoo.",
        "run real-network.yaml",
        figures=("tree*", "link-delays"),
    ),
    Entry(
        "bottleneck",
        "Congestion that the probes find",
        "No link has a random delay. Peers' uploads fill a thin link between two towns.",
        "run bottleneck.yaml",
        figures=("busy-links",),
    ),
    Entry(
        "ethereum",
        "Ethereum's blocks, with and without IDONTWANT",
        "Blocks of 128 kB among 10,000 peers around the world, with two classes of bandwidth.",
        "sweep ethereum.yaml",
    ),
    Entry(
        "overlays",
        "Four overlays under one churn",
        "Cyclon, Newscast, a fixed random regular graph and a uniform sample.",
        "sweep overlays.yaml",
    ),
    Entry(
        "partition",
        "An overlay splits and heals",
        "The one link between two towns fails for two hours.",
        "run partition.yaml",
        figures=("overlay",),
    ),
]


def main(names: list[str]) -> None:
    known = [entry.name for entry in ENTRIES]
    for name in set(names) - set(known):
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
    pictures = write_report(results, scratch)
    chosen = [p for p in pictures if any(fnmatch(p.name, wanted) for wanted in entry.figures)]
    for wanted in entry.figures:
        if not any(fnmatch(picture.name, wanted) for picture in chosen):
            print(f"{entry.name}: no figure is called {wanted}", *results.notes, sep="\n  ")
    tables = {name: results.tables[name] for name in entry.tables}
    for picture in chosen:
        tables |= {f.stem: read_csv_written(f) for f in picture.files if f.suffix == ".csv"}

    folder = REFERENCE / entry.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, table in tables.items():
        write_csv(table.round(6), folder / f"{name}.csv")
    for picture in chosen:
        shutil.copy(picture.files[0], folder)
    contents = {
        "headlines": [] if results.kind == "sweep" and chosen else headlines(results),
        "figures": {picture.files[0].name: (picture.title, picture.caption) for picture in chosen},
    }
    (folder / CONTENTS).write_text(json.dumps(contents, indent=1) + "\n")


def _write_index() -> None:
    built = [entry for entry in ENTRIES if (REFERENCE / entry.name).is_dir()]
    blocks = [
        "# Reference results",
        "`make results TRACES=FOLDER` rebuilds this folder. Without the real traces, it keeps the "
        "figures that need them.",
        _table(["results", "data"], [[f"[{e.title}](#{_anchor(e)})", _data(e)] for e in built]),
    ]
    blocks += [block for entry in built for block in _section(entry)]
    REFERENCE.mkdir(parents=True, exist_ok=True)
    (REFERENCE / "README.md").write_text("\n\n".join(blocks) + "\n", "utf-8")


def _section(entry: Entry) -> list[str]:
    folder, contents = REFERENCE / entry.name, _contents(entry)
    kind, rest = entry.command.split(maxsplit=1)
    command = f"python benchmarks/{rest}" if kind == "script" else f"p2psim {kind} scenarios/{rest}"
    if entry.trace:
        command += f" churn.trace={entry.trace}"
    blocks = [f"## {entry.title}", f"{entry.about} The data is {_data(entry)}.", f"    {command}"]
    blocks += [_table(header, rows) for header, rows, _ in contents.get("headlines", [])]
    drawn = {path.name: (entry.title, "") for path in sorted(folder.glob("*.png"))}
    for file, (title, caption) in contents.get("figures", drawn).items():
        blocks.append(f"![{title}]({entry.name}/{file})")
        blocks += [f"**{title}.** {caption}"] if caption else []
    links = [f"[{path.stem}]({entry.name}/{path.name})" for path in sorted(folder.glob("*.csv"))]
    return blocks + ([f"Tables: {', '.join(links)}."] if links else [])


def _contents(entry: Entry) -> dict:
    path = REFERENCE / entry.name / CONTENTS
    return json.loads(path.read_text()) if path.exists() else {}


def _data(entry: Entry) -> str:
    return f"real churn, from {CREDITS[entry.trace]}" if entry.trace else "synthetic"


def _anchor(entry: Entry) -> str:
    return "".join(c for c in entry.title.lower() if c.isalnum() or c in " -").replace(" ", "-")


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


if __name__ == "__main__":
    main(sys.argv[1:])
