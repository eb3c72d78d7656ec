"""Reading and generating traces at scale, and how close the synthetic Skype trace is to the real.

[TRACES=folder] python benchmarks/traces.py [reading] [generating] [published] [skype]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from processes import run_parts
from tables import write_table

from p2psim.traces.formats.write import write_trace
from p2psim.traces.intervals import rows
from p2psim.traces.replay.churn import load_churn
from p2psim.traces.settings import ChurnSettings, OnOff
from p2psim.traces.statistics import spell_lengths
from p2psim.traces.synthetic.generator import generate

HOUR, DAY = 3600, 86_400
LAGS = (1, 3, 6, 12, 24)  # hours
SEEDS = range(1, 11)

# In a process of its own, so that its peak memory is the reader's.
READ = """
import json, sys, time, p2psim
trace = p2psim.read_trace(sys.argv[1])
peak = next(int(line.split()[1]) for line in open("/proc/self/status") if "VmHWM" in line)
print(json.dumps([len(trace.up.edges) // 2, time.process_time(), peak * 1024]))
"""


def write_dates(trace, path):
    """CSV intervals with ISO dates."""
    peer, start, end = rows(trace.up)
    with path.open("w") as file:
        file.write("peer,start,end\n")
        for part in np.array_split(np.arange(len(peer)), 100):
            times = (np.datetime64("2024-01-01", "s") + at[part] // 10**9 for at in (start, end))
            cells = peer[part].tolist(), *(each.astype(str).tolist() for each in times)
            file.writelines(map("p{},{}Z,{}Z\n".format, *cells, strict=True))


def reading():
    measured = []
    trace = generate(OnOff(up="2d", down="5d"), 400_000, 173 * DAY, seed=1)
    with tempfile.TemporaryDirectory() as folder:
        for label, name, write in (
            ("`.avt`", "kad.avt", write_trace),
            ("CSV", "kad.csv", write_trace),
            ("CSV with dates", "kad-dates.csv", write_dates),
        ):
            write(trace, Path(folder, name))
            done = subprocess.check_output([sys.executable, "-c", READ, Path(folder, name)])
            intervals, seconds, peak = json.loads(done)
            measured.append([label, f"{intervals:,}", f"{seconds:.1f} s", f"{peak / 1e9:.1f} GB"])
    write_table("trace-reading", ["format", "intervals", "CPU time", "peak memory"], measured)


def generating():
    measured = []
    generate("skype", 1, DAY, seed=1)
    exponential = {"up": "1000s", "down": "1000s"}
    for label, model, peers, duration in (
        ("500 Skype-like peers, 14 d", "skype", 500, 14 * DAY),
        ("100,000 Skype-like peers, 7 d", "skype", 100_000, 7 * DAY),
        ("100,000 exponential peers, 2,000 s", exponential, 100_000, 2000),
        ("1,000,000 exponential peers, 2,000 s", exponential, 1_000_000, 2000),
    ):
        settings, began = ChurnSettings(synthetic=model, peers=peers), time.process_time()
        load_churn(settings, duration, seed=1)
        measured.append([label, f"{1000 * (time.process_time() - began):,.0f} ms"])
    write_table("trace-generating", ["churn", "CPU time"], measured)


def habits(seed=1, **churn):
    """Availability, then the share of samples that differ from the one so many hours before."""
    trace = load_churn(ChurnSettings(start="4h", **churn), 24 * DAY, seed).trace
    up = trace.sample(HOUR / 2)
    return [trace.availability, *(np.mean(up[:, 2 * h :] != up[:, : -2 * h]) for h in LAGS)]


def skype():
    path, measured = Path(os.environ.get("TRACES", ""), "skype.avt"), []
    if not path.is_file():
        print("Set TRACES to a folder with skype.avt to compare with the real trace.")
        return
    real = np.array(habits(trace=path))
    drawn = np.array([habits(seed, synthetic="skype") for seed in SEEDS])
    labels = ["availability", *(f"last-state error at {hours} h" for hours in LAGS)]
    for label, one, many in zip(labels, real, drawn.T, strict=True):
        worst = max(many / one - 1, key=abs)
        measured.append([label, f"{one:.2%}", f"{many.mean():.2%}", f"{worst:+.1%}"])
    write_table("synthetic-skype", ["", "real", "synthetic, mean", "furthest seed"], measured)


def published():
    from scipy.stats import weibull_min

    measured = []
    for model, days, figures in (
        ("skype", 28, {"up": "16.27 (0.64, 10.86)", "down": "14.31 (0.63, 9.48)"}),
        ("overnet", 7, {"up": "2.29 (0.85, 2.04)", "down": "12.00 (0.44, 2.98)"}),
        ("microsoft", 35, {"up": "67.01 (0.55, 35.30)", "down": "16.49 (0.60, 9.34)"}),
    ):
        trace = generate(model, 20_000, days * DAY, seed=1)
        cells = [f"`{model}`, {days} d", f"{trace.availability:.2f}"]
        for state, theirs in figures.items():
            hours = spell_lengths(trace)[state] / HOUR
            shape, _, scale = weibull_min.fit(hours, floc=0)
            cells += [theirs, f"{hours.mean():.2f} ({shape:.2f}, {scale:.2f})"]
        measured.append(cells)
    sides = [f"{state}, {side}" for state in ("up", "down") for side in ("published", "synthetic")]
    write_table("synthetic-sessions", ["", "availability", *sides], measured)


if __name__ == "__main__":
    run_parts(reading, generating, published, skype)
