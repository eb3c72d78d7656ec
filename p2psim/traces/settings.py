"""Where churn comes from, and how a trace file is read."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, cast, get_args

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    PlainSerializer,
    PlainValidator,
    Tag,
    model_validator,
)

from p2psim.core.errors import InputError, suggestion
from p2psim.core.options import Spelling, validated
from p2psim.core.settings import (
    Count,
    Duration,
    InputFile,
    PositiveDuration,
    Settings,
    Share,
    Whole,
)
from p2psim.core.units import DAY_SECONDS, format_duration, parse_duration
from p2psim.formats.zones import TimeZone
from p2psim.traces.limits import MAX_PEERS

if TYPE_CHECKING:
    from p2psim.traces.trace import Trace

Format = Literal["avt", "evt", "fta", "intervals", "events", "sightings", "matrix"]
PublicName = Literal["skype", "microsoft", "planetlab", "web_sites"]
PresetName = Literal["skype", "overnet", "microsoft", "none"]

NO_COLUMN = "none"  # as an option, says that no column has the role

DEFAULT_PEERS = 500
DEFAULT_DURATION = 14.0 * DAY_SECONDS
SKYPE_PEERS = 2081  # as many as the real trace, so that either can stand in for the other


def _listed(values: Any) -> list[str]:
    each = values if isinstance(values, list | tuple | set) else [values]
    return [value.strip() for listed in each for value in str(listed).split(",")]


CellValues = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""One value, a list, or several between commas."""


class ReadOptions(Settings):
    """How to read a trace file. An error asks for the option that a file needs."""

    format: Format | None = Field(
        default=None,
        description="The file's format. By default its ending and its header tell.",
    )
    peer_column: str | None = Field(default=None, description="The column that names the peer.")
    time_column: str | None = Field(
        default=None,
        description="The column of an event's or crawl's time.",
    )
    start_column: str | None = Field(default=None, description="The column of an interval's start.")
    end_column: str | None = Field(default=None, description="The column of an interval's end.")
    state_column: str | None = Field(
        default=None,
        description="The column that says up or down, or that a crawl succeeded; or none.",
    )
    error_column: str | None = Field(
        default=None,
        description="The column that is empty where a crawl succeeded; or none.",
    )
    up_values: CellValues = Field(
        default=(),
        description="Further states that mean up, such as 200,301. `empty` stands for an empty "
        "cell, and `other` for any state without a meaning.",
    )
    down_values: CellValues = Field(default=(), description="Likewise, states that mean down.")
    unknown_values: CellValues = Field(default=(), description="Likewise, states that say neither.")
    crawl_period: PositiveDuration | None = Field(
        default=None,
        description="The time between crawls, for which a sighting counts as up.",
    )
    missed_crawls: Whole = Field(
        default=0,
        le=10**6,
        description="How many crawls in a row may miss a peer that still counts as up.",
    )
    unchecked: Literal["down", "unknown"] | None = Field(
        default=None,
        description="A peer's state while a crawl has no row for it. By default unknown if rows "
        "say whether they succeeded, and otherwise down.",
    )
    open_ends: bool = Field(
        default=False,
        description="An interval with an empty end lasts to the end of the trace.",
    )
    time_unit: Literal["ns", "us", "ms", "s", "min", "h", "d"] | None = Field(
        default=None,
        description="The unit of times that are numbers. By default the header's, or seconds.",
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        default=None,
        description="The order of day, month and year in dates such as 01/02/2024.",
    )
    time_zone: TimeZone | None = Field(
        default=None,
        description="The zone of dates that state none, such as Europe/Paris. By default UTC.",
    )
    decimal: Literal[".", ","] | None = Field(
        default=None,
        description="The decimal mark, for numbers such as 1,234 that could have either.",
    )

    @model_validator(mode="after")
    def _one_meaning(self) -> Self:
        meanings = self.up_values, self.down_values, self.unknown_values
        given = [value for values in meanings for value in set(map(str.casefold, values))]
        for value in (value for value in given if given.count(value) > 1):
            raise InputError(f"the state '{value}' is given two meanings")
        return self


class OnOff(Settings):
    """Peers that are all alike, and have no daily rhythm."""

    up: PositiveDuration = Field(default=1000.0, description="The mean time up.")
    down: PositiveDuration = Field(default=1000.0, description="The mean time down.")
    shape: float = Field(
        default=1.0,
        ge=0.2,
        le=20,
        description="The Weibull shape of both times: 1 is exponential, less has a heavier tail.",
    )


def _preset_name(value: Any) -> Any:
    name = str(value).strip().casefold()
    if name not in get_args(PresetName):
        hint = suggestion(name, get_args(PresetName))
        raise InputError(
            f"'{value}' is neither a preset nor means such as {{up: 1h, down: 2h}}. {hint}"
        )
    return name


Synthetic = Annotated[
    Annotated[PresetName, BeforeValidator(_preset_name), Tag("preset")]
    | Annotated[OnOff, Tag("means")],
    Discriminator(lambda value: "means" if isinstance(value, dict | OnOff) else "preset"),
]


_FROM_PYTHON = "<Trace from Python"


