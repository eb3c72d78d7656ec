"""MkDocs hooks. The site mirrors the repository, so a relative link works the same in both."""

import html
import posixpath
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")
MATHS = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
CELL = re.compile(r"<td.*?</td>")
SERVED_AS_THEY_ARE = {".md", ".png", ".svg", ".csv", ".css"}


class Listing(File):
    """A page that shows a source file, which a browser would otherwise download."""

    def __init__(self, path, config):
        super().__init__(path, None, config.site_dir, False, dest_uri=f"{path}.html")
        self.inclusion = InclusionLevel.NOT_IN_NAV
        source = (ROOT / path).read_text("utf-8")
        language = Path(path).suffix.lstrip(".") or "text"
        self.content_string = f"# {path}\n\n````{language}\n{source}````\n"

    def is_documentation_page(self):
        return True


def on_files(files, config):
    """The theme's files, the pages, and all in the repository that a page links to."""
    site = Files(file for file in files if file.src_dir != config.docs_dir)
    pages = [f"docs/{page.name}" for page in Path(config.docs_dir).glob("*.md")]
    waiting = ["README.md", "CHANGELOG.md", *pages, *config.extra_css]
    while waiting:
        path = waiting.pop()
        if path in site.src_uris or not (ROOT / path).is_file():
            continue  # MkDocs itself reports a link that leads nowhere
        if Path(path).suffix in SERVED_AS_THEY_ARE:
            site.append(File(path, str(ROOT), config.site_dir, False))
        else:
            site.append(Listing(path, config))
        if path.endswith(".md"):
            waiting += _targets(path)
    return site


def _targets(page):
    links = LINK.findall((ROOT / page).read_text("utf-8"))
    return [posixpath.normpath(posixpath.join(posixpath.dirname(page), link)) for link in links]


def on_page_content(content, **_):
    """Formulas become MathML, which browsers draw without a script."""
    content = CELL.sub(lambda cell: cell[0].replace("\\|", "|"), content)  # as Git hosts do
    return MATHS.sub(_mathml, content)


def _mathml(found):
    return convert(html.unescape(found[2]), display="block" if found[1] == "div" else "inline")
