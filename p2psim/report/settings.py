"""What the scenario that is saved with some results says about how to show them."""

from typing import Any

from p2psim.scenario.yamltext import read_text
from p2psim.store.results import Results


def saved_scenario(results: Results) -> dict[str, Any]:
    """Empty for results that came from none."""
    return dict(read_text(results.texts.get("scenario.yaml", ""), "scenario.yaml"))


def shows_overlay(results: Results) -> bool:
    """Not a mere uniform sample beside a protocol, whose own graph it would be taken for."""
    scenario = saved_scenario(results)
    is_sample = scenario.get("overlay", {}).get("protocol") == "uniform"
    return not (is_sample and scenario.get("protocols"))
