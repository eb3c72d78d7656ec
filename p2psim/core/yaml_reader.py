"""YAML 1.2 as plain data, with the line of each value and limits on what a text can cost.

ruamel parses the text into nodes. Its own constructors would expand aliases without limit, and
turn keys and dates into other things than text, so the nodes are walked here.
"""

from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from p2psim.core.errors import InputError
from p2psim.core.keys import Keys, dotted

MAX_DEPTH = 20
MAX_VALUES = 100_000
"""With every alias expanded."""

TAG = "tag:yaml.org,2002:"
_HINTS = {
    "'`'": "Remove the ``` lines around it",
    "'\\t'": "YAML is indented with spaces, not tabs",
    "mapping values are not allowed": "Check the indentation, and the space after each colon",
    "could not find expected ':'": "Write `key: value`, with a space after the colon",
    "found another document": "A scenario is one document: remove the later `---`",
    "unknown escape": "Put text with backslashes in single quotes",
    "undefined alias": "Put text that starts with * in quotes",
}


class YamlReader:
    """Reads one text as plain data. Messages start with `source`, and the line if `numbered`."""

    def __init__(self, source: str, *, numbered: bool = False) -> None:
        self.places: dict[Keys, str] = {(): source}
        """Where each value was written, such as `skype.yaml, line 4`."""
        self._yaml = YAML(typ="safe", pure=True)
        self._source, self._numbered = source, numbered
        self._values = 0

    def read(self, content: bytes | str, keys: Keys = ()) -> Any:
        """The document, which stands at `keys` of something larger. An empty one is None."""
        try:
            node = self._yaml.compose(content)
        except RecursionError:
            raise InputError(
                f"{self._source}: nested past the limit of {MAX_DEPTH} levels"
            ) from None
        except MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except (YAMLError, AssertionError) as error:  # it asserts that it knows the %YAML version
            cause = str(error).splitlines()[0]
            raise InputError(f"{self._source} is not YAML in UTF-8: {cause}") from None
        return None if node is None else self._value(node, keys)

    def read_value(self, text: str, keys: Keys = ()) -> Any:
        """The value of `KEY=VALUE`. Outside brackets and quotes, `#` and `:` are ordinary text."""
        if text.startswith(("[", "{", '"', "'")):
            return self.read(text, keys)
        tag = self._yaml.resolver.resolve(ScalarNode, text, (True, False))
        return self.scalar(ScalarNode(tag, text), keys)

    def key(self, parent: Keys, written: str) -> str:
        """The key that this spelling stands for."""
        return written

    def scalar(self, node: Node, keys: Keys) -> Any:
        kind = str(node.tag).removeprefix(TAG)
        if kind in ("str", "timestamp", "merge", "value"):
            return node.value
        if kind not in ("null", "bool", "int", "float"):
            raise self._error(node, keys, f"the tag {node.tag} has no meaning here")
        try:
            return self._yaml.constructor.construct_object(node)
        except ValueError, LookupError:
            raise self._error(node, keys, f"cannot be read as {kind}") from None

    def _value(self, node: Node, keys: Keys) -> Any:
        self._count(node, keys, len(keys))
        if isinstance(node, ScalarNode):
            return self.scalar(node, keys)
        if isinstance(node, SequenceNode):
            entries = {index: (item, item) for index, item in enumerate(node.value)}
            return list(self._children(entries, keys).values())
        return self._children(self._entries(node, keys, len(keys)), keys)

    def _children(self, entries: dict[Any, tuple[Node, Node]], keys: Keys) -> dict[Any, Any]:
        children = {}
        for key, (written, node) in entries.items():
            self.places[*keys, key] = self._place(written.start_mark)
            children[key] = self._value(node, (*keys, key))
        return children

    def _entries(self, node: Node, keys: Keys, depth: int) -> dict[str, tuple[Node, Node]]:
        """A mapping's key and value nodes by key, with those merged in by `<<`."""
        if not isinstance(node, MappingNode):
            raise self._error(node, keys, "only mappings can be merged with <<")
        merged: dict[str, tuple[Node, Node]] = {}
        own: dict[str, tuple[Node, Node]] = {}
        for written, value in node.value:
            self._count(written, keys, depth)
            if not isinstance(written, ScalarNode):
                raise self._error(written, keys, "a key must be a plain word")
            if written.tag == f"{TAG}merge":
                for other in value.value if isinstance(value, SequenceNode) else [value]:
                    self._count(other, keys, depth)
                    merged = self._entries(other, keys, depth + 1) | merged
            elif (key := self.key(keys, written.value)) in own:
                first = own[key][0].start_mark.line + 1
                raise self._error(written, (*keys, key), f"duplicate key, first on line {first}")
            else:
                own[key] = written, value
        return merged | own

    def _count(self, node: Node, keys: Keys, depth: int) -> None:
        self._values += 1
        if depth > MAX_DEPTH:
            raise self._error(node, keys[:3], f"nested past the limit of {MAX_DEPTH} levels")
        if self._values > MAX_VALUES:
            limit = f"past the limit of {MAX_VALUES:,} keys and values, with aliases expanded"
            raise self._error(node, keys[:1], limit)

    def _place(self, mark: Any) -> str:
        return f"{self._source}, line {mark.line + 1}" if mark and self._numbered else self._source

    def _error(self, node: Node, keys: Keys, message: str) -> InputError:
        parts = (self._place(node.start_mark), dotted(keys), message)
        return InputError(": ".join(filter(None, parts)))

    def _syntax_error(self, error: MarkedYAMLError) -> InputError:
        message = f"{self._place(error.problem_mark)}: not valid YAML: {error.problem}"
        if self._numbered and error.context_mark is not None:
            message += f" ({error.context} from line {error.context_mark.line + 1})"
        hints = [hint for sign, hint in _HINTS.items() if sign in str(error.problem)]
        return InputError(". ".join([message, *hints]))
