"""The gossip learning example, against a central learner and the task's known best error."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

import p2psim

SCENARIO = Path(__file__).parents[1] / "scenarios" / "gossip-learning.yaml"
BEST_ERROR = norm.cdf(-2)

# Wraps the example's summary, to get at what the peers hold.
SAVE_STATES = """
measure = summary

def summary(run):
    held = {name: getattr(run.states, name) for name in ("label", "features", "weights")}
    np.savez(PATH, test_features=TEST_FEATURES, test_labels=TEST_LABELS, **held)
    return measure(run)
"""


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    """The metrics and final states of 100 peers that never leave."""
    folder = tmp_path_factory.mktemp("learning")
    saving = SAVE_STATES.replace("PATH", repr(str(folder / "states.npz")))
    source = SCENARIO.with_suffix(".py").read_text("utf-8")
    (folder / "learning.py").write_text(source + saving, "utf-8")
    settings = {
        "churn.synthetic": "none",
        "churn.peers": 100,
        "duration": "3d",
        "overlay.protocol": "uniform",
        "protocols.learning.code": str(folder / "learning.py"),
        "protocols.learning.regularisation": 0.1,
    }
    metrics = p2psim.run(SCENARIO, settings).metrics
    with np.load(folder / "states.npz") as states:
        return metrics, dict(states)


def test_peers_reach_the_model_that_scikit_learn_fits_to_all_their_examples(learnt):
    metrics, held = learnt
    central = LogisticRegression(alpha=0.1 * 100, fit_intercept=False)
    central.fit(held["features"], held["label"])
    distances = np.linalg.norm(held["weights"] - central.coef_, axis=1)
    assert distances.mean() < 0.1 * np.linalg.norm(central.coef_)
    central_error = 1 - central.score(held["test_features"], held["test_labels"])
    assert metrics["learning.final_error"] == pytest.approx(central_error, abs=0.005)


def test_the_final_error_is_what_fresh_examples_would_give(learnt):
    metrics, held = learnt
    weights = held["weights"]
    centre = np.full(20, 2 / np.sqrt(20))
    exact = norm.cdf(-(weights @ centre) / np.linalg.norm(weights, axis=1))
    # The test set has 2,000 examples, so its standard error is 0.004.
    assert metrics["learning.final_error"] == pytest.approx(exact.mean(), abs=0.012)


def test_under_churn_the_error_falls_and_merging_beats_random_walks():
    merged = p2psim.run(SCENARIO)
    errors = merged.recorded.query("metric == 'learning.error'")["value"]
    assert errors.iloc[0] > 0.3
    assert BEST_ERROR - 0.01 < errors.tail(50).median() < BEST_ERROR + 0.03
    walks = p2psim.run(SCENARIO, {"protocols.learning.merge": False})
    assert merged.metrics["learning.error"] < 0.7 * walks.metrics["learning.error"]


def test_plain_python_learns_the_same():
    small = {"churn.peers": 40, "duration": "6h"}
    plain = p2psim.run(SCENARIO, small | {"protocols.learning.compiled": False})
    assert plain.metrics == pytest.approx(p2psim.run(SCENARIO, small).metrics)
