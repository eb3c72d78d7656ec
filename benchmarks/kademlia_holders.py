"""How many copies, and how much republishing, do 99% of records found take, by choice of holders?

    TRACES=folder python benchmarks/kademlia_holders.py [--seeds 1 2 ...]

The folder has skype.avt and phones.avt. Results go to results/reference/kademlia-holders/.
"""

import argparse
import os
import time
from pathlib import Path

import kademlia_mixed
import pandas as pd
from kademlia_mixed import COPIES, PERIODS, POLICIES, kind_of
from tables import write_table

import p2psim
from p2psim.formats.safe_csv import write_csv
from p2psim.protocols.kademlia.state import Policy
from p2psim.report.style import COLOURS, MARKERS, house_style, new_figure

FOLDER = Path(__file__).resolve().parents[1] / "results" / "reference" / "kademlia-holders"
CHURN = {"skype": {"start": "4h", "peers": 1000}, "phones": {}}
HOLDERS = ("distance", "uptime", "bagged_ngram", "seasonal")
RECORDS_OF_A_KIND, GETS_OF_A_RECORD = 800, 5
GOAL = 0.01


def scenario(trace: str, predictor: str, policies: int, seed: int) -> dict:
    records = RECORDS_OF_A_KIND * len(PERIODS) * len(COPIES) * policies
    dht = {"code": kademlia_mixed.__file__, "start": "10d", "timeout": "1s", "refresh": "1h"}
    dht |= {"lookups": 2000, "records": records, "gets": GETS_OF_A_RECORD * records}
    dht |= {"holders": "forecast", "policies": policies, "capacity": 8192}
    dht |= {"republish": "100d", "replicate": "100d"}
    return {
        "seed": seed,
        "duration": "24d",
        "churn": {"trace": str(Path(os.environ["TRACES"], f"{trace}.avt")), **CHURN[trace]},
        "network": {"latency": "world"},
        "overlay": {"period": "10min", "snapshots": 1},
        "prediction": {
            "train": "9d",
            "horizons": ["30min", "3h", "12h", "22h"],
            "predictors": [predictor],
        },
        "protocols": {"dht": dht},
    }


def measure(trace: str, predictor: str, seed: int) -> pd.DataFrame:
    """The gets and the misses of each kind of record. Only one run need have the other policies."""
    policies, began = len(POLICIES) if predictor == "seasonal" else 1, time.process_time()
    results = p2psim.run(scenario(trace, predictor, policies, seed))
    assert results.metrics["dht.refused"] == 0
    print(
        f"{trace}, {predictor}, seed {seed}: {time.process_time() - began:.0f} s of CPU,",
        *(f"{name} {results.metrics[f'dht.{name}']:.4g}" for name in ("messages", "recall")),
        flush=True,
    )
    gets = results.tables["dht.gets"]
    kinds = [kind_of(number, policies) for number in gets["record"].tolist()]
    table = pd.DataFrame(kinds, columns=["hours", "copies", "holders"])
    names = {policy: policy.name.lower() for policy in Policy} | {Policy.FORECAST: predictor}
    table = table.assign(trace=trace, seed=seed, missed=~gets["found"].to_numpy())
    table["holders"], table["hours"] = table["holders"].map(names), table["hours"] // 3600
    grouped = table.groupby(["trace", "holders", "hours", "copies", "seed"])["missed"]
    return grouped.agg(gets="size", missed="sum").reset_index()


def share_missed(runs: pd.DataFrame, *more: str) -> pd.Series:
    totals = runs.groupby(["trace", "hours", "holders", *more, "copies"])[["missed", "gets"]].sum()
    return totals["missed"] / totals["gets"]


def copies_needed(missed: pd.Series) -> pd.Series:
    """The fewest from which on the goal is met, or infinity."""

    def fewest(shares: pd.Series) -> float:
        short = shares[shares > GOAL].index.get_level_values("copies")
        return min((n for n in COPIES if n > max(short, default=0)), default=float("inf"))

    return missed.groupby(missed.index.names[:-1]).agg(fewest)


def tabulate(runs: pd.DataFrame) -> None:
    """The copies needed over all seeds together, and in brackets the range of single seeds."""
    each = copies_needed(share_missed(runs, "seed")).groupby(["trace", "hours", "holders"])
    together, least, most = copies_needed(share_missed(runs)), each.min(), each.max()

    def cell(*key: object) -> str:
        spread = f" ({least[key]:g} to {most[key]:g})" if least[key] < most[key] else ""
        return f"{together[key]:g}{spread}".replace("inf", f"over {COPIES[-1]}")

    rows = [
        [trace, f"{hours:g} h", *(cell(trace, hours, name) for name in HOLDERS)]
        for trace in CHURN
        for hours in (period // 3600 for period in PERIODS)
    ]
    write_table("kademlia-holders", ["trace", "put every", *HOLDERS], rows)


def plot(runs: pd.DataFrame) -> None:
    missed = 100 * share_missed(runs)
    with house_style():
        figure, panels = new_figure(len(CHURN), len(PERIODS), (10, 6), sharex=True, sharey=True)
        for row, trace in zip(panels, CHURN, strict=True):
            for axes, period in zip(row, PERIODS, strict=True):
                axes.axhline(100 * GOAL, color="grey", linestyle="--", linewidth=1)
                for name, colour, marker in zip(HOLDERS, COLOURS, MARKERS, strict=False):
                    shares = missed[trace, period // 3600, name]
                    axes.plot(shares.clip(0.001), color=colour, marker=marker, label=name)
                axes.set(title=f"{trace}, put every {period / 3600:.0f} h", yscale="log")
                axes.set(xscale="log", ylim=(0.05, 100))
                axes.set_xticks(COPIES, map(str, COPIES))
                axes.set_yticks([0.1, 1, 10, 100], ["0.1", "1", "10", "100"])
                axes.minorticks_off()
        figure.supxlabel("copies", size="medium")
        figure.supylabel("gets that find nothing (%)", size="medium")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
        figure.savefig(FOLDER / "holders.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    seeds = parser.parse_args().seeds
    if not all(Path(os.environ.get("TRACES", ""), f"{name}.avt").is_file() for name in CHURN):
        parser.exit(message="TRACES names no folder with both traces, so nothing was measured.\n")
    runs = pd.concat(
        measure(trace, predictor, seed)
        for seed in seeds
        for trace in CHURN
        for predictor in ("seasonal", "bagged_ngram")
    )
    FOLDER.mkdir(parents=True, exist_ok=True)
    write_csv(runs, FOLDER / "gets.csv")
    plot(runs)
    tabulate(runs)
