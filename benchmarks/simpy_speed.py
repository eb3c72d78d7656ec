"""Messages a second of SimPy protocols, in CPU time.

python benchmarks/simpy_speed.py [CHECKOUT]

Given another checkout, it also prints the ratios. The target is 2, against commit a2c90c9.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
PROTOCOLS = {
    "averaging": "`send` and `receive`, with a tuple of numbers",
    "with_dicts": "`send` and `receive`, with a dict that holds a list",
    "with_calls": "`call` with a timeout, and `every`",
}
REPEATS = 3


def main(older: list[str]) -> None:
    from tables import write_table

    rows = []
    for name, words in PROTOCOLS.items():
        checkouts = [HERE.parent, *(older if name != "with_calls" else [])]
        turns = [[rate_in(checkout, name) for checkout in checkouts] for _ in range(REPEATS)]
        ours, *theirs = map(median, zip(*turns, strict=True))
        rows.append([words, f"{round(ours, -3):,.0f}"])
        for rate in theirs:
            print(f"{name}: {ours:,.0f} a second, {ours / rate:.2f} times the older {rate:,.0f}")
    write_table("simpy-speed", ["protocol", "messages a second"], rows)


def rate_in(checkout: Path | str, name: str) -> float:
    command = [sys.executable, __file__, "--measure", name]
    return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(checkout)}))


def rate(name: str) -> float:
    import p2psim

    scenario = {
        "churn": {"synthetic": "none", "peers": 10_000},
        "network": {"latency": ["10ms", "100ms"]},
        "overlay": {"protocol": "uniform", "view": 1, "snapshots": 1},
        "protocols": {"mean": {"code": f"{HERE / 'generators.py'}:{name}"}},
    }
    p2psim.run(scenario, {"duration": "10ms"})  # imports, and loads the compiled code
    began = time.process_time()
    messages = p2psim.run(scenario, {"duration": "20s"}).metrics["mean.messages"]
    return messages / (time.process_time() - began)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(rate(sys.argv[2]))
    else:
        main(sys.argv[1:2])
