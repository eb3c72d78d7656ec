"""The table in docs/storage.md, from the sweeps of `reference.py storage-skype storage-phones`."""

from pathlib import Path

from scipy.stats import ttest_rel
from tables import write_table

import p2psim

SWEEPS = Path(__file__).resolve().parents[1] / "results/reference-sweeps"
POLICIES = ["random", "uptime", "forecast"]


def rows():
    for title, name in ("Skype", "storage-skype"), ("phones", "storage-phones"):
        runs = p2psim.load(SWEEPS / name).tables["runs"]
        for copies, repeats in runs.groupby("protocols.storage.copies"):
            percents = [100 * repeats[f"storage.{policy}.unavailability"] for policy in POLICIES]
            *_, uptime, forecast = percents
            low, high = ttest_rel(forecast, uptime).confidence_interval()
            change = f"{forecast.mean() - uptime.mean():+.3f} ({low:+.3f} to {high:+.3f})"
            yield title, copies, *(f"{each.mean():.3f}" for each in percents), change


if __name__ == "__main__":
    write_table("placement", ["trace", "copies", *POLICIES, "forecast less uptime"], rows())
