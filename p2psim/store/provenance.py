"""Where results came from: the software and the processor."""

import platform
import sys
from importlib import metadata

from p2psim.core.version import __version__

_LIBRARIES = ("numpy", "numba", "llvmlite", "scipy", "pandas", "networkx", "simpy")


def versions() -> dict[str, str]:
    """Ours, Python's, those of the libraries that compute, and what kernels are compiled for."""
    from llvmlite.binding import get_host_cpu_name

    return {
        "p2psim": __version__,
        "python": platform.python_version(),
        **{name: _version(name) for name in _LIBRARIES},
        "system": f"{platform.system()} {platform.machine()}",
        "processor": get_host_cpu_name(),
    }


def _version(library: str) -> str:
    """From the module if it is loaded, as reading the metadata takes 10 ms each."""
    return getattr(sys.modules.get(library), "__version__", None) or metadata.version(library)
