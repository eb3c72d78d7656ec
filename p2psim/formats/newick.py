"""Reading trees in Newick format, such as `((a:1,b:2)inner:3,'c d');`.

An underscore stays an underscore, since host names hold them, and spaces inside a name without
quotes are kept. Comments in square brackets are skipped, and the last semicolon may be left out.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from p2psim.core.errors import InputError
from p2psim.formats.textfile import open_text

MAX_CHARACTERS = 4_000_000

_TOKEN = re.compile(
    r"""(?P<skip>\s+|\[[^\]]*\])
      | (?P<mark>[(),:;])
      | (?P<quoted>'(?:[^']|'')*+'|"[^"]*")
      | (?P<word>[^(),:;\[\]'"\r\n][^(),:;\[\]\r\n]*)
      | (?P<stray>.)""",
    re.VERBOSE,
)


@dataclass
class Node:
    """A leaf has a name. An inner node's name is its label, which may be empty."""

    name: str = ""
    length: float | None = None
    children: list[Node] = field(default_factory=list)

    def walk(self) -> Iterator[Node]:
        """This node and all below it, parents first, at any depth."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def leaves(self) -> list[str]:
        return [node.name for node in self.walk() if not node.children]


def read_newick(path: Path) -> Node:
    """The one tree in a file."""
    with open_text(path) as file:
        return parse_newick(file.read(MAX_CHARACTERS + 1), str(path))


def parse_newick(text: str, place: str) -> Node:
    """The root of the one tree in `text`, whose leaves have distinct names.

    Errors begin with `place`, such as the name of the file.
    """
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{place} is past the limit of {MAX_CHARACTERS:,} characters for a tree")
    parser, position = _Parser(), 0
    try:
        for token in _TOKEN.finditer(text):
            if token.lastgroup != "skip":
                position = token.start()
                parser.take(str(token.lastgroup), token[0])
        if not parser.ended:
            parser.take("mark", ";")
    except InputError as error:
        line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
        raise InputError(f"{place}, line {line}, column {column}: {error}") from None
    return parser.path[0]


class _Parser:
    """Takes a token at a time. `path` runs from the root to the node that is being read."""

    def __init__(self) -> None:
        self.path = [Node()]
        self.leaves: set[str] = set()
        self.wants_length = False
        self.ended = False

    def take(self, kind: str, token: str) -> None:
        node = self.path[-1]
        if self.ended:
            raise InputError("text follows the tree's ';'. A file holds one tree")
        if kind == "stray":
            raise InputError(f"this {token} has no partner")
        if self.wants_length:
            node.length, self.wants_length = _length(token), False
        elif token == ":" and node.length is None:
            self.wants_length = True
        elif token in (",", ")", ";"):
            self._close(token)
        elif node.name or node.length is not None or (token == "(" and node.children):
            raise InputError(
                f"expected a comma or a closing bracket before {token.strip()!r}. "
                "A name that holds any of ( ) [ ] , : ; goes in single quotes"
            )
        elif token == "(":
            self._open()
        elif kind == "quoted":
            node.name = token[1:-1].replace(token[0] * 2, token[0])
        else:
            node.name = token.strip()

    def _open(self) -> None:
        self.path[-1].children.append(child := Node())
        self.path.append(child)

    def _close(self, mark: str) -> None:
        node = self.path[-1]
        if mark == ";" and len(self.path) > 1:
            raise InputError("the tree ends with a bracket still open. Is the text cut off?")
        if mark != ";" and len(self.path) == 1:
            raise InputError(f"this '{mark}' is outside the tree's brackets")
        if not node.children:
            if not node.name:
                raise InputError("a leaf has no name" if len(self.path) > 1 else "there is no tree")
            if node.name in self.leaves:
                raise InputError(f"the leaf {node.name!r} appears twice")
            self.leaves.add(node.name)
        self.ended = mark == ";"
        if not self.ended:
            self.path.pop()
        if mark == ",":
            self._open()


def _length(token: str) -> float:
    try:
        length = float(token)
    except ValueError:
        length = math.nan
    if not math.isfinite(length):
        raise InputError(
            f"a length must follow ':', not {token.strip()!r}. "
            "A name that holds a colon goes in single quotes"
        )
    return length
