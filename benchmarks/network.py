"""What routers and link events cost, beside the same runs without them.

python benchmarks/network.py
"""

import json
import random
import tempfile
from pathlib import Path

from processes import Cost, run
from tables import write_table

from p2psim.simulation.network.links import Network
from p2psim.simulation.network.settings import MAX_ROUTERS, NetworkSettings

SEED = 1
SECONDS = 600


def gossip(peers: int, routers: int, events: int = 0) -> Cost:
    """Random links fail and return, one after another, all through the run."""
    ends = Network(NetworkSettings(routers=routers), 1, SEED).ends
    links = random.Random(SEED).choices(ends, k=events // 2)
    happenings = [
        {"at": f"{SECONDS * (n + 1) / (events + 1):.3f}s", action: links[n // 2]}
        for n, action in enumerate(["fail", "restore"] * len(links))
    ]
    scenario = {
        "seed": SEED,
        "duration": f"{SECONDS}s",
        "report": False,
        "churn": {"peers": peers},
        "network": {"routers": routers, "events": happenings},
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.yaml")
        path.write_text(json.dumps(scenario), "utf-8")
        return run(str(path))[0]


def main() -> None:
    gossip(100, 40)  # fills the kernels' cache
    rows = [
        [*(f"{number:,}" for number in case), *gossip(*case).cells()]
        for case in (
            (1000, 40, 0),
            (1000, 400, 0),
            (1000, 400, 100),
            (1000, 2000, 0),
            (1000, MAX_ROUTERS, 0),
            (100_000, 40, 0),
            (100_000, 40, 1000),
        )
    ]
    write_table("networks", ["peers", "routers", "link events", "time", "peak memory"], rows)


if __name__ == "__main__":
    main()
