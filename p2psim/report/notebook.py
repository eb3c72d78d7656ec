"""Results as a notebook shows them."""

from p2psim.report.headlines import headlines, ranking
from p2psim.report.templating import render
from p2psim.store.results import Results


def results_html(results: Results) -> str:
    """The notes, the headline figures, and what tables there are. Nothing is drawn."""
    is_ranked = results.kind == "predict" and len(results.tables.get("accuracy", ()))
    tables = [ranking(results)] if is_ranked else headlines(results)
    return render("notebook.html", results=results, headlines=tables)
