"""Which generator a SimPy protocol's peers run, and with which arguments. Nothing here runs one."""

from collections.abc import Callable
from typing import Any, NamedTuple

from p2psim.core.usercode import CodeName, signature_of
from p2psim.simulation.deployment import Deployment
from p2psim.simulation.settings import ProtocolSettings


class Call(NamedTuple):
    code: CodeName
    arguments: dict[str, Any]


def deployed(
    settings: ProtocolSettings, load: Callable[[CodeName], Any]
) -> tuple[Deployment, list[Call]]:
    """The deployment, and what the peers run that have no role, and then those of each role.

    A role's own generator gets those of the protocol's settings that it takes.
    """
    deployment, own = deployment_of(settings, load(settings.code))
    calls = [Call(settings.code, own)]
    for role in deployment.roles.values():
        shared = _taken_by(load(role.code), own) if role.code else own
        calls.append(Call(role.code or settings.code, shared | (role.model_extra or {})))
    return deployment, calls


def deployment_of(settings: ProtocolSettings, generator: Any) -> tuple[Deployment, dict[str, Any]]:
    """The deployment, and the settings that are the generator's own."""
    return Deployment.taken_from(settings.arguments, _taken_by(generator, settings.arguments))


def _taken_by(generator: Any, given: dict[str, Any]) -> dict[str, Any]:
    parameters = list(signature_of(generator).parameters.values())
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return given
    return {each.name: given[each.name] for each in parameters[1:] if each.name in given}
