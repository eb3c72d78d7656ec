"""What `init` hands out: the example scenarios, and copies of the built-in protocols."""

import re
from collections.abc import Iterator
from pathlib import Path

from p2psim.core.errors import InputError

_PACKAGE = Path(__file__).parents[1]


def copy_examples(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Yields each example's new path, and whether it was copied. A file that exists is kept."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    for relative, content in (*_scenarios(), *_protocols()):
        yield folder / relative, _write_if_new(folder / relative, content)


def _scenarios() -> Iterator[tuple[Path, bytes]]:
    """In a wheel they are inside the package, and in a checkout beside it."""
    in_wheel = _PACKAGE / "examples"
    examples = in_wheel if in_wheel.is_dir() else _PACKAGE.parent / "scenarios"
    for example in sorted(examples.rglob("*")):
        relative = example.relative_to(examples)
        if example.is_file() and not {"__pycache__", "results"} & set(relative.parts):
            yield relative, example.read_bytes()


def _protocols() -> Iterator[tuple[Path, bytes]]:
    """Each built-in package becomes a folder of plain files, such as kademlia/kademlia.py."""
    for source in sorted(_PACKAGE.glob("protocols/*/*.py")):
        name = source.parent.name
        file = f"{name}.py" if source.name == "__init__.py" else source.name
        yield Path(name, file), _importing_neighbours(source.read_text("utf-8"), name).encode()


def _importing_neighbours(code: str, name: str) -> str:
    """So that a copy imports the copies beside it, and not the built-in files."""
    code = re.sub(rf"^from p2psim\.protocols\.{name} import ", "import ", code, flags=re.M)
    return re.sub(rf"^from p2psim\.protocols\.{name}\.", "from ", code, flags=re.M)


def _write_if_new(target: Path, content: bytes) -> bool:
    if target.parent.exists() and not target.parent.is_dir():
        raise InputError(f"{target.parent} is not a folder, so {target.name} cannot go into it")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with target.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True
