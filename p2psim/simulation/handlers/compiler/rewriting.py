"""Everyday Python that Numba lacks, rewritten into Python that it has. Lines keep their numbers."""

import ast
import copy
from types import CodeType, FunctionType
from typing import Any

from p2psim.simulation.handlers.declarations import Event
from p2psim.simulation.handlers.measurements import is_log
from p2psim.simulation.handlers.reachable import References

_TAKES_ALL_ITEMS = ("sum", "min", "max", "sorted", "list", "set")
_STOPS_EARLY = ("any", "all")
_HAS_NO_EFFECT = ("len", "abs", "min", "max", "int", "float", "range", "enumerate", "zip")


def rewritten(
    function: FunctionType, tree: ast.FunctionDef, references: References
) -> FunctionType:
    """The function whose source is `tree`. It may call those in stand_ins.py, as `_p2psim_name`."""
    tree = copy.deepcopy(tree)
    defaults = _make_all_positional(function, tree.args)
    tree.decorator_list, tree.returns = [], None
    taken = {path[0] for path in references} | set(function.__code__.co_varnames)
    tree = ast.fix_missing_locations(_Rewriter(taken, references).visit(tree))
    _give_comprehensions_own_names(tree)
    module = compile(ast.Module([tree], []), function.__code__.co_filename, "exec")
    code = next(each for each in module.co_consts if isinstance(each, CodeType))
    return FunctionType(code, {}, None, defaults)


def _make_all_positional(function: FunctionType, parameters: ast.arguments) -> tuple[Any, ...]:
    """Numba mixes up the defaults of keyword-only parameters. Returns all the defaults."""
    by_name = function.__kwdefaults__ or {}
    named = sorted(parameters.kwonlyargs, key=lambda each: each.arg in by_name)
    defaults = function.__defaults__ or ()
    defaults += tuple(by_name.get(each.arg) for each in named if defaults or each.arg in by_name)
    parameters.args += named
    parameters.kwonlyargs, parameters.kw_defaults, parameters.defaults = [], [], []
    for parameter in (*parameters.posonlyargs, *parameters.args):
        parameter.annotation = None
    return defaults


def _give_comprehensions_own_names(tree: ast.AST) -> None:
    """Python saves and restores an outer variable of the same name, which Numba takes for a use."""
    found = [n for n in ast.walk(tree) if isinstance(n, ast.ListComp | ast.DictComp)]
    for number, comprehension in enumerate(reversed(found)):  # the inner ones first
        loops = comprehension.generators
        targets = (node for loop in loops for node in ast.walk(loop.target))
        own = {node.id for node in targets if isinstance(node, ast.Name)}
        outside = set(ast.walk(loops[0].iter))
        for node in set(ast.walk(comprehension)) - outside:
            if isinstance(node, ast.Name) and node.id in own:
                node.id += f".inner{number}"
            elif isinstance(node, ast.arg) and node.arg in own:
                node.arg += f".inner{number}"


