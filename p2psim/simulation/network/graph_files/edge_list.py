"""Edge lists: SNAP's, KONECT's, Rocketfuel's, NetworkX's, and tables with a header."""

import ast
import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from p2psim.formats.textfile import shown
from p2psim.simulation.network.graph_files.listing import Attributes, GraphListing, Link, is_missing

_SAMPLED_LINES = 50
_MAX_UNNAMED_COLUMNS = 4  # KONECT's: two nodes, a weight and a time
_END = r"(?:node|router|vertex|peer|host|endpoint|end|site|city|numeric|id|name)"
_SOURCE_COLUMN = re.compile(rf"{_END}*(?:source|src|from|origin){_END}*|{_END}+[1a]|u")
_TARGET_COLUMN = re.compile(rf"{_END}*(?:target|dst|dest|destination|to){_END}*|{_END}+[2b]|v")
_QUANTITY = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*[^\W\d]*")
# Commas that separate nothing: in Rocketfuel's Sydney,+Australia4067, and in `a b 1,5`.
_INNER_COMMA = re.compile(r",\+(?=[^\W\d])|^[^\s,]+\s+[^\s,]+\s+\d+,\d+$")
# No comment starts inside quotes or a dictionary, or at a spreadsheet's #N/A or #DIV/0!.
_COMMENT = re.compile(r"""(?P<kept>"[^"]*"|\{.*\}|(?<=[,;|\t])#(?:N/A|[A-Z/0]+[!?]))|#.*""")


class _Row(NamedTuple):
    line: int
    cells: list[str]
    attributes: Attributes  # from the dictionary with which NetworkX ends a line


def parse_edge_list(text: str, third_column: str = "weight") -> GraphListing:
    """Without a header, the columns after the two nodes are `third_column` and column4."""
    lines = text.split("\n")
    delimiter = _delimiter(lines)
    rows = list(_rows(lines, delimiter))
    if not rows:
        raise ValueError("it lists no links")
    header, rows = _split_header(rows)
    header = header or _commented_header(lines, rows[0], delimiter)
    if header:
        links = list(_links_under(header, rows))
    else:
        links = list(_links_without_header(rows, [third_column, "column4"]))
    return GraphListing({node: {} for link in links for node in link[:2]}, links, False, {})


def _delimiter(lines: list[str]) -> str | None:
    """The mark that most of the first lines have. None stands for spaces."""
    sample = []
    for line in lines:
        if content := _content(line).partition("{")[0].strip():
            sample.append(_INNER_COMMA.sub("", re.sub(r'"[^"]*"', "_", content)))
            if len(sample) == _SAMPLED_LINES:
                break
    for mark in ";|\t,":
        if 2 * sum(mark in line for line in sample) > len(sample):
            return mark
    return None


def _content(line: str) -> str:
    """The line without its comment."""
    if "#" in line:
        line = _COMMENT.sub(lambda found: found["kept"] or "", line)
    return "" if line.startswith("%") else line


def _cells(line: str, delimiter: str | None) -> list[str]:
    if '"' in line:
        cells = next(csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True))
    else:
        cells = line.split(delimiter)
    if delimiter:
        cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    if len(cells) == 1 and '"' not in line:  # typed with another mark than the rest
        return cells[0].replace(",", " ").split()
    return cells


def _rows(lines: list[str], delimiter: str | None) -> Iterator[_Row]:
    for number, line in enumerate(lines, 1):
        content, attributes = _content(line), {}
        if "{" in content and content.rstrip().endswith("}"):
            content, brace, rest = content.partition("{")
            attributes = _dictionary(brace + rest, number)
        if cells := _cells(content, delimiter):
            yield _Row(number, cells, attributes)


def _dictionary(text: str, line: int) -> Attributes:
    if text == "{}":
        return {}
    plain = re.sub(r"\bnp\.\w+(?=\()", "", text)  # NumPy prints np.float64(1.5)
    try:
        written = ast.literal_eval(re.sub(r"\bnan\b", "None", plain))
        return {str(key): value for key, value in written.items()}
    except SyntaxError, ValueError, TypeError, AttributeError:
        raise ValueError(f"line {line}: {shown(text)} is not a dictionary of attributes") from None


