"""The commands that take one scenario: `init`, `check` and `run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from p2psim.cli.output import print_table, progress_bars, say, warn

if TYPE_CHECKING:
    from p2psim.store.results import Results

ScenarioFile = Annotated[Path, typer.Argument(metavar="SCENARIO", help="A YAML file.")]
OverrideList = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KEY=VALUE]...", help="Settings that replace the file's."),
]


def init(
    folder: Annotated[Path, typer.Argument(help="Where the examples go.")] = Path(),
) -> None:
    """Copy the example scenarios. Files that exist are left alone."""
    import shlex

    from p2psim.scenario.examples import copy_examples

    for path, copied in copy_examples(folder):
        if copied:
            print(path)
        else:
            say(f"{path} exists, and is left as it is")
    say(f"Next: p2psim run {shlex.quote(str(folder / 'quickstart.yaml'))}")


def check(scenario: ScenarioFile, overrides: OverrideList = None) -> None:
    """Validate a scenario, and print it with every default."""
    from p2psim.scenario.code import with_handlers_defaults
    from p2psim.scenario.load import dump_scenario, load_scenario

    settings = with_handlers_defaults(load_scenario(scenario, overrides))
    if settings.sweep is not None:
        from p2psim.scenario.plan import load_plan

        say(f"The sweep has {load_plan(scenario, overrides).describe()}.")
    typer.echo(dump_scenario(settings).encode(), nl=False)  # YAML is UTF-8, whatever the locale


def run(
    scenario: ScenarioFile,
    overrides: OverrideList = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="A new or empty folder. Default: results/<name>."),
    ] = None,
) -> None:
    """Simulate a scenario, and save its tables, figures and report."""
    from p2psim.experiments.run import SingleRun

    job = SingleRun(scenario, overrides)
    from p2psim.experiments.compile_ahead import compiling_ahead  # slow, so after the checks

    with progress_bars() as progress, compiling_ahead(job.scenario):
        results = job.save_to(out, progress)
    if job.scenario.sweep is not None:
        say("This was one run. `p2psim sweep` runs the scenario's sweep.")
    show_results(results)


def show_results(results: Results) -> None:
    """The notes, the headline figures, and where the rest is."""
    from p2psim.report.headlines import headlines

    warn(results.notes)
    name = "".join(filter(str.isprintable, results.name))
    print(f"{name} (synthetic churn)" if results.synthetic else name, end="\n\n", flush=True)
    for table in headlines(results):
        print_table(table.header, table.rows)
        print(f"{table.caption}\n" if table.caption else "")
    if results.folder is not None:
        print(f"Results: {results.folder}")
        if (page := results.folder / "report.html").exists():
            print(f"Report:  {page}")
