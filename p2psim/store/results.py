"""What a job produced."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Results:
    """Metrics and tidy tables. Each table is also an attribute, such as `results.online`."""

    kind: Literal["run", "sweep", "predict", "infer", "trace"]
    """The command that made them."""
    name: str
    """The scenario's, or that of the file that was read."""
    metrics: dict[str, float] = field(default_factory=dict)
    """Finite numbers by dotted name. A metric that is undefined is absent."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict, repr=False)
    """By name. Each is saved as a CSV file."""
    texts: dict[str, str] = field(default_factory=dict, repr=False)
    """Other files by name, such as `scenario.yaml` and `tree.newick`."""
    notes: list[str] = field(default_factory=list)
    """Warnings for the reader."""
    synthetic: bool = False
    """Whether the churn was generated, which every output then says."""
    provenance: dict[str, Any] = field(default_factory=dict, repr=False)
    """Versions, checksums and timings: all that may differ between equal runs."""
    folder: Path | None = None
    """Where they are saved, if anywhere."""

    @property
    def metric_units(self) -> dict[str, str]:
        """The units that protocols gave to their metrics, by name."""
        table = self.tables.get("units")
        return {} if table is None else dict(zip(table["metric"], table["unit"], strict=True))

    def _repr_html_(self) -> str:
        from p2psim.report.notebook import results_html

        return results_html(self)

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables: dict[str, pd.DataFrame] = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"no table named {name!r}; there are: {', '.join(tables)}")
        return tables[name]
