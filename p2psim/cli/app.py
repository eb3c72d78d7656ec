"""The `p2psim` command. Commands import the library when called, so that `--help` is quick."""

import gc
import io
import sys
from typing import Annotated

import typer

from p2psim.cli import infer, plot, predict, scenarios, sweeps, trace
from p2psim.cli.output import say
from p2psim.core.errors import InputError, out_of_memory
from p2psim.core.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    scenarios.init,
    scenarios.check,
    scenarios.run,
    sweeps.sweep,
    plot.plot,
    predict.predict,
    infer.infer,
):
    app.command()(command)
app.add_typer(trace.app, name="trace")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"p2psim {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Simulate a P2P overlay, predict its peers' availability, and recover its hidden tree."""


def main() -> None:
    # Imports make a quarter of a million lasting objects, which are not worth searching for
    # garbage: neither as they come, nor once more at exit.
    gc.set_threshold(400_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (InputError, OSError, MemoryError) as error:
        message = out_of_memory(error) if isinstance(error, MemoryError) else str(error)
        say("\n".join([f"error: {message}", *getattr(error, "__notes__", [])]), style="red")
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()
