"""`p2psim trace`: describe, convert, generate and fetch availability traces."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from p2psim.cli.output import print_table, progress_bars, say, warn
from p2psim.cli.reading import TraceArgument, with_read_options
from p2psim.core.errors import InputError
from p2psim.core.options import as_flag, options_spelt
from p2psim.core.units import parse_duration
from p2psim.traces.public import PUBLIC_TRACES, locate
from p2psim.traces.settings import ReadOptions, default_peers, named_model

if TYPE_CHECKING:
    from p2psim.traces.trace import Trace

app = typer.Typer(
    help="Describe, convert, generate and fetch availability traces.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Target = Annotated[
    Path,
    typer.Argument(metavar="OUT", help="A new .avt or .csv file. Add .gz, .bz2 or .xz to pack it."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]


@app.command()
@with_read_options
def info(
    trace: TraceArgument,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with times in s.")] = False,
    plot: Annotated[
        bool, typer.Option("--plot", help="Save figures and a report in a new results folder.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Plot into this new or empty folder.")
    ] = None,
    *,
    read: ReadOptions,
) -> None:
    """Describe a trace, and point out what would mislead a study of it."""
    from p2psim.report.headlines import trace_overview
    from p2psim.traces.pitfalls import pitfalls
    from p2psim.traces.statistics import trace_metrics

    whole = _read(trace, read)
    metrics, notes = trace_metrics(whole), pitfalls(whole)
    if as_json:
        figures = {name.removeprefix("trace."): value for name, value in metrics.items()}
        about = {"synthetic": whole.synthetic, "reading": whole.reading, "notes": notes}
        print(json.dumps(figures | about, indent=2))
    else:
        table = trace_overview(metrics, whole.synthetic)
        print_table(table.header, table.rows)
    warn(notes)
    if plot or out:
        from p2psim.experiments.publish import publish
        from p2psim.experiments.trace import describe_trace

        name = Path(trace).name.partition(".")[0] + "-trace"
        results = publish(lambda: describe_trace(whole, name), out)
        say(f"Figures and report.html are in {results.folder}")


@app.command()
@with_read_options
def convert(trace: TraceArgument, out: Target, force: Force = False, *, read: ReadOptions) -> None:
    """Write a trace as .avt or as CSV intervals, without loss."""
    from p2psim.traces.formats.write import check_target, write_trace

    check_target(out, force)
    whole = _read(trace, read)
    warn(whole.remarks)
    write_trace(whole, out, force)
    print(f"{out}: {whole}")


@app.command()
def generate(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="skype, overnet, microsoft, or weibull.")
    ],
    out: Target,
    peers: Annotated[
        int | None, typer.Option(min=1, help="By default 2,081 for skype, and otherwise 500.")
    ] = None,
    duration: Annotated[str, typer.Option(metavar="DURATION", help="Its length.")] = "14d",
    seed: Annotated[int, typer.Option(min=0, help="A scenario's seed gives the same churn.")] = 1,
    up: Annotated[
        str | None, typer.Option(metavar="DURATION", help="For weibull: the mean time up.")
    ] = None,
    down: Annotated[
        str | None, typer.Option(metavar="DURATION", help="For weibull: the mean time down.")
    ] = None,
    shape: Annotated[
        float | None, typer.Option(help="For weibull: its shape. By default 1, exponential.")
    ] = None,
    force: Force = False,
) -> None:
    """Write a synthetic trace. The file says that it is one."""
    from p2psim.traces.formats.write import check_target, write_trace
    from p2psim.traces.synthetic import generator as synthetic

    chosen = named_model(model, as_flag, up=up, down=down, shape=shape)
    if not (seconds := parse_duration(duration)):
        raise InputError("--duration must be longer than zero")
    with options_spelt(as_flag), progress_bars():
        check_target(out, force)
        trace = synthetic.generate(chosen, peers or default_peers(chosen), seconds, seed)
        write_trace(trace, out, force)
    print(f"{out}: {trace}")


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"{', '.join(PUBLIC_TRACES)}.")],
) -> None:
    """Download and check a public trace, and print where it is. A scenario can then name it."""
    from p2psim.traces import public

    with progress_bars() as progress:
        path = public.fetch(name, progress)
    print(path)
    say(f"Please credit {PUBLIC_TRACES[name].credit}.")
    say(f"Replay it with churn.trace={name}")


def _read(source: str, options: ReadOptions) -> Trace:
    from p2psim.traces.formats.read import read_with

    trace = read_with(locate(source), options)
    say(f"Read as {trace.reading}")
    return trace
