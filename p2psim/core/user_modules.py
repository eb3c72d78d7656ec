"""Keeping the state of users' code inside one run, or one comparison or forecast of predictors.

Within `isolated`, each of the user's files is run once, so a protocol and its summary see the same
classes. Afterwards the files are forgotten, so the next run starts from their text again.
"""

import hashlib
import importlib
import random
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType

PACKAGE = Path(__file__).parents[1]


class _Scope:
    """The modules that one run has imported."""

    def __init__(self) -> None:
        self._imported_before = set(sys.modules)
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
        new = {name: sys.modules[name] for name in sys.modules.keys() - self._imported_before}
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

    def forget(self) -> None:
        for name, module in self.users_modules().items():
            del sys.modules[name]
            # Bytecode is checked by size and whole seconds, which a quick edit can leave alone.
            with suppress(OSError):
                if bytecode := vars(module).get("__cached__"):
                    Path(bytecode).unlink()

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
        module = sys.modules[name] = ModuleType(name)  # dataclasses and pickle look it up there
        module.__file__ = str(path)
        self._named.add(name)
        if path.stem not in sys.stdlib_module_names:
            sys.modules.setdefault(path.stem, module)  # for the files beside it that import it
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
        return module


_SCOPE: ContextVar[_Scope | None] = ContextVar("scope", default=None)


@contextmanager
def isolated(seed: int | None = None) -> Iterator[None]:
    """Undo afterwards what users' code did to the imports and to the global random streams.

    With a scenario's `seed`, those streams start from it. Modules that were imported before stay
    the caller's.
    """
    scope, search_path = _Scope(), list(sys.path)
    token = _SCOPE.set(scope)
    try:
        with global_streams(seed):
            yield
    finally:
        _SCOPE.reset(token)
        scope.forget()
        sys.path[:] = search_path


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
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        if seed is not None or "numpy.random" in sys.modules:
            import numpy as np

            restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if seed is not None:
            from p2psim.core.streams import stream_key

            key = stream_key(seed, "global streams")
            random.seed(key)
            np.random.seed(divmod(key, 2**32))  # noqa: NPY002
        yield
