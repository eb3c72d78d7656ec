"""The manual's examples print what it shows, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from benchmarks.tables import markdown, replace_table
from tests.manual import BLOCK, Example, run_examples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def has_examples(page):
    return any(kind in ("python", "console") for kind, *_ in BLOCK.findall(page.read_text("utf-8")))


@pytest.mark.parametrize("page", [*filter(has_examples, PAGES)], ids=lambda page: page.name)
def test_examples_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for example in run_examples(page):
        assert example.is_as_shown(), f"{example.source}\nprinted:\n{example.printed}"


@pytest.mark.parametrize(
    ("shown", "accepted"),
    [
        ("a  1...\n...\n", True),
        ("a 2...\n", False),
        ("a 1.5\n", False),
        ("...", False),
        ("", False),
    ],
)
def test_only_output_that_is_shown_and_true_is_accepted(shown, accepted):
    assert Example("console", "", shown, "a 1.5\nb 2\n", 0).is_as_shown() is accepted


def test_what_is_quoted_from_an_example_is_in_it():
    blocks = [block for page in PAGES for block in BLOCK.findall(page.read_text("utf-8"))]
    quotes = [(title, text) for _, title, text in blocks if title.startswith("scenarios/")]
    assert quotes
    for title, text in quotes:
        assert _unindented(text) in _unindented((ROOT / title).read_text("utf-8")), text


def test_a_table_of_results_replaces_only_its_own_place(tmp_path):
    def page(first):
        return f"<!-- table: a -->\n{first}{end}\n<!-- table: b -->\nkept\n{end}\n"

    end, path = "<!-- end of table -->", tmp_path / "README.md"
    path.write_text(page("old\n"))
    replace_table("a", markdown(["x"], [[r"1|\2"]]), tmp_path)
    assert path.read_text() == page("\n| x |\n|---|\n| 1\\|\\2 |\n\n")
    with pytest.raises(SystemExit, match="one place for the table 'c', and has 0"):
        replace_table("c", "", tmp_path)


def _unindented(text):
    return re.sub(r"(?m)^ +", "", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
