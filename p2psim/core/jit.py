"""The one way in which kernels are compiled."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import register_jitable

from p2psim.core.kernel_cache import cache_folder, source_digest
from p2psim.core.kernel_loading import KernelCache

type Function = Callable[..., Any]


def kernel[F: Function](function: F) -> F:
    """Compile on first use, and cache on disk.

    Python cannot interrupt a kernel, so callers keep each call under about a second.
    """
    return _our_kernel(function)


def float_kernel[F: Function](function: F) -> F:
    """A kernel whose float sums may be reordered, so that they vectorise. NaN and inf hold."""
    return _our_kernel(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def no_alloc_kernel[F: Function](function: F) -> F:
    """A kernel that makes no arrays, and so need not count references to those it is given."""
    return _our_kernel(function, _nrt=False)


def inlined[F: Function](function: F) -> F:
    """A step of a kernel, always compiled into its caller and never called from Python."""
    compiler = numba.njit(
        error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )
    return cast(F, compiler(function))


def python_or_inlined[F: Function](function: F) -> F:
    """A plain function that kernels can also take as a step."""
    return cast(F, register_jitable(forceinline=True)(function))


def subroutine[F: Function](function: F) -> F:
    """A step that is too long or too rare to be copied into each of its callers."""
    compiler = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
    return cast(F, compiler(function))


def cached_in[F: Function](folder: Path | None, function: F, **options: Any) -> F:
    """Compile on first use with Numba's `options`, and cache in `folder` if there is one."""
    compiled = numba.njit(**options)(function)
    if folder is not None and not numba.config.DISABLE_JIT:
        # A cache finds its folder as it is made, so others' functions are unaffected.
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled._cache = KernelCache(function)
        finally:
            numba.config.CACHE_DIR = usual
    return cast(F, compiled)


def _our_kernel[F: Function](function: F, **options: Any) -> F:
    folder = _module_folder(function.__module__)
    return cached_in(folder, function, nogil=True, error_model="numpy", **options)


@cache
def _module_folder(module: str) -> Path | None:
    return cache_folder(source_digest(module))
