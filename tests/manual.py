"""The manual's examples, and what they should print.

In a `console` block, the lines under a `$` line are what that command prints, on either stream.
What a `python` block prints is in an `output` block right after it. Spacing does not count, and
`...` stands for any text. A block with a `title` is saved as that file, unless it
quotes from one in `scenarios/`.

    python tests/manual.py docs/sweeps.md          # shows what each example prints
    python tests/manual.py docs/sweeps.md --fill   # writes it under those that show nothing yet
"""

import contextlib
import doctest
import io
import re
import shlex
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from typer.testing import CliRunner

from p2psim.cli.app import app

BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```\n', re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
OUTPUT = re.compile(r"\n```output\n(.*?)^```\n", re.MULTILINE | re.DOTALL)


class Example(NamedTuple):
    kind: str
    source: str
    expected: str
    printed: str
    end: int
    """Where in the page its output goes."""

    def is_as_shown(self):
        """Output must be shown, by more than dots. Only an example that is silent shows none."""
        if not re.search(r"\w", self.expected):
            return not self.printed.strip() and self.kind == "python"
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        pattern = re.sub(r"(?m)^\.\.\.\n", "...", self.expected)  # may also stand for no line
        return doctest.OutputChecker().check_output(pattern, self.printed, flags)


def run_examples(page):
    """Run the page's examples in order, in the working folder, beside those of `p2psim init`."""
    text, namespace = page.read_text("utf-8"), {"__name__": "example"}
    _command("p2psim init .")
    for block in BLOCK.finditer(text):
        kind, title, content = block.groups("")
        if title.startswith("scenarios/"):
            continue
        if title:
            Path(title).write_text(content, "utf-8")
        elif kind == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(content, page, "exec"), namespace)
            shown = OUTPUT.match(text, block.end())
            yield Example(kind, content, shown[1] if shown else "", printed.getvalue(), block.end())
        elif kind == "console":
            for found in COMMAND.finditer(content):
                line, end = found[1].replace("\\\n", ""), block.start(3) + found.end()
                yield Example(kind, line, found[2], _command(line), end)


def _command(line):
    program, *arguments = shlex.split(line, comments=True)
    assert program == "p2psim", f"put `{line}` in an `sh` block, which is not run"
    # In this process, as starting Python and loading the kernels anew would take most of the time.
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return re.sub(r"(?m)^Compiling\b.*\n", "", result.output)


def main(page, fill=False):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        sys.path.insert(0, scratch)
        examples = list(run_examples(page))
    for example in examples:
        verdict = "as shown" if example.is_as_shown() else "NOT AS SHOWN"
        print(f"=== {verdict}: {example.source}\n{example.printed}")
    if fill:
        text = page.read_text("utf-8")
        for kind, _, expected, printed, end in reversed(examples):
            if printed and not expected:
                lines = "".join(f"{line.rstrip()}\n" for line in printed.rstrip().splitlines())
                new = lines if kind == "console" else f"\n```output\n{lines}```\n"
                text = text[:end] + new + text[end:]
        page.write_text(text, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), "--fill" in sys.argv)
