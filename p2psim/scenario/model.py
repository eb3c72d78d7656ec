"""The scenario: every part's settings, composed."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from p2psim.core.errors import SettingError, suggestion
from p2psim.core.settings import Duration, Listed, PositiveDuration, Settings, Whole
from p2psim.scenario.sweep_settings import SweepSettings
from p2psim.simulation.network.settings import NetworkSettings
from p2psim.simulation.settings import (
    MessageLogSettings,
    OverlaySettings,
    PredictionSettings,
    ProbingSettings,
    Protocols,
)
from p2psim.simulation.timetable import check_timetable, check_warmup
from p2psim.tomography.settings import TomographySettings
from p2psim.traces.settings import ChurnSettings


class Scenario(Settings):
    """One experiment."""

    name: Annotated[str, BeforeValidator(str)] = Field(
        "run", description="Names the results folder. By default the file's name."
    )
    seed: Whole = Field(1, description="All randomness comes from this number.")
    duration: PositiveDuration | None = Field(
        None, description="Simulated time. By default to the trace's end, or 14d if synthetic."
    )
    warmup: Duration = Field(
        0.0,
        description="What protocols and the gossip record, log or send before this is left out.",
    )
    report: bool = Field(True, description="Whether to draw the figures and `report.html`.")
    churn: ChurnSettings = Field(default_factory=ChurnSettings, description="Who is online when.")
    network: NetworkSettings = Field(default_factory=NetworkSettings, description="The routers.")
    overlay: OverlaySettings = Field(default_factory=OverlaySettings, description="The gossip.")
    prediction: PredictionSettings | None = Field(None, description="Off unless given.")
    probing: ProbingSettings | None = Field(None, description="Off unless given.")
    tomography: TomographySettings = Field(
        default_factory=TomographySettings, description="How the probes are turned into a tree."
    )
    protocols: Protocols = Field(default_factory=dict, description="Your protocols, by label.")
    split_by: Annotated[tuple[Literal["region", "class"], ...], Listed] = Field(
        (),
        description="Also give what protocols record and count for each `region`, for each "
        "`class` of bandwidth, or both.",
    )
    message_log: MessageLogSettings | None = Field(None, description="Off unless given.")
    sweep: SweepSettings | None = Field(None, description="Used by `p2psim sweep` alone.")

    @model_validator(mode="after")
    def _has_a_tree_to_probe(self) -> Self:
        if self.probing and self.network.latency is not None:
            raise SettingError("probing", "needs routers. With `network.latency` there is no tree")
        return self

    @model_validator(mode="after")
    def _fits_the_duration(self) -> Self:
        if self.duration is not None:
            check_timetable(self.duration, self.network, self.prediction, self.probing)
            check_warmup(self.duration, self.warmup)
        return self

    @model_validator(mode="after")
    def _logs_known_protocols(self) -> Self:
        labels = [*self.protocols, "overlay"]
        for label in self.message_log.protocols if self.message_log else ():
            if label not in labels:
                raise SettingError(
                    "message_log.protocols", f"there is no '{label}'. {suggestion(label, labels)}"
                )
        if self.message_log and not (self.protocols or self.message_log.protocols):
            raise SettingError(
                "message_log",
                "there is no protocol to log. For the gossip, add `protocols: overlay`",
            )
        return self
