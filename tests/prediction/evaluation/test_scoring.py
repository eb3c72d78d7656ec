import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import accuracy_score, brier_score_loss

from p2psim.prediction.catalogue import baselines, resolve_predictor
from p2psim.prediction.evaluation.backtest import BacktestSchedule, backtest
from p2psim.prediction.evaluation.scoring import Scoreboard
from tests.prediction.cases import HOUR, habitual, table


def board_of(histories, step, chunks=1, **forecasts):
    """Scores (peers, samples) forecasts, each made at its own sample."""
    board = Scoreboard(forecasts, len(histories), HOUR, np.array([step]))
    peer, now = np.indices(histories.shape).reshape(2, -1)
    for part in np.array_split(np.arange(len(peer)), chunks):
        chances = {name: np.reshape(each, (-1, 1))[part] for name, each in forecasts.items()}
        board.add(histories, peer[part], now[part], chances)
    return board


def test_scores_worked_out_on_paper():
    # Targets: 1 0 0 ? and 1 1 1 0. The last forecast of each peer is past the end.
    histories = table("1100?", "01110")
    mine = [[0.9, 0.8, 0.5, 0.3, 1], [0.6, 0.7, 0.2, 0.1, 1]]
    board = board_of(histories, 1, last_state=histories.clip(0), mine=mine)
    found = {name.split(".")[3]: x for name, x in board.metrics().items() if ".mine.1h." in name}
    assert found["accuracy"] == pytest.approx(5 / 7)
    assert found["accuracy_online"] == pytest.approx(3 / 5)
    assert found["balance"] == pytest.approx((3 / 4) / (2 / 3))
    assert found["brier"] == pytest.approx((0.01 + 0.64 + 0.25 + 0.16 + 0.09 + 0.64 + 0.01) / 7)
    tables = board.tables()
    assert tables["accuracy"]["gain"].tolist() == pytest.approx([0, 1 / 7])
    overlap = tables["overlap"].set_index("predictor").loc["mine"]
    assert (overlap["only_predictor_right"], overlap["only_other_right"]) == (2 / 7, 1 / 7)


def test_scores_equal_scikit_learns_however_they_are_chunked():
    histories = habitual(300, 50, unknown=0.1)
    chances = np.random.default_rng(0).random(histories.shape)
    truth, predicted = histories[:, 3:].ravel(), chances[:, :-3].ravel()
    truth, predicted = truth[truth >= 0], predicted[truth >= 0]
    tables = board_of(histories, 3, chunks=7, mine=chances).tables()
    row, calibration = tables["accuracy"].iloc[0], tables["calibration"]
    assert row["forecasts"] == len(truth)
    assert row["accuracy"] == pytest.approx(accuracy_score(truth, predicted > 0.5))
    assert row["brier"] == pytest.approx(brier_score_loss(truth, predicted))
    observed, forecast = calibration_curve(truth, predicted, n_bins=10, strategy="uniform")
    assert calibration["observed"].tolist() == pytest.approx(observed)
    assert calibration["forecast"].tolist() == pytest.approx(forecast)
    gap = np.average(np.abs(observed - forecast), weights=calibration["forecasts"])
    assert row["calibration_error"] == pytest.approx(gap)


def test_with_equal_peers_a_gain_has_students_paired_interval():
    histories = habitual(20, 600)
    board = board_of(histories, 5, last_state=histories, mine=0 * histories)
    row = board.tables()["accuracy"].iloc[1]
    mine, last = (histories[:, 5:] == 0).mean(1), (histories[:, 5:] == histories[:, :-5]).mean(1)
    expected = stats.ttest_rel(mine, last).confidence_interval()
    assert (row["gain_low"], row["gain_high"]) == pytest.approx(tuple(expected), abs=1e-5)


@pytest.mark.parametrize("peers", [30, 600])
def test_every_interval_covers_the_truth_19_times_in_20(peers):
    def scores(count, seed):
        histories = habitual(count, 40, seed, unknown=0.2)
        last, down = histories.clip(0), 0 * histories
        board = board_of(histories, 6, mine=last * 0.8, last_state=down + 1, usual_state=down)
        return pd.concat([table.iloc[0] for table in board.tables().values()])

    truth, draws = scores(100_000, 0), [scores(peers, seed) for seed in range(1, 151)]
    scored = [name.removesuffix("_low") for name in truth.index if name.endswith("_low")]
    assert len(scored) == 10
    for score in scored:
        covered = [row[f"{score}_low"] <= truth[score] <= row[f"{score}_high"] for row in draws]
        assert np.mean(covered) > 0.89, score
        assert np.mean(covered) < 0.995 or score == "calibration_error", score


def ranks_of(histories, **forecasts):
    return board_of(histories, 1, **forecasts).ranks()["rank"].tolist()


def test_a_few_forecasts_do_not_part_two_ranks_and_many_do():
    histories = habitual(200, 601, noise=0)
    perfect = np.roll(histories, -1, axis=1)
    nearly, worse = perfect.copy(), perfect.copy()
    nearly[:2, 0] ^= 1
    worse[:40, 0] ^= 1
    worse[:2, 1] ^= 1
    assert ranks_of(histories, a=worse, b=nearly, c=perfect, d=1 - perfect) == [3, 1, 1, 4]


def test_one_odd_peer_does_not_part_two_ranks_however_many_its_forecasts():
    histories = habitual(50, 600)
    perfect = np.roll(histories, -1, axis=1)
    assert ranks_of(histories, a=perfect, b=np.vstack([1 - perfect[:1], perfect[1:]])) == [1, 1]


def test_nobody_is_scored_before_first_appearing():
    histories = table("00000000", "00001101", "??011100", "10000000")
    board = backtest(histories, baselines(), BacktestSchedule(HOUR, np.array([1]), train=2))
    row = board.tables()["accuracy"].iloc[0]
    # From samples 4, 3 and 1 on, last state is right 1 time in 3, 3 in 4, and 6 in 6.
    assert (row["forecasts"], row["accuracy"]) == (13, 10 / 13)


def test_undefined_scores_are_left_out():
    never_up = table("0000")
    metrics = board_of(never_up, 1, mine=never_up).metrics()
    assert {name.split(".")[3] for name in metrics} == {"accuracy", "brier", "calibration_error"}
    assert board_of(never_up, 9, mine=never_up).metrics() == {}


def test_a_probability_out_of_range_is_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        board_of(table("01"), 1, mine=[[np.nan, 0.5]])


def test_a_backtest_trains_on_schedule_and_only_on_the_past():
    asked = []

    class Recorder:
        def fit(self, history, neighbours, interval, rng):
            self.trained = len(history)

        def predict(self, history, steps):
            asked.append((self.trained, len(history)))
            return [0.5]

    schedule = BacktestSchedule(HOUR, np.array([2]), train=4, retrain=3)
    backtest(table("1" * 10), {"mine": resolve_predictor(Recorder)}, schedule)
    assert asked == [(4, 4), (4, 5), (4, 6), (7, 7), (7, 8)]
