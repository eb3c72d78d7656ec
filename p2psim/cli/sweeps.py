"""The command that runs a sweep."""

from pathlib import Path
from typing import Annotated

import typer

from p2psim.cli.output import print_table, progress_bars, say
from p2psim.cli.scenarios import OverrideList, ScenarioFile, show_results


def sweep(
    scenario: ScenarioFile,
    overrides: OverrideList = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="A new folder, or a sweep's. Default: results/<name>."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Worker processes. Default: one per core.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Validate and list the points, and run nothing.")
    ] = False,
) -> None:
    """Run a scenario at every point of its sweep. The same command resumes it."""
    from p2psim.scenario.plan import load_plan
    from p2psim.scenario.values import label

    plan = load_plan(scenario, overrides)
    if dry_run:
        from p2psim.experiments.sweep.preflight import check_points

        check_points(plan, plan.points)
        rows = enumerate(plan.points, start=1)
        print_table(["point", *plan.keys], ([n, *(label(c.value) for c in p)] for n, p in rows))
        print(plan.describe())
        return

    from p2psim.experiments.sweep.job import Sweep

    try:
        with progress_bars() as progress:
            results = Sweep(scenario, plan, jobs, cluster, progress, _warn_in_red, say).save_to(out)
    except KeyboardInterrupt, OSError:
        say("Stopped. The finished runs are saved, and the same command does the rest.")
        raise
    show_results(results)
    if "failures" in results.tables:
        raise typer.Exit(1)


def _warn_in_red(message: str) -> None:
    say(message, style="red")