def _end_columns(cells: list[str]) -> tuple[int, int] | None:
    """Where the two nodes are, if these are the names of columns."""
    names = [re.sub(r"[\W_]", "", cell).casefold() for cell in cells]
    sources = [at for at, name in enumerate(names) if _SOURCE_COLUMN.fullmatch(name)]
    targets = [at for at, name in enumerate(names) if _TARGET_COLUMN.fullmatch(name)]
    return (sources[0], targets[0]) if sources and targets else None


def _split_header(rows: list[_Row]) -> tuple[list[str], list[_Row]]:
    """The header, if there is one, and the rows under it. Rows above it are titles."""
    for at, row in enumerate(rows[: min(_SAMPLED_LINES, len(rows) - 1)]):
        has_numbers = any(map(_QUANTITY.fullmatch, row.cells))
        if has_numbers or row.attributes:
            break
        below = rows[at + 1].cells
        ends = _end_columns(row.cells)
        above_numbers = len(row.cells) == len(below) > 1 and (
            any(map(_QUANTITY.fullmatch, below[2:])) or "".join(below).isdecimal()
        )
        if ends or above_numbers:
            # Nodes may well be called node1 and node2, but then they are in other links too.
            names = {row.cells[column] for column in ends or (0, 1)}
            if all(names.isdisjoint(other.cells) for other in rows if other.cells != row.cells):
                return row.cells, rows[at + 1 :]
    return [], rows


def _commented_header(lines: list[str], first: _Row, delimiter: str | None) -> list[str]:
    """The names in a comment such as SNAP's `# FromNodeId ToNodeId`."""
    for line in reversed(lines[: first.line - 1]):
        cells = _cells(line.lstrip("#% \t"), delimiter)
        if len(cells) == len(first.cells) and _end_columns(cells):
            return cells
    return []


def _links_under(header: list[str], rows: list[_Row]) -> Iterator[Link]:
    ends = _end_columns(header)
    if ends is None and not header[0]:
        raise ValueError("its header must name the columns source and target. Is it a matrix?")
    source, target = ends or (0, 1)
    others = [(at, name) for at, name in enumerate(header) if name and at not in (source, target)]
    if repeated := [name for name, uses in Counter(header).items() if name and uses > 1]:
        raise ValueError(f"two columns are named {shown(repeated[0])}")
    for line, cells, attributes in rows:
        if not (
            max(source, target) < len(cells) <= len(header) and cells[source] and cells[target]
        ):
            raise ValueError(
                f"line {line} must hold two node names, in the header's {len(header)} columns, "
                f"not {shown(' | '.join(cells))}"
            )
        if cells != header:  # repeated where files were joined
            attributes.update((name, cells[at]) for at, name in others if at < len(cells))
            yield cells[source], cells[target], attributes


def _links_without_header(rows: list[_Row], columns: list[str]) -> Iterator[Link]:
    """Rows must be alike, or an adjacency list or a name with a space could pass for links."""
    width = None
    for line, cells, attributes in rows:
        if len(cells) == 4 and cells[3].isalpha():  # a weight and its unit
            cells[2:] = [" ".join(cells[2:])]
        width = width or min(max(len(cells), 2), _MAX_UNNAMED_COLUMNS)
        if (
            len(cells) != width
            or not (cells[0] and cells[1])
            or not all(map(_is_weight, cells[2:]))
        ):
            numbers = ("", " and a number", " and two numbers")[width - 2]
            raise ValueError(
                f"line {line} must hold two node names{numbers}, not {shown(' | '.join(cells))}. "
                "For other columns, add a header such as source,target,delay"
            )
        if width > 2:
            attributes.update(zip(columns, cells[2:], strict=False))
        yield cells[0], cells[1], attributes


def _is_weight(cell: str) -> bool:
    return bool(_QUANTITY.fullmatch(cell)) or is_missing(cell)
