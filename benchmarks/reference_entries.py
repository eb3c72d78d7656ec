"""What results/reference/ holds. reference.py builds it."""

from dataclasses import dataclass, field

CREDITS = {
    "skype.avt": "the Skype superpeer trace of Guha, Daswani and Jain (IPTPS 2006)",
    "phones.avt": "smartphone traces from the University of Szeged, apparently of the STUNner "
    "project (Szabó et al., DAIS 2019)",
    "tor.avt": "the Tor Project's relay lists of 2024",
}


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    about: str
    command: str
    """`run SCENARIO [KEY=VALUE ...]`, `sweep SCENARIO [KEY=VALUE ...]`, or `script FILE ...`.

    A script writes its own PNG and CSV files into results/reference/<name>/.
    """
    trace: str | None = None
    figures: tuple[str, ...] = ()
    """Patterns for the names of the report's figures to keep."""
    short: dict[str, str] = field(default_factory=dict)
    """More figures to keep, under short names: each name's pattern must match just one."""
    tables: tuple[str, ...] = ()
    """The tables of a run to keep."""


PAPER_TABLES = (
    "Tables 2 and 3 and Figure 2 of You, Xue and Wang, in which every peer sees everyone, "
    "with our seasonal predictor beside theirs."
)
PLACEMENT = (
    "Peers place copies of their data among 10 online candidates: at random, by past uptime, or "
    "by each candidate's own forecast."
)

PLACEMENT_FIGURES = {"unavailability": "*-goal-*", "gain": "*-minus-*"}

