"""Keeping the state of users' code inside one run, or one comparison or forecast of predictors.

Within `isolated`, each of the user's files is run once, so a protocol and its summary see the same
classes. Afterwards the files are forgotten, so the next run starts from their text again.
"""

import hashlib
import importlib
import random
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

PACKAGE = Path(__file__).parents[1]


class _Scope:
    """The modules that one run has imported."""

    def __init__(self) -> None:
        self.imported_before: set[str] = set()
        self._named: set[str] = set()
        self._files: dict[Path, ModuleType] = {}

    def import_module(self, name: str) -> ModuleType:
        self._named.add(name.partition(".")[0])
        return importlib.import_module(name)

    def run_file(self, path: Path) -> ModuleType:
        if path not in self._files:
            self._enter_folder(path.parent)
            self._files[path] = self._already_imported(path) or self._execute(path)
        return self._files[path]

    def users_modules(self) -> dict[str, ModuleType]:
        """Those new in this scope, less libraries, which may not survive a second import."""
        new = {name: sys.modules[name] for name in sys.modules.keys() - self.imported_before}
        origins = {name: _origin(module) for name, module in new.items()}
        compiled = {
            name.partition(".")[0]
            for name, origin in origins.items()
            if origin and origin.suffix in (".so", ".pyd")
        }
        return {
            name: new[name]
            for name, origin in origins.items()
            if origin is not None
            and (package := name.partition(".")[0]) not in compiled
            and (package in self._named - {"p2psim"} or not is_library(origin))
        }

    def forget(self) -> dict[str, ModuleType]:
        """Returns the modules, which are no longer in `sys.modules`."""
        modules = self.users_modules()
        for name, module in modules.items():
            del sys.modules[name]
            # Bytecode is checked by size and whole seconds, which a quick edit can leave alone.
            with suppress(OSError):
                if bytecode := getattr(vars(module).get("__spec__"), "cached", None):
                    Path(bytecode).unlink()
        return modules

    def _enter_folder(self, folder: Path) -> None:
        """Put it first, as for a script, even before another folder's files of the same names."""
        sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
        importlib.invalidate_caches()
        for name, module in self.users_modules().items():
            own = folder / name.partition(".")[0]
            rivals = own.with_suffix(".py"), own / "__init__.py"
            origin = _origin(module)
            is_own = origin is not None and (origin == rivals[0] or origin.is_relative_to(own))
            if not is_own and any(rival.is_file() for rival in rivals):
                del sys.modules[name]

    def _already_imported(self, path: Path) -> ModuleType | None:
        return next((m for m in self.users_modules().values() if _origin(m) == path), None)

    def _execute(self, path: Path) -> ModuleType:
        name = "p2psim_user_" + hashlib.sha256(bytes(path)).hexdigest()[:12]
        spec = ModuleSpec(name, SourceFileLoader(name, str(path)))
        module = sys.modules[name] = module_from_spec(spec)  # dataclasses and pickle look there
        module.__file__ = str(path)
        self._named.add(name)
        if path.stem not in sys.stdlib_module_names:
            sys.modules.setdefault(path.stem, module)  # for the files beside it that import it
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
        return module


_SCOPE: ContextVar[_Scope | None] = ContextVar("scope", default=None)


class Sandbox:
    """The imports and the global random streams of users' code, which exist only while it runs.

    With a scenario's `seed`, those streams start from it. Modules that were imported outside stay
    the caller's.
    """

    def __init__(self, seed: int | None = None) -> None:
        self._scope, self._seed = _Scope(), seed
        self._search_path: list[str] = []
        self._modules: dict[str, ModuleType] = {}
        self._streams: list[Callable[[], None]] = []

    @contextmanager
    def entered(self) -> Iterator[None]:
        """It can be entered again, and is then as it was left."""
        callers_path = list(sys.path)
        hidden = {name: sys.modules[name] for name in self._modules.keys() & sys.modules.keys()}
        self._scope.imported_before = sys.modules.keys() - hidden.keys()
        sys.modules.update(self._modules)
        sys.path[:] = self._search_path or callers_path
        token = _SCOPE.set(self._scope)
        try:
            with global_streams(None if self._streams else self._seed):
                for restore in self._streams:
                    restore()
                yield
                self._streams = _saved_streams()
        finally:
            _SCOPE.reset(token)
            self._modules, self._search_path = self._scope.forget(), list(sys.path)
            sys.modules.update(hidden)
            sys.path[:] = callers_path


@contextmanager
def isolated(seed: int | None = None) -> Iterator[None]:
    """Undo afterwards what users' code did to the imports and to the global random streams."""
    with Sandbox(seed).entered():
        yield


def load_module(source: Path | str) -> ModuleType:
    """The module in a file, or of a dotted name.

    Whoever will call its code opens `isolated` first, and keeps it open, as the code may import
    late. Outside one, the module is new each time, and only fit to be inspected.
    """
    scope = _SCOPE.get()
    if scope is not None:
        return scope.run_file(source) if isinstance(source, Path) else scope.import_module(source)
    with isolated():
        return load_module(source)


def is_library(path: Path) -> bool:
    """Whether a file belongs to Python, to an installed package, or to us."""
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(installed) or any(
        path.is_relative_to(folder) for folder in (PACKAGE, sysconfig.get_path("stdlib"))
    )


def _origin(module: object) -> Path | None:
    """A module's file, or the folder of a package that has none."""
    attributes = getattr(module, "__dict__", {})  # some modules answer to any attribute
    origin = attributes.get("__file__")
    if origin is None and attributes.get("__spec__") is not None:
        with suppress(KeyError, TypeError):  # its parent may be gone
            origin = next(iter(attributes.get("__path__", ())), None)
    return Path(origin) if isinstance(origin, str) else None


@contextmanager
def global_streams(seed: int | None) -> Iterator[None]:
    """Put `random` and `numpy.random` back afterwards. Without a seed, NumPy is not imported."""
    if seed is not None:
        import numpy.random

        from p2psim.core.streams import stream_key
    saved = _saved_streams()
    try:
        if seed is not None:
            key = stream_key(seed, "global streams")
            random.seed(key)
            numpy.random.seed(divmod(key, 2**32))  # noqa: NPY002
        yield
    finally:
        for restore in saved:
            restore()


def _saved_streams() -> list[Callable[[], None]]:
    """What puts each stream back as it is now."""
    saved: list[Callable[[], None]] = [partial(random.setstate, random.getstate())]
    if numpy_random := sys.modules.get("numpy.random"):
        saved.append(partial(numpy_random.set_state, numpy_random.get_state()))
    return saved