def _trace_source(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(_FROM_PYTHON):
        raise InputError(
            "this run was given a Trace from Python, which is not saved with it. Give it again, "
            "or name its file with churn.trace=FILE"
        )
    if isinstance(value, str | Path) and value != "":
        return value if value in get_args(PublicName) else Path(value)
    from p2psim.traces.trace import Trace  # NumPy, which settings otherwise do without

    if not isinstance(value, Trace):
        raise InputError("must be a file's path, or the name of a fetched trace")
    return value


def _written_source(source: Any) -> str:
    if isinstance(source, str | Path):
        return str(source)
    return f"{_FROM_PYTHON}, SHA-256 {source.checksum}>"


if TYPE_CHECKING:
    _Source = PublicName | InputFile | Trace
else:
    _Source = PublicName | InputFile

TraceSource = Annotated[_Source, PlainValidator(_trace_source), PlainSerializer(_written_source)]


def _jitter(value: Any) -> bool | float:
    """True stands for the sampling period, and False for none."""
    flags = dict.fromkeys(("true", "on", "yes"), True) | dict.fromkeys(
        ("false", "off", "no"), False
    )
    word = str(value).strip().casefold()
    return flags[word] if word in flags else parse_duration(value)


def _written_jitter(jitter: bool | float) -> bool | str:
    return jitter if isinstance(jitter, bool) else format_duration(jitter)


Jitter = Annotated[bool | float, PlainValidator(_jitter), PlainSerializer(_written_jitter)]


class ChurnEvent(Settings):
    """Many peers leave or join at once."""

    at: Duration = Field(description="When, from the start of the run.")
    leave: Share | None = Field(
        default=None,
        description="The share of all peers that leaves and stays away, or a region's name.",
    )
    join: Share | None = Field(
        default=None,
        description="The share of all peers that comes back, or a region's name. With no `leave` "
        "before it, they are newcomers, and are away until then.",
    )
    region: Annotated[str, BeforeValidator(str)] | None = Field(
        default=None, description="The share is of this region's peers."
    )

    @model_validator(mode="before")
    @classmethod
    def _whole_region(cls, given: Any) -> Any:
        """`leave: Europe` is short for `leave: 100%, region: Europe`."""
        for action in ("leave", "join") if isinstance(given, dict) else ():
            name = given.get(action)
            if isinstance(name, str) and name[:1].isalpha() and given.get("region") is None:
                return {**given, action: 1.0, "region": name}
        return given

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        if (self.leave is None) == (self.join is None):
            raise InputError("give either leave or join, as in {at: 1h, leave: 50%}")
        return self


class ChurnSettings(Settings):
    """When peers come and go. With neither `trace` nor `synthetic`: 500 Skype-like peers."""

    trace: TraceSource | None = Field(
        default=None,
        description="A trace file to replay, or the name of one from `p2psim trace fetch`.",
    )
    synthetic: Synthetic | None = Field(
        default=None,
        description="Generated churn: skype, overnet, microsoft, mean times such as "
        "{up: 1000s, down: 1000s}, or none for peers that never leave.",
    )
    start: Duration = Field(default=0.0, description="How far into the trace the run starts.")
    peers: Count | None = Field(
        default=None,
        le=MAX_PEERS,
        description="How many peers, drawn at random from a trace. By default all of a trace, "
        "2,081 for `synthetic: skype`, and otherwise 500.",
    )
    reuse: bool = Field(
        default=False,
        description="Allow more peers or time than the trace has, by copying and repeating it.",
    )
    read: ReadOptions | None = Field(default=None, description="How to read the trace file.")
    jitter: Jitter | None = Field(
        default=None,
        description="Move each of a trace's joins and leaves earlier at random, by up to this "
        "time. `true` takes the trace's sampling period. It is ignored for `synthetic`.",
    )
    events: tuple[ChurnEvent, ...] = Field(
        default=(), description="Times at which many peers leave or join at once."
    )

    @model_validator(mode="before")
    @classmethod
    def _default_source(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("trace") is given.get("synthetic") is None:
            peers = DEFAULT_PEERS if given.get("peers") is None else given["peers"]
            return {**given, "synthetic": "skype", "peers": peers}
        return given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.trace is not None and self.synthetic is not None:
            raise InputError("give either trace or synthetic, not both")
        return self


def default_peers(model: PresetName | OnOff) -> int:
    return SKYPE_PEERS if model == "skype" else DEFAULT_PEERS


def named_model(name: str, spell: Spelling, **weibull: str | float | None) -> PresetName | OnOff:
    """A preset, or 'weibull' with the fields of `OnOff`. `spell` writes options in errors."""
    given = {key: value for key, value in weibull.items() if value is not None}
    if name == "weibull":
        if not {"up", "down"} <= given.keys():
            means = f"{spell('up', '2h')} {spell('down', '6h')}"
            raise InputError(f"weibull needs its means, such as {means}")
        return validated(OnOff, given, spell)
    if name not in get_args(PresetName):
        choices = [*get_args(PresetName), "weibull"]
        raise InputError(f"there is no model '{name}'. {suggestion(name, choices)}")
    for option, value in given.items():
        raise InputError(f"{spell(option, value)} is for the model weibull, not for {name}")
    return cast(PresetName, name)
