"""Settings of what peers do: gossip, learn, answer probes and run users' protocols."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictInt,
    model_validator,
)

from p2psim.core.errors import InputError, SettingError
from p2psim.core.names import is_word
from p2psim.core.settings import Count, Duration, Listed, PositiveDuration, Settings, Share
from p2psim.core.units import parse_share
from p2psim.core.usercode import Code, CodeOrModule
from p2psim.prediction.settings import HorizonSettings, Predictors, default_predictors
from p2psim.simulation.network.settings import GRAPH_ENDINGS

MAX_VIEW = 1000
MAX_RECEIVERS = 1024
MAX_PROBES = 1_000_000
MAX_MEASUREMENTS = 20_000_000
BUILT_IN_LABELS = ("churn", "network", "overlay", "prediction", "probing", "tomography")


def _graph(value: object) -> Path | str:
    text = str(value).strip()
    if Path(text).suffix.lower() in GRAPH_ENDINGS:
        return Path(text)
    if text.isidentifier():
        return text
    raise InputError(
        f"'{text}' is neither a NetworkX generator nor a file ending in {', '.join(GRAPH_ENDINGS)}"
    )


def _count_or_percent(value: object) -> int | str:
    text = str(value).replace(" ", "")
    if text.isdecimal():
        return int(text)
    if not text.endswith("%"):
        raise InputError(f"'{value}' must be a whole number such as 50, or a share such as 10%")
    parse_share(text)
    return text


def _protocol_label(label: str) -> str:
    if not is_word(label) or label.startswith("-"):
        raise InputError(f"'{label}' must be letters, digits, - and _, as it starts metrics' names")
    if label in BUILT_IN_LABELS:
        raise InputError(f"'{label}' starts the names of built-in metrics. Choose another")
    return label


GraphName = Annotated[Path | str, PlainValidator(_graph), PlainSerializer(str, return_type=str)]


class OverlaySettings(Settings):
    """How peers find one another."""

    protocol: Literal["cyclon", "newscast", "fixed", "uniform"] = Field(
        "cyclon",
        description="`fixed` keeps the links of `graph`. `uniform` gives each peer an ideal "
        "random sample, and sends nothing.",
    )
    view: Count = Field(20, le=MAX_VIEW, description="Entries in a peer's view.")
    shuffle: Count = Field(8, description="Entries in a Cyclon shuffle; at most the whole view.")
    period: PositiveDuration = Field(60.0, description="Time between a peer's shuffles.")
    rejoin: Share = Field(
        0.01,
        description="Share of shuffles with a peer that the bootstrap service names. This is "
        "what heals a split overlay.",
    )
    graph: GraphName | None = Field(
        None,
        description="For `fixed`: a graph file with a node per peer, or a NetworkX generator "
        "such as `watts_strogatz_graph`. By default a random regular graph of degree `view`.",
    )
    arguments: dict[str, int | float] = Field(
        default_factory=dict, description="The generator's arguments, other than `n` and `seed`."
    )
    snapshots: Count = Field(
        100, le=100_000, description="How many times the overlay's health is measured."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.graph is not None and self.protocol != "fixed":
            raise SettingError("graph", "needs `protocol: fixed`")
        if self.arguments and not isinstance(self.graph, str):
            raise SettingError("arguments", "needs `graph` to name a NetworkX generator")
        if self.shuffle > self.view:
            raise SettingError("shuffle", f"cannot exceed the view of {self.view}")
        return self

    @model_validator(mode="before")
    @classmethod
    def _fit_shuffle_to_a_small_view(cls, given: Any) -> Any:
        view = given.get("view") if isinstance(given, dict) else None
        if isinstance(view, int) and 0 < view < cls.model_fields["shuffle"].default:
            return {"shuffle": view} | given
        return given


class PredictionSettings(HorizonSettings):
    """How peers collect histories, train and are scored."""

    neighbours: Annotated[int | str, PlainValidator(_count_or_percent)] = Field(
        50, description="Length of the watch list: a number, or a share of the peers such as 10%."
    )
    observe: Literal["exchange", "ping", "ideal"] = Field(
        "exchange",
        description="Neighbours hand over their histories, or are pinged, or (`ideal`) are known "
        "in full at no cost.",
    )
    train: PositiveDuration | None = Field(
        None, description="When peers first train. By default 10d, or half of a run under 14d."
    )
    retrain: PositiveDuration | None = Field(
        86_400.0, description="Time between trainings; `null` trains once."
    )
    predictors: Predictors = Field(
        default_factory=default_predictors,
        description="The predictors by label. `last_state` and `usual_state` are always scored "
        "too.",
    )

    def watch_length(self, peers: int) -> int:
        """A list longer than the other peers watches them all."""
        if isinstance(self.neighbours, int):
            return min(self.neighbours, peers - 1)
        return min(round(parse_share(self.neighbours) * peers), peers - 1)


class ProbingSettings(Settings):
    """The multicast probes, and their receivers."""

    receivers: Count = Field(16, ge=3, le=MAX_RECEIVERS, description="Peers that receive probes.")
    probes: Count = Field(1000, le=MAX_PROBES, description="The budget of probes.")
    start: Duration = Field(0.0, description="When probing begins.")
    interval: PositiveDuration | None = Field(
        None, description="Time between probes. By default they are spread over the run."
    )
    min_uptime: Share = Field(
        0.3, description="Receivers are drawn from peers online this share of the probing period."
    )
    report: PositiveDuration = Field(
        1800.0, description="Time between an online receiver's reports."
    )
    schedule: Literal["even", "reactive", "forecast"] = Field(
        "even",
        description="Probe evenly, or when many receivers have just reported, or when many are "
        "forecast to be online.",
    )
    focus: Share = Field(
        0.1, gt=0, description="Share of the time in which a guided schedule spends its probes."
    )
    predictor: Literal["seasonal", "bagged_ngram", "hybrid", "last_state"] = Field(
        "seasonal", description="What the `forecast` schedule forecasts with."
    )
    clock_offset: Duration = Field(
        0.0, description="Each receiver's clock is off by up to this much, either way."
    )
    clock_drift: float = Field(
        0.0, ge=0, description="Each receiver's clock drifts by up to this many parts per million."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.interval is not None and self.schedule != "even":
            raise SettingError("interval", f"the {self.schedule} schedule chooses its own times")
        if self.probes * self.receivers > MAX_MEASUREMENTS:
            raise SettingError(
                "probes", f"times the receivers, is past the limit of {MAX_MEASUREMENTS:,}"
            )
        return self


class MessageLogSettings(Settings):
    """Each send, arrival and drop of some messages, as the table `messages`."""

    peers: Annotated[tuple[StrictInt | str, ...], Listed] = Field(
        (), description="Only messages from or to these, by number or by name. By default all."
    )
    protocols: Annotated[tuple[str, ...], Listed] = Field(
        (), description="Their labels, or `overlay` for the gossip. By default all of yours."
    )
    start: Duration = Field(0.0, description="Only messages sent from this time on.")
    end: PositiveDuration | None = Field(None, description="Only messages sent before this time.")
    limit: Count = Field(10_000, le=5_000_000, description="Only the first so many messages.")

    @model_validator(mode="after")
    def _ends_after_its_start(self) -> Self:
        if self.end is not None and self.end <= self.start:
            raise SettingError("end", "must be after `start`")
        return self


class ProtocolSettings(Settings):
    """A protocol. Other keys are its own settings, or those of its deployment."""

    model_config = ConfigDict(extra="allow")

    code: CodeOrModule = Field(
        description="`kademlia`, `gossipsub`, a file of [handlers](handlers.md), as `file.py`, or "
        "the SimPy generator that "
        "each peer runs, as `file.py:name`. With handlers, `compiled: false` runs them in "
        "plain Python."
    )
    summary: Code | None = Field(
        None, description="A function that returns more metrics when the run is over."
    )

    @property
    def arguments(self) -> dict[str, Any]:
        """Its own settings and its deployment's. A generator may have one called `compiled`."""
        given = self.model_extra or {}
        return {key: given[key] for key in given if key != "compiled" or not self.has_handlers}

    @property
    def has_handlers(self) -> bool:
        return not self.code.name

    @property
    def is_compiled(self) -> bool:
        return bool((self.model_extra or {}).get("compiled", True))

    @model_validator(mode="after")
    def _compiled_is_a_flag(self) -> Self:
        if self.has_handlers and not isinstance(
            (self.model_extra or {}).get("compiled", True), bool
        ):
            raise SettingError("compiled", "must be true or false")
        return self


Protocols = dict[Annotated[str, AfterValidator(_protocol_label)], ProtocolSettings]
