"""Reading a compiled kernel from the cache, with no more work than it needs."""

from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import _nrt_python

LINKERS: dict[str, Callable[[], object]] = {}
"""By the name of a symbol of ours: what must be called before code that uses it is loaded."""


class _Linking(CompileResultCacheImpl):  # type: ignore[misc]
    def rebuild(self, target_context: Any, payload: Any) -> Any:
        _name, _kind, (machine_code, _bitcode) = payload[0]
        for symbol, link in LINKERS.items():
            if f"{symbol}\0".encode() in machine_code:
                link()
        if b"_numba_hashsecret" in machine_code:  # the one symbol that a registry defines
            target_context.refresh()
        return super().rebuild(target_context, payload)


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's own first imports all that it can compile, and SciPy: a third of a short run."""

    _impl_class = _Linking

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        _link_runtime()
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)


@cache
def _link_runtime() -> None:
    """Numba's `rtsys.initialize`, less its compiling of functions that each kernel has a copy of.

    That alone would bring 25 MB of LLVM into memory.
    """
    for name, address in _nrt_python.c_helpers.items():
        llvmlite.binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)
