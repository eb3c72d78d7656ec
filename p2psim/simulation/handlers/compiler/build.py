"""From a protocol's handlers to one compiled function, which the engine calls for each event."""

import warnings
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
from numba import types
from numba.core.errors import NumbaWarning
from numba.extending import intrinsic

from p2psim.core.jit import cached_in
from p2psim.core.kernel_cache import cache_folder, source_digest
from p2psim.simulation.engine.addresses import compiled_address
from p2psim.simulation.handlers.compiler import objects, sequences, stand_ins  # noqa: F401
from p2psim.simulation.handlers.compiler.digest import handlers_digest
from p2psim.simulation.handlers.compiler.linked import INLINE, connect_environments
from p2psim.simulation.handlers.compiler.mistakes import compile_error, refuse_unsupported
from p2psim.simulation.handlers.compiler.numba_types import PeerType, StructType
from p2psim.simulation.handlers.compiler.pipeline import HandlerPipeline
from p2psim.simulation.handlers.compiler.rewriting import rewritten
from p2psim.simulation.handlers.declarations import Event, annotations_of
from p2psim.simulation.handlers.definition import Definition
from p2psim.simulation.handlers.reachable import BUILT_IN_PACKAGE, References

_ARGUMENTS = (types.int64,) * 5
_HIDDEN = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_STAND_INS = {f"_p2psim_{name}": value for name, value in vars(stand_ins).items()}

_LOADED: dict[str, tuple[Any, int]] = {}
"""By digest: the function and its address. Numba never unloads code, so each is loaded once."""


def compile_handlers(definition: Definition, title: str) -> int:
    """The address of a function of the protocol, the row, the peer, the kind and the envelope."""
    digest = handlers_digest(definition)
    if digest not in _LOADED:
        switch = _switch(definition, digest, title)
        copy = _copy(_dispatch, digest, {"_call_handler": switch})
        folder = cache_folder(source_digest(__name__) + digest)
        dispatch: Any = cached_in(folder, copy, **_HIDDEN)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NumbaWarning)  # such as a constant too large to cache
            _LOADED[digest] = dispatch, compiled_address(dispatch, _ARGUMENTS)
        connect_environments(dispatch.overloads[_ARGUMENTS])
    return _LOADED[digest][1]


_call_handler: Any = None  # each protocol's copy of `_dispatch` has its own


def _dispatch(protocol: int, row: int, peer: int, kind: int, envelope: int) -> None:
    _call_handler(protocol, row, peer, kind, envelope)


def _switch(definition: Definition, digest: str, title: str) -> Any:
    """Calls the handler for a kind of event. The handlers are compiled only if this is."""
    peer_type = PeerType("Peer", definition, digest)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        protocol, row, number, kind, envelope = arguments
        done = builder.append_basic_block()
        switch = builder.switch(kind, done)
        for case, compiled in handlers.items():
            builder.position_at_end(builder.append_basic_block())
            switch.add_case(case, builder.block)
            given = [peer_type.pack(context, builder, protocol, row, number)]
            given += [
                s.pack(context, builder, protocol, envelope) for s in compiled.signature.args[1:]
            ]
            context.add_linking_libs([compiled.library])
            result = context.call_internal(builder, compiled.fndesc, compiled.signature, given)
            context.nrt.decref(builder, compiled.signature.return_type, result)
            builder.branch(done)
        builder.position_at_end(done)
        return context.get_dummy_value()

    handlers: dict[int, Any] = {}

    @intrinsic
    def call_handler(_typing: Any, protocol: Any, row: Any, peer: Any, kind: Any, at: Any) -> Any:
        handlers.update(_compile_each(definition, peer_type, digest, title))
        return types.none(*_ARGUMENTS), emit

    return call_handler


def _compile_each(
    definition: Definition, peer_type: PeerType, digest: str, title: str
) -> dict[int, Any]:
    kernels: dict[Any, Any] = {}
    for function, references in definition.reachable.references.items():
        tree = definition.reachable.trees.get(function)
        source = rewritten(function, tree, references) if tree else function
        copy = _copy(source, digest, _STAND_INS | _compilable(references, kernels, digest))
        refuse_unsupported(copy, references, title)
        kernels[function] = numba.njit(
            copy,
            pipeline_class=HandlerPipeline,
            boundscheck=True,
            forceinline=function.__module__.rpartition(".")[0] == BUILT_IN_PACKAGE,
            **_HIDDEN,
        )
    compiled = {}
    for kind, (handler, _, struct) in enumerate(definition.kinds):
        if handler is not None:
            arguments = (peer_type, *([StructType(struct)] if struct else []))
            try:
                kernels[handler].compile(arguments)
            except MemoryError:
                raise
            except Exception as error:
                raise compile_error(title, error, handler, definition.reachable) from error
            compiled[kind] = kernels[handler].overloads[arguments]
    return compiled


def _compilable(references: References, kernels: dict[Any, Any], digest: str) -> dict[str, Any]:
    """A function's outside names, with kernels for helpers and named tuples for events."""
    outside = ModuleType("outside")
    for (*modules, name), value in references.items():
        holder = outside
        for module in modules:
            holder = vars(holder).setdefault(module, ModuleType(module))
        if isinstance(value, type) and issubclass(value, Event):
            value = value._draft
        if isinstance(value, type) and hasattr(value, "_field_defaults"):
            value = kernels.setdefault(value, _constructor(value, digest))
        vars(holder)[name] = kernels.get(value, value) if isinstance(value, FunctionType) else value
    return vars(outside)


def _copy(function: Any, digest: str, outside: dict[str, Any]) -> FunctionType:
    """The function with other outside names.

    It belongs to this module, which can be imported when the cache is read. The digest in its name
    keeps it apart from other protocols' functions, as all compiled code shares one set of names.
    """
    code = function.__code__
    cells = tuple(CellType(outside.get(name)) for name in code.co_freevars)
    copy = FunctionType(code, outside | {"__name__": __name__}, None, function.__defaults__, cells)
    copy.__qualname__ = f"{function.__name__}_{digest[:16]}"
    return copy


def _constructor(cls: Any, digest: str) -> Any:
    """Numba's own call of a named tuple's class fills in no defaults, and makes no floats."""
    floats = [name for name, hint in annotations_of(cls).items() if hint in (float, "float")]
    if not cls._field_defaults and not floats:
        return cls
    values = [f"1.0 * {name}" if name in floats else name for name in cls._fields]
    function = eval(f"lambda {', '.join(cls._fields)}: _cls({', '.join(values)})")
    function.__defaults__ = tuple(cls._field_defaults.values())
    copy = _copy(function, digest, {"_cls": cls})
    copy.__qualname__ = f"{cls.__name__}_{digest[:16]}"
    return numba.njit(copy, **INLINE)
