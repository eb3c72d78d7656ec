"""What the names of metrics in results mean: every part's declarations, gathered in one place."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain

from p2psim.core.metrics import Metric
from p2psim.prediction.metrics import SCORES
from p2psim.scenario.metrics import SWEEP
from p2psim.simulation.metrics import (
    CHURN,
    LEARNING,
    LINKS,
    LOSSES,
    OVERLAY,
    PROBING,
    QUEUES,
    TRAFFIC,
)
from p2psim.store.metric_names import given_unit
from p2psim.store.undeclared_metrics import guess_declaration
from p2psim.tomography.metrics import CHANGES, TREE
from p2psim.traces.metrics import TRACE

MEASURED = ".measured"
"""Ends the column of a metric that is named like a swept key, but has other values."""

_OF_RUNS = {
    "Churn": CHURN,
    "Overlay": OVERLAY + LINKS,
    "Traffic": TRAFFIC + LOSSES,
    "Queues": QUEUES,
    "Learning": LEARNING,
    "Forecasts": SCORES,
    "Probing": PROBING,
    "Tomography": TREE + CHANGES,
}
BY_TOPIC = _OF_RUNS | {"Traces": TRACE, "Sweeps": SWEEP}
"""By their headings in the manual."""

# The receivers' reports are the only part whose name is two words.
_REPORTS = [
    each._replace(name=each.name.replace("<part>", "probing.reports"), label=f"report {each.label}")
    for each in TRAFFIC + LOSSES
]
# Kept apart, as a user's protocol may be labelled `trace` or `sweep`.
_OF_OTHER_RESULTS = {"trace": TRACE, "sweep": SWEEP}


@lru_cache(maxsize=4096)
def declaration(name: str, results_kind: str = "run") -> Metric | None:
    """None for a metric that a user's protocol made up."""
    declared = _OF_OTHER_RESULTS.get(results_kind) or chain(*_OF_RUNS.values(), _REPORTS)
    names = name, name.removesuffix(MEASURED)
    return next((metric for metric in declared if any(map(metric.declares, names))), None)


def declared_or_guessed(
    name: str, values: Iterable[float], units: Mapping[str, str] | None = None
) -> Metric:
    """The declaration of a run's metric, or else what its unit, name and `values` suggest."""
    return declaration(name) or guess_declaration(name, values, given_unit(name, units or {}))
