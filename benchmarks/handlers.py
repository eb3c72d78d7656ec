"""A user's protocol of handlers: compiling it, its growth, and the other ways to run it.

python benchmarks/handlers.py [compiling] [growth] [kinds]
"""

import json
import tempfile
import time
from pathlib import Path

from processes import SCENARIOS, run, run_parts
from tables import write_table


def compiling() -> None:
    """What an edit adds to a run."""
    rows = []
    for name, label in (("averaging", "averaging"), ("gossip-learning", "learning")):
        with tempfile.TemporaryDirectory() as folder:
            edited, source = (
                Path(folder, "edited.py"),
                (SCENARIOS / f"{name}.py").read_text("utf-8"),
            )
            small = "churn.peers=30", "duration=1min", "report=false"
            run(f"{name}.yaml", *small)
            edit = f"def on_leave(peer):\n    peer.count('edit', {time.time()})\n"
            edited.write_text(f"{source}\n{edit}", "utf-8")
            first, again = (
                run(f"{name}.yaml", *small, f"protocols.{label}.code={edited}")[0] for _ in range(2)
            )
        rows.append([f"`{name}.py`", f"{first.seconds - again.seconds:.1f} s"])
    write_table("compiling", ["protocol", "compiling after an edit"], rows)


def growth() -> None:
    rates, rows = "network.bandwidth={up: 38Mbit, down: 83Mbit}", []
    for more in ((), (rates,)):
        run("averaging.yaml", "churn.peers=100", *more)  # fills the cache of compiled code
    for peers, *more in ((10_000,), (100_000,), (100_000, rates), (1_000_000,)):
        cost, summary = run("averaging.yaml", f"churn.peers={peers}", *more)
        label = f"{peers:,}" + (", with `bandwidth`" if more else "")
        rows.append([label, *cost.cells(), f"{nanoseconds(summary):.0f} ns"])
    write_table("handlers-growth", ["peers", "time", "peak memory", "each message"], rows)


def kinds() -> None:
    """The same protocol among 10,000 peers: compiled, plain, and as a SimPy generator."""
    handlers, generators = SCENARIOS / "averaging.py", Path(__file__).with_name("generators.py")
    rows = []
    for kind, duration, settings in (
        ("compiled handlers", "2000s", {"code": str(handlers)}),
        ("handlers with `compiled: false`", "10s", {"code": str(handlers), "compiled": False}),
        ("a SimPy generator", "20s", {"code": f"{generators}:averaging"}),
    ):
        protocol = f"protocols.averaging={json.dumps(settings)}"
        overrides = "churn.peers=10000", f"duration={duration}", protocol
        summary = run("averaging.yaml", *overrides)[1]
        rows.append([kind, f"{1e9 / nanoseconds(summary):,.0f}"])
    write_table("protocol-kinds", ["written as", "messages a second"], rows)


def nanoseconds(summary: dict) -> float:
    seconds = summary["provenance"]["seconds"]["simulation"]
    return seconds / summary["metrics"]["averaging.messages"] * 1e9


if __name__ == "__main__":
    run_parts(compiling, growth, kinds)
