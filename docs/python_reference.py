"""Rewrite python.md from the signatures and docstrings of all that p2psim exports."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import p2psim
from p2psim.report.plot import Plot
from p2psim.tomography.inference import Inference

PAGE = Path(__file__).with_name("python.md")
MARK = "<!-- docs/python_reference.py writes everything below this line. -->\n"
SECTIONS = {
    "Running": ["run", "sweep", "Simulation"],
    "Reading and drawing results": ["load", "Results", "plot", "Plot"],
    "Inside a protocol": ["Peer", "Message", "Request", "seconds", "Outcome"],
    "Traces and forecasts": ["read_trace", "Trace", "forecast", "check_predictor"],
    "Tomography": ["read_delays", "infer_tree", "Inference"],
    "Errors": ["InputError"],
}
RETURNED = {"Plot": Plot, "Inference": Inference}
"""Classes that users get, and need not import."""
MADE_BY_USERS = {"Simulation"}
WIDTH = 92


def current_page() -> str:
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "".join(_entries())


def _entries() -> Iterator[str]:
    """A name that has no section yet is listed under "More"."""
    stub = Path(p2psim.__file__).with_suffix(".pyi").read_text("utf-8")
    placed = {name for names in SECTIONS.values() for name in names}
    more = [name for name in re.findall(r" as ([A-Za-z]\w*)", stub) if name not in placed]
    for title, names in (SECTIONS | ({"More": more} if more else {})).items():
        yield f"\n## {title}\n"
        for name in names:
            yield from (f"\n{block}\n" for block in _entry(name) if block)


def _entry(name: str) -> Iterator[str]:
    thing = RETURNED.get(name) or getattr(p2psim, name)
    (node,) = ast.parse(inspect.getsource(thing)).body
    yield f"### `{name}`"
    if isinstance(node, ast.FunctionDef):
        yield from (_signature(f"p2psim.{name}", node), _prose(ast.get_docstring(node)))
        return
    if name in MADE_BY_USERS:
        yield _signature(f"p2psim.{name}", _constructor(node))
    yield _prose(ast.get_docstring(node))
    rows = [
        f"| {_cell(f'`{form}`')} | {_cell(_prose(about))} |"
        for form, about in _members(node)
        if not form.startswith("_")
    ]
    yield "\n".join(["| member | meaning |", "|---|---|", *rows] if rows else [])


def _constructor(node: ast.ClassDef) -> ast.FunctionDef | None:
    return next((item for item in node.body if getattr(item, "name", "") == "__init__"), None)


def _members(node: ast.ClassDef) -> Iterator[tuple[str, str | None]]:
    """How each attribute and method is written, and its docstring."""
    constructor = _constructor(node)
    for item, after in pairwise([*(constructor.body if constructor else []), *node.body, None]):
        about = after.value if isinstance(after, ast.Expr) else None
        about = about.value if isinstance(about, ast.Constant) else None
        if isinstance(item, ast.AnnAssign):
            name = ast.unparse(item.target).removeprefix("self.")
            yield f"{name}: {ast.unparse(item.annotation)}", about
        elif isinstance(item, ast.Assign):
            names = re.findall(r"self\.(\w+)", ast.unparse(item.targets))
            yield from ((name, about) for name in names)
        elif isinstance(item, ast.FunctionDef):
            yield _member(item), ast.get_docstring(item)


def _member(node: ast.FunctionDef) -> str:
    if any("property" in ast.unparse(decorator) for decorator in node.decorator_list):
        return f"{node.name}: {ast.unparse(node.returns)}"
    for argument in ast.walk(node.args):  # a table has no room for their types
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return f"{node.name}({', '.join(_parameters(node))}){_returns(node)}"


def _signature(name: str, node: ast.FunctionDef) -> str:
    parameters = _parameters(node)
    line = f"{name}({', '.join(parameters)}){_returns(node)}"
    if len(line) > WIDTH:
        line = "\n".join([f"{name}(", *(f"    {each}," for each in parameters), ")"])
        line += _returns(node)
    return f"```py\n{line}\n```"


def _parameters(node: ast.FunctionDef) -> list[str]:
    """Each as it is written in the source, but for `self`."""
    parameters = [""]
    for piece in ast.unparse(node.args).split(", "):
        last = parameters[-1]
        if sum(map(last.count, "([")) > sum(map(last.count, ")]")):
            parameters[-1] += f", {piece}"
        else:
            parameters.append(piece)
    spaced = (re.sub(r"^(\w+: [^=]+)=", r"\1 = ", each) for each in parameters)
    return [each for each in spaced if each not in ("", "self")]


def _returns(node: ast.FunctionDef) -> str:
    returned = ast.unparse(node.returns).strip("'")
    return "" if returned == "None" else f" -> {returned}"


def _prose(docstring: str | None) -> str:
    """Markdown, with a docstring's examples in blocks of code."""
    paragraphs = [
        f"```py\n{textwrap.dedent(text)}\n```" if text.startswith((">>>", "    ")) else text
        for text in (docstring or "").replace("::\n", ":\n").split("\n\n")
    ]
    return "\n\n".join(paragraphs)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
