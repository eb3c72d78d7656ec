"""Users' own metrics have no declaration. This is the only place that guesses from a name."""

import math
from collections.abc import Iterable

from p2psim.core.metrics import Kind, Metric
from p2psim.store.metric_names import name_parts

_PERCENTAGES = (
    "accuracy",
    "accuracy_online",
    "availability",
    "unavailability",
    "calibration_error",
    "clustering",
    "coverage",
    "dead_links",
    "exact",
    "largest_component",
    "observed",
    "pairs_observed",
    "share",
)
_WHOLE = 1 + 1e-9  # a sum of shares may be rounded up
_PLAIN_SHARES = ("brier", "rf_error")


def guess_declaration(name: str, values: Iterable[float], unit: str = "") -> Metric:
    """A metric may have a share's name and be something else, which its values betray."""
    known = [value for value in values if not math.isnan(value)]
    signed, small = any(value < 0 for value in known), all(abs(value) <= _WHOLE for value in known)
    if unit:
        kind: Kind = "share" if unit == "%" and small else "count"
        return Metric(
            name, name, unit, "number" if signed or unit not in ("%", "s", "B") else kind, ""
        )
    ending = name_parts(name).base.rpartition(".")[2]
    if small and (ending in _PERCENTAGES or ending.endswith("_share")):
        return Metric(name, name, "%", "number" if signed else "share", "")
    if "bytes" in ending.split("_"):
        return Metric(name, name, "B", "number" if signed else "count", "")
    is_share = ending in _PLAIN_SHARES and small and not signed
    return Metric(name, name, "", "share" if is_share else "number", "")
