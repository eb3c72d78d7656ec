"""GossipSub's speed, and its figures beside real clients' for validation.py."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from processes import SCENARIOS, median, run
from tables import write_table

import p2psim

SEEDS = range(1, 4)

# The mean and the 95th percentile of the delays in waku-org/research, rln-delay-simulations/raw, by
# kB, in ms. The first message is left out, and so is the time taken to make each message's proof.
WAKU = {
    "D = 6": ({}, {10: (357, 477), 100: (679, 879), 500: (1618, 2071)}),
    "D = 3": (
        {"d": 3, "d_low": 2, "d_high": 4},
        {10: (460, 699), 100: (893, 1237), 500: (1910, 2534)},
    ),
    "D = 6, 150 ms": (
        {
            "network": {"latency": "150ms", "bandwidth": {"up": "100Mbit", "down": "100Mbit"}},
            "dials": 25,
            "validation": "4.5ms",
        },
        {25: (480, 654), 100: (624, 800), 500: (1082, 1389)},
    ),
}

# From vac.dev/rlog/gsub-idontwant-perf-eval. The last delay and the IWANTs are read off its charts,
# with a heartbeat of 1 s and no IDONTWANT. The saving is its text's range over three heartbeats.
VAC = {
    "50 kB": ("470", "700", ""),
    "500 kB": ("2,100", "8,600", "18 to 21"),
    "1 MB": ("5,600", "24,400", "12 to 20"),
}
# As shadow/topogen.py in vacp2p/dst-gossipsub-test-node makes them from the published ranges.
VAC_LATENCIES = """\
,a,b,c,d,e
a,90,112,94,76,58
b,112,72,94,76,58
c,94,94,54,76,58
d,76,76,76,40,58
e,58,58,58,58,40
"""
VAC_MBITS = 50, 75, 100, 125, 150

Row = tuple[str, str, str, float]


def speed() -> None:
    """Whole commands, with their reports, once the protocol is compiled."""
    run("gossipsub.yaml", "churn.peers=100")
    rows = []
    for scenario, peers, rounds in (
        ("gossipsub.yaml", 1000, 3),
        ("ethereum.yaml", 10_000, 1),
        ("gossipsub.yaml", 100_000, 1),
    ):
        runs = [run(scenario, f"churn.peers={peers}") for _ in range(rounds)]
        cost, messages = (
            median([cost for cost, _ in runs]),
            runs[0][1]["metrics"]["blocks.messages"],
        )
        rows.append((f"`{scenario}`", f"{peers:,}", f"{messages:,}", *cost.cells()))
    write_table("gossipsub-speed", ("scenario", "peers", "messages", "time", "peak memory"), rows)


def comparisons() -> Iterator[Row]:
    """The source, the quantity, their figure and ours."""
    yield from against_waku()
    yield from against_libraries()
    yield from against_vac()


def against_waku() -> Iterator[Row]:
    for name, (settings, sizes) in WAKU.items():
        for size, (mean, p95) in sizes.items():
            ours, source = measure(**settings, size=f"{size}kB"), f"Waku, {name}"
            yield source, f"{size} kB: mean delay (ms)", f"{mean:,}", 1000 * ours["delay"]
            yield source, f"{size} kB: 95th percentile (ms)", f"{p95:,}", 1000 * ours["delay.p95"]
    yield "Waku, D = 6", "mesh degree", "6.13", measure(size="10kB")["mesh_degree"]


def against_libraries() -> Iterator[Row]:
    for source, peers, degree, duplicates in (
        ("JavaScript, 200 nodes", 200, "8.8", "6.85"),
        ("Python, 30 nodes", 30, "8.7", "7.03"),
    ):
        ours = measure(
            peers,
            {"latency": ["1ms", "5ms"]},
            **{"dials": 10, "d": 8, "d_low": 6, "flood_publish": False},
            **{"validation": "0s", "size": "1kB", "publish": 20},
        )
        yield source, "mesh degree", degree, ours["mesh_degree"]
        yield source, "duplicates", duplicates, ours["duplicates"]


def against_vac() -> Iterator[Row]:
    settings = {"dials": 7, "d": 8, "d_low": 6, "d_out": 3, "d_lazy": 6, "gossip_factor": "5%"}
    settings |= {"flood_publish": False, "validation": "0s"}
    rates = [{"up": f"{each}Mbit", "down": f"{each}Mbit", "share": "20%"} for each in VAC_MBITS]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "latencies.csv")
        table.write_text(VAC_LATENCIES, "utf-8")
        network = {"latency": str(table), "bandwidth": rates}
        for size, (last_delay, iwants, saving) in VAC.items():
            off, on = (
                measure(2000, network, **settings, size=size, idontwant=is_on)
                for is_on in (False, True)
            )
            yield "Vac", f"{size}: last delay (ms)", last_delay, 1000 * off["last_delay"]
            yield "Vac", f"{size}: IWANTs", iwants, off["iwants"]
            if saving:
                saved = 100 * (1 - on["bytes"] / off["bytes"])
                yield "Vac", f"{size}: bytes saved by IDONTWANT (%)", saving, saved


def measure(peers: int = 1000, network: dict | None = None, **settings) -> dict[str, float]:
    """The protocol's mean metrics over the seeds, in gossipsub.yaml with these changes."""
    changes = {f"protocols.blocks.{name}": value for name, value in settings.items()}
    changes |= {"churn.peers": peers} | ({"network": network} if network else {})
    runs = [p2psim.run(SCENARIOS / "gossipsub.yaml", changes | {"seed": s}).metrics for s in SEEDS]
    names = "delay", "delay.p95", "mesh_degree", "duplicates", "bytes", "last_delay", "iwants"
    return {name: float(np.mean([each[f"blocks.{name}"] for each in runs])) for name in names}


if __name__ == "__main__":
    speed()
