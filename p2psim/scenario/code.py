"""Loading the code that a scenario names, to refuse settings that it would not take."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from p2psim.core.errors import InputError, SettingError, suggestion
from p2psim.core.keys import Keys
from p2psim.core.units import nanoseconds
from p2psim.core.user_modules import isolated
from p2psim.core.usercode import CodeName, check_arguments, signature_of
from p2psim.prediction.settings import UserPredictorSettings
from p2psim.scenario.draft import PREDICTORS, Draft
from p2psim.scenario.inputs import find_files
from p2psim.scenario.model import Scenario
from p2psim.simulation.deployment import Deployment
from p2psim.simulation.handlers.definition import Definition
from p2psim.simulation.handlers.links import find_links
from p2psim.simulation.processes.generators import deployed, deployment_of
from p2psim.simulation.settings import ProtocolSettings


def check_code(scenario: Scenario, draft: Draft, loaded: dict[CodeName, Any]) -> Scenario:
    """Load users' code, unless it is in `loaded`. The result has whole paths in deployments too."""
    checker = _Checker(scenario, draft, loaded)
    protocols = {label: checker.protocol(label, each) for label, each in scenario.protocols.items()}
    for label, predictor in scenario.prediction.predictors.items() if scenario.prediction else ():
        if isinstance(predictor, UserPredictorSettings):
            checker.call(predictor.code, (*PREDICTORS, label), predictor.model_extra or {})
    return scenario.model_copy(update={"protocols": protocols})


def with_handlers_defaults(scenario: Scenario) -> Scenario:
    """The same scenario, with the defaults of each file of handlers spelt out."""
    protocols = dict(scenario.protocols)
    for label, protocol in protocols.items():
        if protocol.has_handlers:
            with isolated():
                defaults = Definition(protocol.code.load()).defaults(protocol.arguments)
            protocols[label] = protocol.model_copy(update=defaults)
    return scenario.model_copy(update={"protocols": protocols})


def _refuse_unknown(protocol: ProtocolSettings, own: Iterable[str]) -> None:
    """A misspelt key may have meant one of the protocol's `own` settings, or one of p2psim's."""
    known = [*own, *Deployment.model_fields, *ProtocolSettings.model_fields]
    for key in (key for key in protocol.arguments if key not in known):
        is_misplaced = key in Scenario.model_fields
        hint = "It belongs at the top of the scenario." if is_misplaced else suggestion(key, known)
        raise SettingError(key, f"unknown key. {hint}")


def _check_workloads(definition: Definition, deployment: Deployment, settings: list[Any]) -> None:
    usual, *of_roles = map(definition.workloads, settings)
    for name, jobs in zip(deployment.roles, of_roles, strict=True):
        if jobs != usual:
            raise SettingError(
                f"roles.{name}", "cannot change the number of jobs, which is for all peers together"
            )


def _parameters(generator: Any, protocol: ProtocolSettings) -> Iterable[str]:
    parameters = signature_of(generator).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return protocol.arguments if takes_any else list(parameters)[1:]


class _Checker:
    def __init__(self, scenario: Scenario, draft: Draft, loaded: dict[CodeName, Any]) -> None:
        self._scenario, self._draft, self._loaded = scenario, draft, loaded

    def protocol(self, label: str, protocol: ProtocolSettings) -> ProtocolSettings:
        keys = ("protocols", label)
        with self._blaming(keys):
            if protocol.has_handlers:
                definition = self._definition(protocol.code)
                _refuse_unknown(protocol, definition.settings.fields)
                deployment, settings = definition.deployed(protocol.arguments)
                definition.layout(*settings)
                _check_workloads(definition, deployment, settings)
                find_links(definition, deployment)
                in_file = definition.names
            else:
                generator = self._generator(protocol.code)
                _refuse_unknown(protocol, _parameters(generator, protocol))
                deployment, in_file = deployment_of(protocol, generator)[0], {}
            deployment.observers(has_default="observe" in in_file)
            if duration := self._scenario.duration:
                deployment.check_times(nanoseconds(self._scenario.warmup), nanoseconds(duration))
        deployment = find_files(deployment, self._draft, keys)
        named = deployment.model_fields_set & {"roles", "observe"}
        protocol = protocol.model_copy(update={key: getattr(deployment, key) for key in named})
        if not protocol.has_handlers:
            self._generators(protocol, deployment, keys)
        functions = [("observe", each.code) for each in deployment.observe]
        for key, code in (*functions, ("summary", protocol.summary)):
            with self._blaming(keys, key):
                if code:
                    self._function(code)
        return protocol

    def call(self, code: CodeName, keys: Keys, settings: dict[str, Any], *first: Any) -> None:
        with self._blaming(keys):
            target = self._function(code)
        accepted = signature_of(target).parameters
        with self._blaming(keys, next((key for key in settings if key not in accepted), "code")):
            check_arguments(code, target, settings, *first)

    def _generators(self, protocol: ProtocolSettings, deployment: Deployment, keys: Keys) -> None:
        places = [keys, *((*keys, "roles", name) for name in deployment.roles)]
        for place, role in zip(places[1:], deployment.roles.values(), strict=True):
            with self._blaming(place):
                self._generator(role.code or protocol.code)
        for place, (code, arguments) in zip(
            places, deployed(protocol, self._function)[1], strict=True
        ):
            self.call(code, place, arguments, "peer")

    def _definition(self, code: CodeName) -> Definition:
        if code not in self._loaded:
            with isolated():  # while its modules are still there for its annotations
                self._loaded[code] = Definition(code.load())
        definition: Definition = self._loaded[code]
        return definition

    def _function(self, code: CodeName) -> Any:
        if code not in self._loaded:
            self._loaded[code] = code.load()
        if not callable(self._loaded[code]):
            raise InputError(f"{code} is neither a function nor a class")
        return self._loaded[code]

    def _generator(self, code: CodeName) -> Any:
        if not inspect.isgeneratorfunction(self._function(code)):
            raise InputError(
                f"{code} must be a generator function. It has to yield events, as in "
                "`yield peer.sleep(60)`. A file of handlers is named without a function"
            )
        return self._function(code)

    @contextmanager
    def _blaming(self, keys: Keys, key: str = "code") -> Iterator[None]:
        """Put an error at the setting that it names, or else at `key`."""
        try:
            yield
        except SettingError as error:
            way = (int(part) if part.isdecimal() else part for part in error.key.split(".") if part)
            raise InputError(f"{self._draft.locate((*keys, *way))}: {error.message}") from None
        except InputError as error:
            raise InputError(f"{self._draft.locate((*keys, key))}: {error}") from None
