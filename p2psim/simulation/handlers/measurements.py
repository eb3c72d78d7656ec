"""The metrics and tables that handlers name in their calls, found before anything runs."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from p2psim.core.errors import InputError
from p2psim.simulation.handlers.reachable import Reachable, References
from p2psim.simulation.metrics import Summing, agreed_unit, check_metric_name, check_table

_SUMMING: dict[str, Summing] = {"record": "mean", "count": "total"}


class Measured(NamedTuple):
    summing: Summing
    unit: str


class Measurements:
    def __init__(self, reachable: Reachable) -> None:
        self.metrics: dict[str, Measured] = {}
        self.tables: dict[str, list[str]] = {}
        """Each one's columns."""
        for function, tree in reachable.trees.items():
            for call in _calls(tree):
                try:
                    self._read(call, reachable.references[function])
                except InputError as error:
                    place = f"{function.__code__.co_filename}, line {call.lineno}"
                    raise InputError(f"{place}: {error}") from None

    def _read(self, call: ast.Call, references: References) -> None:
        match call:
            case ast.Call(ast.Attribute(ast.Name(), method), [ast.Constant(str(name)), *_]) if (
                method in _SUMMING
            ):
                self._add_metric(name, Measured(_SUMMING[method], _unit(call)))
            case _ if is_log(call, references):
                self._add_table(call)

    def _add_metric(self, name: str, new: Measured) -> None:
        if name not in self.metrics:
            check_metric_name(name, self.metrics)
        summing, unit = self.metrics.get(name, new)
        if summing != new.summing:
            raise InputError(f"'{name}' is both recorded and counted. Rename one")
        self.metrics[name] = Measured(summing, agreed_unit(name, unit, new.unit))

    def _add_table(self, call: ast.Call) -> None:
        columns = [each.arg for each in call.keywords if each.arg]
        match call.args:
            case [ast.Constant(str(name))] if len(columns) == len(call.keywords):
                check_table(name, columns, self.tables, reserved=("time", "peer"))
                self.tables.setdefault(name, columns)
            case _:
                raise InputError(
                    'a table and its columns must be written out, as in peer.log("lookups", hops=3)'
                )


def is_log(call: ast.Call, references: References) -> bool:
    """Whether it is `peer.log(...)`, and not a module's logarithm."""
    match call.func:
        case ast.Attribute(ast.Name(owner), "log"):
            return (owner, "log") not in references
    return False


def _calls(tree: ast.AST) -> Iterator[ast.Call]:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return iter(sorted(calls, key=lambda call: call.lineno))


def _unit(call: ast.Call) -> str:
    match [*call.args[2:], *(each.value for each in call.keywords if each.arg == "unit")]:
        case []:
            return ""
        case [ast.Constant(str(unit))]:
            return unit
    raise InputError('a unit must be written out in the call, as in unit="s"')
