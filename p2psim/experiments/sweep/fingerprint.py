"""The key of a run: its settings, our code, and the content of every file that it depends on.

Which data files users' code reads shows only as it runs. So those are not in the key: a run's
record lists them, and it counts as done only while they are the same.
"""

import ast
import glob
import hashlib
import importlib.util
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from p2psim.core.errors import InputError
from p2psim.core.user_modules import PACKAGE, is_library, isolated
from p2psim.core.version import __version__
from p2psim.experiments.sweep.data_files import content_of, named_files, names_in
from p2psim.formats.textfile import checksum
from p2psim.scenario.inputs import map_files, sources
from p2psim.scenario.model import Scenario
from p2psim.scenario.plan import SweepPlan
from p2psim.store.runs import FileUse
from p2psim.traces.public import locate


class SweepInputs:
    """The files of a sweep, as they were when it began."""

    def __init__(self, plan: SweepPlan) -> None:
        self.import_folders: dict[Path, None] = {}
        """The folders in which users' modules were found."""
        self.installed: list[str] = []
        """The files of users' code that is installed, and of which workers have their own."""
        self._depends = {source: self._dependencies(source) for source in plan.sources}
        self.public_traces = {name: locate(name) for name in sorted(plan.public_traces)}
        named = [path for paths in self._depends.values() for path in paths]
        every = dict.fromkeys([*named, *self.public_traces.values()])
        self.uploads = [path for path in every if str(path) not in self.installed]
        self._stamps = {path: _stamp(path) for path in every}
        self.checksums = {path: checksum(path) for path in every}
        self.named_data = self._named_data(plan)
        """For each name in users' code and its settings, the files that have that name."""
        self.data: dict[str, str | None] = {}
        """What was at each path that a run used, when the sweep first looked."""
        self.code_version = code_version()

    def digest(self, scenario: Scenario) -> str:
        """The same for scenarios that differ only in seed, name, or where their files are."""
        anywhere = map_files(scenario, lambda path, _: Path(self.checksums[path], path.name))
        settings = anywhere.model_dump_json(exclude={"seed", "name", "report", "sweep"})
        content = [[self.checksums[p] for p in self._depends[s]] for s in sources(scenario)]
        if isinstance(trace := scenario.churn.trace, str):
            content.append([self.checksums[self.public_traces[trace]]])
        parts = json.dumps([self.code_version, settings, content])
        return hashlib.sha256(parts.encode()).hexdigest()

    def differing(self, data_files: Mapping[str, FileUse]) -> list[str]:
        """The paths at which a run found something else than this sweep does."""
        for path in data_files.keys() - self.data.keys():
            self.data[path] = content_of(path)
        return [path for path, use in data_files.items() if use.content != self.data[path]]

    def check_unchanged(self) -> None:
        """Or a run of the new file would be kept under the old file's key."""
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp:
                raise changed_meanwhile(path)

    def _named_data(self, plan: SweepPlan) -> list[list[str]]:
        code = [path for path in self.checksums if path.suffix == ".py"]
        names = [name for path in code for name in names_in(_parse(path))]
        names += map(glob.escape, plan.own_settings)
        folders = [Path.cwd(), plan.written.place(()).folder, *(path.parent for path in code)]
        scenario_file = str(Path(plan.written.place(()).label).absolute())
        known = {scenario_file, *map(str, self.checksums)}
        groups = ([p for p in group if p not in known] for group in named_files(names, folders))
        return [group for group in groups if group]

    def _dependencies(self, source: Path | str) -> list[Path]:
        """The file itself, and the user's own modules that it imports, however indirectly."""
        found = [source] if isinstance(source, Path) else self._module_files(source, None)
        if not found and (origin := _origin(str(source))):
            self.installed.append(origin)
            return [Path(origin)]
        for path in found:  # grows as it is read
            for name in _imports(path) if path.suffix == ".py" else ():
                found += [new for new in self._module_files(name, path.parent) if new not in found]
        return found

    def _module_files(self, name: str, beside: Path | None) -> list[Path]:
        """The files of the module's top package, unless it is an installed library."""
        top = name.partition(".")[0]
        files: list[Path] = []
        for root in _roots(top, beside):
            if not is_library(root):
                files += sorted(root.rglob("*.py")) if root.is_dir() else [root]
                self.import_folders[root.parent] = None
        return files


def changed_meanwhile(path: Path | str) -> InputError:
    return InputError(f"{path} changed while the sweep was running. Start it again")


def code_version() -> str:
    """Our version, and a checksum of the code that computes, which a checkout may have edited."""
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*.py")):
        if path.relative_to(PACKAGE).parts[0] not in ("cli", "report", "examples"):
            digest.update(path.read_text("utf-8").encode())
    return f"{__version__}+{digest.hexdigest()[:12]}"


def run_key(digest: str, seed: int) -> str:
    return hashlib.sha256(f"{digest} {seed}".encode()).hexdigest()[:32]


def _roots(top: str, beside: Path | None) -> list[Path]:
    nearby = [beside / f"{top}.py", beside / top / "__init__.py"] if beside else []
    if found := [path for path in nearby if path.is_file()]:
        return [path.parent if path.name == "__init__.py" else path for path in found]
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # it is loaded, but not from a file
        return []
    if spec is None:
        return []
    if spec.submodule_search_locations is not None:
        return [Path(folder).absolute() for folder in spec.submodule_search_locations]
    return [Path(spec.origin).absolute()] if spec.origin and spec.has_location else []


def _origin(module: str) -> str | None:
    with isolated():  # finding a submodule imports its package
        spec = importlib.util.find_spec(module)
    return spec.origin if spec and spec.has_location else None


def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError, ValueError:  # a run that imports it will say so
        return ast.Module([], [])


def _imports(path: Path) -> Iterator[str]:
    for node in ast.walk(_parse(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns
