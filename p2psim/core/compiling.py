"""Hearing when a kernel is not in the cache, and has to be compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

PROTOCOL = "a protocol's handlers"
_PARTS = {  # by the start of a module's name
    "p2psim.simulation.handlers.compiler": PROTOCOL,
    "p2psim.prediction": "the predictors",
    "p2psim.tomography": "the tomography",
    "p2psim": "the simulator",
}


@contextmanager
def on_compiling(
    begin: Callable[[str], None], end: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Call these around each kernel of ours. `begin` is told which part it belongs to, in words."""

    class Listener(event.Listener):  # type: ignore[misc]
        depth = 0  # a kernel's steps are compiled inside it

        def on_start(self, news: Any) -> None:
            module = news.data["dispatcher"].py_func.__module__ or ""
            part = next((_PARTS[start] for start in _PARTS if module.startswith(start)), None)
            self.depth += 1
            if part and self.depth == 1:
                begin(part)

        def on_end(self, _: Any) -> None:
            self.depth -= 1
            end()

    with event.install_listener("numba:compile", Listener()):
        yield
