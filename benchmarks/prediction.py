"""Training against scikit-learn, errors against LightGBM, a narrow view's cost, and coverage.

[TRACES=folder] python benchmarks/prediction.py [speed] [errors] [views] [coverage]

All but `speed` need the real traces, and `errors` needs LightGBM from the `bench` extra.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
from processes import SCENARIOS
from sklearn.cluster import KMeans
from tables import write_table
from threadpoolctl import threadpool_limits

import p2psim
from p2psim.prediction.catalogue import resolve_predictor
from p2psim.prediction.evaluation.scoring import Scoreboard, first_appearances
from p2psim.prediction.metrics import SCORE_COLUMNS
from p2psim.prediction.queries import own_queries
from p2psim.prediction.settings import BASELINES, BUILT_IN
from p2psim.prediction.training_sets import random_training_sets
from p2psim.traces.synthetic.generator import generate

HOUR, DAY = 3600, 86_400
HOURS = np.array([1, 3, 6, 12, 24])
# The interval, and the samples to skip, to train on and to use.
REAL = {"skype": (1800, 8, 840, 1197), "phones": (1800, 0, 960, 1344), "tor": (3600, 0, 600, 840)}
DRAWS = 200  # of peers, for the coverage of intervals
EXAMPLES = 300_000  # for LightGBM, at each horizon


def row(*cells):
    print(f"{cells[0]:<44}" + "".join(f"{cell:>11}" for cell in cells[1:]), flush=True)


def timed(function, *arguments):
    began = time.process_time()
    return function(*arguments), time.process_time() - began


def plain_training(histories, rng):
    """One peer's clustering and 11 bags of 6-gram counts. Back-off is left out, in its favour."""
    vectors = histories.reshape(len(histories), -1, 48).mean(1)
    labels = KMeans(3, n_init=1, random_state=0).fit_predict(vectors)
    cluster = np.flatnonzero(labels == labels[0])
    grams = np.lib.stride_tricks.sliding_window_view(histories[cluster], 6, 1) @ 2 ** np.arange(6)
    counts = np.array([np.bincount(each, minlength=64) for each in grams])
    bags = (rng.permutation(len(cluster))[: int(0.7 * len(cluster))] for _ in range(11))
    return [counts[0] + counts[bag].sum(0) for bag in bags]


def speed():
    histories = generate("skype", 2081, 11 * DAY, seed=1).sample(1800)
    held, steps = random_training_sets((2081, 480), 50, seed=1), np.array([1, 6, 24])
    day = own_queries(np.repeat(np.arange(2081), 48), np.tile(np.arange(480, 528), 2081))
    rng = np.random.default_rng(1)
    plain_training(histories[held.rows[0], :480], rng)
    plain = (
        timed(lambda: [plain_training(histories[r, :480], rng) for r in held.rows[:500]])[1] / 500
    )

    fits, rows = {}, []
    for name in BUILT_IN:
        predictor = resolve_predictor(name)
        predictor.fit(histories, held, 1800.0, steps).forecast(histories, day, steps)  # compiles
        model, fits[name] = timed(predictor.fit, histories, held, 1800.0, steps)
        forecasts, seconds = timed(model.forecast, histories, day, steps)
        costs = fits[name] / 2081 * 1e6, seconds / len(forecasts) * 1e9
        rows.append([f"`{name}`", *(f"{cost:,.0f}" for cost in costs)])
    write_table("predictor-speed", ["predictor", "training a peer, µs", "a forecast, ns"], rows)
    bagged = fits["bagged_ngram"] / 2081
    times = (f"{seconds * 1e6:,.0f} µs" for seconds in (bagged, plain))
    write_table(
        "predictor-rival",
        ["work", "p2psim", "scikit-learn and NumPy", "times faster"],
        [["training one peer with 50 neighbours", *times, f"{plain / bagged:.0f}"]],
    )