class _Rewriter(ast.NodeTransformer):
    def __init__(self, taken: set[str], references: References) -> None:
        self._taken, self._references = taken, references

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if all(isinstance(target, ast.Attribute) for target in node.targets):
            node.value = _tuple_if_empty(node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        """In `a[1:] += a[:-1]`, Numba would read items that it has already changed."""
        self.generic_visit(node)
        if isinstance(node.value, ast.Subscript) and ":" in ast.unparse(node.value.slice):
            node.value = ast.Call(ast.Attribute(node.value, "copy", ast.Load()), [], [])
        return node

    def visit_Delete(self, node: ast.Delete) -> ast.AST:
        self.generic_visit(node)
        match node.targets:
            case [ast.Subscript(items, index)] if not isinstance(index, ast.Slice):
                popping = ast.Call(ast.Attribute(items, "pop", ast.Load()), [index], [])
                return ast.copy_location(ast.Expr(popping), node)
        return node

    def visit_SetComp(self, node: ast.SetComp) -> ast.AST:
        self.generic_visit(node)
        items = ast.copy_location(ast.ListComp(node.elt, node.generators), node)
        return ast.copy_location(_stand_in("set_", items), node)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.AST:
        """Numba loses the value of `(name := value)`, unless a branch lies between the two."""
        self.generic_visit(node)
        always = ast.Name("_p2psim_ALWAYS", ast.Load())
        node.value = ast.IfExp(always, node.value, copy.deepcopy(node.value))
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """`word in ("a", "b")` becomes a comparison with each."""
        self.generic_visit(node)
        match node:
            case ast.Compare(
                left,
                [ast.In() | ast.NotIn() as test],
                [ast.Tuple(words) | ast.List(words) | ast.Set(words)],
            ) if words and all(isinstance(getattr(word, "value", 0), str) for word in words):
                each = [ast.Compare(left, [ast.Eq()], [word]) for word in words]
                is_one = ast.BoolOp(ast.Or(), [*each, ast.Constant(False)])
                whole = is_one if isinstance(test, ast.In) else ast.UnaryOp(ast.Not(), is_one)
                return ast.copy_location(whole, node)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        result: ast.expr = node
        match node.func:
            case ast.Name(name) if name not in self._taken:
                result = _builtin(name, node)
            case ast.Attribute(items, "sort") if not node.args and not _keyword(node, "kind"):
                result = _stand_in("refill", items, _by_key("sorted", items, node))
            case ast.Attribute(row, "_replace") if not node.args:
                result = row
                for each in node.keywords:
                    result = _stand_in("replaced", result, ast.Constant(each.arg), each.value)
            case ast.Attribute(peer) if is_log(node, self._references):
                names = ast.Constant(",".join(str(each.arg) for each in node.keywords))
                values = ast.Tuple([each.value for each in node.keywords], ast.Load())
                result = ast.Call(
                    ast.Attribute(peer, "_log", ast.Load()), [*node.args, names, values], []
                )
            case _ if self._is_event(node.func):
                node.args = [_tuple_if_empty(each) for each in node.args]
                for each in node.keywords:
                    each.value = _tuple_if_empty(each.value)
        return ast.copy_location(result, node)

    def _is_event(self, callee: ast.expr) -> bool:
        value = self._references.get(tuple(ast.unparse(callee).split(".")))
        return isinstance(value, type) and issubclass(value, Event)


def _builtin(name: str, call: ast.Call) -> ast.expr:
    match call.args:
        case [ast.GeneratorExp(item, loops) as generator, *_] if name in _TAKES_ALL_ITEMS or (
            name in _STOPS_EARLY and _has_no_effect(generator)
        ):
            call.args[0] = ast.copy_location(ast.ListComp(item, loops), generator)
    if name in ("sorted", "min", "max") and len(call.args) == 1:
        return _by_key(name, call.args[0], call)
    if name in ("min", "max") and _keyword(call, "key"):
        return _by_key(name, ast.List(call.args, ast.Load()), call)
    if name in ("sum", "reversed", *_STOPS_EARLY):
        call.func = ast.Name(f"_p2psim_{name}_", ast.Load())
    return call


def _by_key(name: str, items: ast.expr, call: ast.Call) -> ast.expr:
    """A function cannot be handed over, so the keys are worked out here, beside their items."""
    item: ast.expr = ast.Name("_item", ast.Load())
    match key := _keyword(call, "key"):
        case None:
            key, items = item, _stand_in("in_any_order", items)
        case ast.Lambda(ast.arguments(args=[parameter]), body):
            key, item = body, ast.Name(parameter.arg, ast.Load())
        case _:
            key = ast.Call(key, [item], [])
    loop = ast.comprehension(ast.Name(ast.unparse(item), ast.Store()), items, [], 0)
    result = _stand_in(f"{name}_by", ast.ListComp(ast.Tuple([key, item], ast.Load()), [loop]))
    result.keywords = [each for each in call.keywords if each.arg != "key"]
    if _keyword(call, "default"):
        result.func = ast.Name(f"_p2psim_{name}_by_or", ast.Load())
    return result


def _stand_in(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(f"_p2psim_{name}", ast.Load()), list(arguments), [])


def _keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((each.value for each in call.keywords if each.arg == name), None)


def _has_no_effect(generator: ast.GeneratorExp) -> bool:
    """So that it does no harm to work out the items that Python would not have reached."""
    calls = (node for node in ast.walk(generator) if isinstance(node, ast.Call))
    return all(getattr(call.func, "id", "") in _HAS_NO_EFFECT for call in calls)


def _tuple_if_empty(value: ast.expr) -> ast.expr:
    """An empty list has no type of item, and a field takes the empty tuple for it."""
    is_empty = isinstance(value, ast.List) and not value.elts
    return ast.copy_location(ast.Tuple([], ast.Load()), value) if is_empty else value