ENTRIES = [
    Entry(
        "readme",
        "The README's flood",
        "The distribution of a block's time of arrival among 10,000 peers, by uplink.",
        "script readme.py",
    ),
    Entry(
        "broadcast",
        "A block floods the world",
        "One block of 128 kB spreads among 5,000 peers, each passing it on to a few others.",
        "sweep broadcast.yaml",
        short={"reached": "flood.reached-vs-time*"},
    ),
    Entry(
        "convergence",
        "How quickly gossip averaging converges",
        "Each of 10,000 peers evens out its number with a neighbour's, once a second.",
        "sweep convergence.yaml",
        short={"deviation": "averaging.standard_deviation-vs-time*"},
    ),
    Entry(
        "lookups",
        "Parallel requests in a DHT",
        "Kademlia's lookup as a SimPy protocol, with `alpha` requests in flight.",
        "sweep lookups.yaml",
        short={"latency": "*dht.latency*", "requests": "dht.requests-*"},
    ),
    Entry(
        "kademlia",
        "Kademlia's k and alpha under churn",
        "Lookups among Skype's 2,081 superpeers, placed around the world, with a timeout of 2 s.",
        "sweep kademlia.yaml",
        trace="skype.avt",
        short={"latency": "dht.latency-cdf-*", "maintenance": "dht.maintenance_bytes-*"},
    ),
    Entry(
        "kademlia-holders",
        "Choosing a record's holders in Kademlia",
        "The share of gets that find nothing, with holders chosen by distance, by uptime or by "
        f"forecast. The phones are {CREDITS['phones.avt']}.",
        "script kademlia_holders.py",
        trace="skype.avt",
    ),
    Entry(
        "ethereum",
        "Ethereum's blocks, with and without IDONTWANT",
        "Blocks of 128 kB among 10,000 peers around the world, with two classes of bandwidth.",
        "sweep ethereum.yaml",
        short={"delay": "blocks.delay-cdf-*", "duplicates": "blocks.duplicates-cdf-*"},
    ),
    Entry(
        "gossip-learning",
        "Gossip learning on phones",
        "Models travel between 305 phones for a day, with and without being merged.",
        "sweep gossip-learning.yaml",
        trace="phones.avt",
        short={"error": "learning.error-vs-period*"},
    ),
    Entry(
        "skype",
        "The whole job on the Skype trace",
        "All 2,081 peers gossip, exchange histories and forecast for 24 days, while a prober "
        "recovers its tree.",
        "run skype.yaml",
        trace="skype.avt",
        figures=("online", "overlay", "accuracy", "calibration", "tree*", "link-delays", "fitness"),
        tables=("accuracy",),
    ),
    Entry(
        "paper-skype",
        "The prediction paper on Skype",
        f"{PAPER_TABLES} Its Skype set-up has 568 peers, sampled every 30 minutes.",
        "run prediction-skype.yaml",
        trace="skype.avt",
        figures=("accuracy", "balance"),
        tables=("accuracy", "overlap"),
    ),
    Entry(
        "paper-overnet",
        "The prediction paper's Overnet set-up",
        f"{PAPER_TABLES} A stand-in takes the place of the Overnet trace.",
        "run prediction-overnet.yaml",
        figures=("accuracy", "balance"),
        tables=("accuracy", "overlap"),
    ),
    Entry(
        "paper-microsoft",
        "The prediction paper's Microsoft set-up",
        f"{PAPER_TABLES} A stand-in takes the place of the Microsoft trace.",
        "run prediction-microsoft.yaml",
        figures=("accuracy", "balance"),
        tables=("accuracy", "overlap"),
    ),
    Entry(
        "neighbours",
        "Prediction from a few neighbours",
        "Figure 3 of You, Xue and Wang. Each peer knows a share z of the others, and each bag "
        "takes a share r of its cluster. At z = 100% the model sees everyone.",
        "sweep sweep-neighbours.yaml",
        trace="skype.avt",
        short={
            "accuracy": "prediction.*-by-neighbours",
            "loss": "*-minus-neighbours-100",
            "gain": "*-minus-predictor-last_state",
        },
    ),
    Entry(
        "gossip-cost",
        "Accuracy against the cost of gossip",
        "What forecasts 12 hours ahead lose when peers gossip less often, or watch fewer peers.",
        "sweep sweep-gossip-cost.yaml",
        trace="skype.avt",
        short={
            "gossip-bytes": "*-vs-overlay.bytes-*",
            "history-bytes": "*-vs-prediction.bytes-*",
            "heatmap": "*-heatmap",
        },
    ),
    Entry(
        "storage-skype",
        "Replica placement on Skype",
        PLACEMENT,
        "sweep storage.yaml churn.peers=568 duration=24d sweep.repeats=8",
        trace="skype.avt",
        short=PLACEMENT_FIGURES,
    ),
    Entry(
        "storage-phones",
        "Replica placement on phones",
        PLACEMENT,
        "sweep storage.yaml churn.peers=305 duration=24d sweep.repeats=6 sweep.plots.0.goal=10%",
        trace="phones.avt",
        short=PLACEMENT_FIGURES,
    ),
    Entry(
        "paper-tomography",
        "The tomography paper's experiment",
        "Eight receivers and 200 probes, as in Ikeda, Tokinaga and Lu, with each fitness. Their "
        "search starts from random trees. With seeding, it also has local search.",
        "sweep tomography-paper.yaml",
        short={
            "exact": "tomography.exact-*",
            "tree-error": "tomography.rf_error-*",
            "generations": "tomography.generations-*",
            "link-error": "tomography.link_error-*",
        },
    ),
    Entry(
        "paper-links",
        "The tomography paper's link densities",
        "One run of that experiment, with pseudo-likelihood EM as the fitness.",
        "run tomography-paper.yaml tomography.fitness=pseudo_likelihood",
        figures=("tree*", "link-delays", "fitness"),
    ),
    Entry(
        "recovery",
        "Tree recovery beside scikit-bio",
        "Each point is 40 random trees of 16 receivers, with clock offsets. scikit-bio's short "
        "branches are collapsed at the best threshold for each point, chosen knowing the answers.",
        "script recovery.py",
    ),
    Entry(
        "probes",
        "Tree recovery against probes, receivers and churn",
        "Whole simulations, in which receivers are peers and report over the network.",
        "sweep sweep-recovery.yaml sweep.repeats=20",
        short={
            "exact": "tomography.exact-*",
            "tree-error": "tomography.rf_error-*",
        },
    ),
    Entry(
        "guided-probing",
        "Probing when receivers are likely to be online",
        "One budget of probes: spread evenly, sent when many receivers have just reported, or sent "
        "when many are forecast to be online.",
        "sweep guided-probing.yaml churn.peers=305",
        trace="phones.avt",
        short={
            "pairs": "probing.pairs_observed-*",
            "tree-error": "*.rf_error-vs-schedule",
            "gain": "*-minus-*",
        },
    ),
    Entry(
        "rerouting",
        "A tree that changes",
        "One link fails, and later another is congested. The tomography is told of neither.",
        "run rerouting.yaml",
        figures=("tree*", "timeline", "network*"),
        tables=("periods",),
    ),
    Entry(
        "real-network",
        "Tomography on a real network's map",
        "The routers and links are GÉANT's in 2012, from the Internet Topology Zoo.",
        "run real-network.yaml",
        figures=("network", "tree*", "link-delays"),
    ),
    Entry(
        "bottleneck",
        "Congestion that the probes find",
        "No link has a random delay. Peers' uploads fill a thin link between two towns.",
        "run bottleneck.yaml",
        figures=("busy-links",),
    ),
    Entry(
        "overlays",
        "Four overlays under one churn",
        "Cyclon, Newscast, a fixed random regular graph and a uniform sample.",
        "sweep overlays.yaml",
        short={
            "in-degree": "overlay.in_degree_std-*",
            "clustering": "overlay.clustering-*",
            "dead-links": "overlay.dead_links-*",
        },
    ),
    Entry(
        "partition",
        "An overlay splits and heals",
        "The one link between two towns fails for two hours.",
        "run partition.yaml",
        figures=("overlay",),
    ),
]