def rival_features(histories, peer, now, step, day):
    """Recent states, time in the state, uptime, and the peer's own daily and weekly profile."""
    samples = np.arange(histories.shape[1], dtype=np.int32)
    changed = np.diff(histories, prepend=-1) != 0
    began = np.maximum.accumulate(changed * samples, axis=1)
    ups = np.pad(histories.cumsum(1, np.int32), ((0, 0), (1, 0)))

    def mean_at(times):
        seen = (times >= 0) & (times <= now)
        states = histories[peer, times.clip(0, histories.shape[1] - 1)]
        return (states * seen).sum(0) / np.maximum(seen.sum(0), 1)

    columns = [histories[peer, now - back] for back in range(5)] + [now - began[peer, now]]
    for window in (day // 4, day, 7 * day, len(samples)):
        first = np.maximum(now + 1 - window, 0)
        columns.append((ups[peer, now + 1] - ups[peer, first]) / (now + 1 - first))
    days = day * np.arange(1, 29)[:, None]
    for moment in (now, now + step, now + step - day // 24, now + step + day // 24):
        columns += [mean_at(moment - back) for back in (days, days[:1], days[:4], days[6::7])]
    columns += [changed.cumsum(1, np.int32)[peer, now] / (now + 1), (now + step) % day]
    return np.column_stack(columns).astype(np.float32)


def rival(histories, train, queries, steps, day):
    import lightgbm

    rng, forecasts = np.random.default_rng(1), []
    options = {"objective": "binary", "num_threads": 1, "verbose": -1, "min_data_in_leaf": 100}
    for step in steps:
        peer = rng.integers(len(histories), size=EXAMPLES)
        now = rng.integers(day, train - step, size=EXAMPLES)
        examples = lightgbm.Dataset(
            rival_features(histories, peer, now, step, day), histories[peer, now + step]
        )
        model = lightgbm.train(options, examples, num_boost_round=100)
        asked = rival_features(histories, queries.row, queries.now, step, day)
        forecasts.append(model.predict(asked))
    return np.column_stack(forecasts)


def ours(name, histories, train, queries, steps, day):
    model = resolve_predictor(name).fit_everyone(histories[:, :train].copy(), DAY / day, steps, 1)
    return model.forecast(histories, queries, steps)


def errors(folder):
    rows = []
    for trace, (interval, skip, train, samples) in REAL.items():
        sampled = p2psim.read_trace(folder / f"{trace}.avt").sample(interval)
        histories, steps = sampled[:, skip : skip + samples].copy(), HOURS * HOUR // interval
        peer, now = np.mgrid[: len(histories), train - 1 : samples - steps[-1] : 7].reshape(2, -1)
        appeared = now >= first_appearances(histories)[peer]
        peer, now = peer[appeared], now[appeared]
        case = histories, train, own_queries(peer, now), steps, DAY // interval
        truth = histories[peer[:, None], now[:, None] + steps]
        for name in (*BASELINES, "cluster_ngram", "hybrid", "seasonal", "LightGBM"):
            predicted, seconds = (
                timed(ours, name, *case) if name in BUILT_IN else timed(rival, *case)
            )
            wrong = 100 * ((predicted > 0.5) != truth).mean(0)
            label = f"`{name}`" if name in BUILT_IN else name
            rows.append([trace, label, *(f"{each:.2f}" for each in wrong), f"{seconds:.1f} s"])
    header = ["trace", "% wrong", *(f"{hours} h" for hours in HOURS), "CPU time"]
    write_table("prediction-errors", header, rows)


def views(folder):
    ways = {
        "everyone": ["overlay.protocol=uniform", "prediction={neighbours: 100%, observe: ideal}"],
        "50 from gossip, by exchange": [],
        "50 from gossip, by ping": ["prediction.observe=ping"],
    }
    rows = []
    for trace, peers in (("skype", 2081), ("phones", 305)):
        common = [f"churn.trace={folder / trace}.avt", f"churn.peers={peers}", "probing=off"]
        common.append("prediction.predictors=[seasonal]")
        for name, overrides in ways.items():
            metrics = p2psim.run(SCENARIOS / "skype.yaml", [*common, *overrides]).metrics
            wrong = 100 * (1 - metrics["prediction.seasonal.12h.accuracy"])
            ups = metrics["prediction.watched_availability"], metrics["churn.availability"]
            costs = metrics["prediction.messages"], metrics["prediction.bytes"] / 1000
            per_day = (f"{cost / peers / 24:.0f}" for cost in costs)  # for each peer
            rows.append([trace, name, f"{wrong:.2f}", *(f"{up:.0%}" for up in ups), *per_day])
    shares = "the watched are up", "all are up"
    header = ["trace", "a peer sees", "% wrong", *shares, "messages a day", "kB a day"]
    write_table("prediction-views", header, rows)


def coverage(folder):
    """How often the interval from some peers, drawn with replacement, holds all peers' score."""
    scores, steps, rng = [*SCORE_COLUMNS, "gain"], np.array([1, 24]), np.random.default_rng(1)
    for trace, (interval, skip, train, samples) in REAL.items():
        histories = p2psim.read_trace(folder / f"{trace}.avt").sample(interval)[
            :, skip : skip + samples
        ]
        histories = histories[first_appearances(histories) < train]
        peer, now = np.mgrid[: len(histories), train - 1 : samples : 7]
        case = histories, train, own_queries(peer.ravel(), now.ravel()), steps, DAY // interval
        made = {
            name: ours(name, *case).reshape(*peer.shape, -1) for name in (*BASELINES, "seasonal")
        }
        truth = scores_of(np.arange(len(histories)), histories, now[0], made, steps)
        row(f"{trace}: % covered", "accuracy", "online", "brier", "balance", "calibrat.", "gain")
        for count in (20, 100, 500):
            covered = []
            for drawn in rng.integers(len(histories), size=(DRAWS, count)):
                found = scores_of(drawn, histories, now[0], made, steps)
                covered.append(
                    [truth[s].between(found[f"{s}_low"], found[f"{s}_high"]) for s in scores]
                )
            shares = 100 * np.mean(covered, axis=0)
            # Last state's gain over itself is always covered, so its rows are left out of that.
            means = [*shares[:-1].mean(1), shares[-1, len(steps) :].mean()]
            row(f"{count} peers", *(f"{mean:.0f}" for mean in means))
        print()


def scores_of(peers, histories, times, forecasts, steps):
    board = Scoreboard(forecasts, len(peers), HOUR, steps)
    peer, now = np.repeat(np.arange(len(peers)), len(times)), np.tile(times, len(peers))
    chosen = {name: each[peers].reshape(len(peer), -1) for name, each in forecasts.items()}
    board.add(histories[peers], peer, now, chosen)
    return board.tables()["accuracy"]


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ("speed", "errors", "views", "coverage"):
            if part == "speed":
                speed()
            elif folder := os.environ.get("TRACES"):
                {"errors": errors, "views": views, "coverage": coverage}[part](Path(folder))
            else:
                print(f"{part}: set TRACES to a folder with skype.avt, phones.avt and tor.avt.")
