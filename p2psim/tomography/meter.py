"""Progress through work whose amount is only known when it is done."""

from collections.abc import Callable

from p2psim.core.progress import Progress

type Meter = Callable[[int], None]
"""Called with the links times probes of each pass that the likelihood makes."""

REPORTS = 200  # in the usual amount of work


def no_meter(work: int) -> None:
    """Count nothing."""


def work_meter(progress: Progress, stage: str, usual: int) -> Meter:
    """Moves evenly through most of the `usual` work, then ever more slowly, and never arrives."""
    done = reported = 0

    def meter(work: int) -> None:
        nonlocal done, reported
        done += work
        if done - reported > usual / REPORTS:
            reported = done
            progress(stage, done, (done**4 + usual**4) ** 0.25)

    progress(stage, 0, max(usual, 1))
    return meter
