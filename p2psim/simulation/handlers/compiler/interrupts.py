"""Letting Python act on Ctrl-C while a handler runs, in case it is slow or never returns."""

from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, lowering
from numba.core.analysis import compute_cfg_from_blocks

from p2psim.simulation.handlers.compiler.numba_types import SequenceIteratorType
from p2psim.simulation.handlers.compiler.storage import whole

_STEPS_BETWEEN_SIGNALS = 4096  # turns of a loop, or items of an array


class InterruptibleLowering(lowering.Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        super().pre_lower()
        self._steps = cgutils.alloca_once_value(self.builder, whole(0))
        headers = (self.blocks[at] for at in compute_cfg_from_blocks(self.blocks).loops())
        self._open_loops = [header for header in headers if not self._is_bounded(header)]

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if any(block is header for header in self._open_loops):
            self._count_steps(whole(1))

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        result = super().lower_expr(kind, expression)
        if expression.op in ("call", "binop", "inplace_binop"):
            for variable in expression.list_vars():
                if isinstance(array := self.typeof(variable.name), types.Array):
                    value = self.loadvar(variable.name)
                    items = self.context.make_array(array)(self.context, self.builder, value).nitems
                    self._count_steps(items)
        return result

    def _is_bounded(self, header: Any) -> bool:
        iterators = (self.typeof(step.value.name) for step in header.find_exprs("iternext"))
        return any(
            isinstance(getattr(each, "source_type", each), SequenceIteratorType)  # of an enumerate
            for each in iterators
        )

    def _count_steps(self, more: Any) -> None:
        builder = self.builder
        steps = builder.add(builder.load(self._steps), more)
        builder.store(steps, self._steps)
        is_due = builder.icmp_signed(">=", steps, whole(_STEPS_BETWEEN_SIGNALS))
        with cgutils.if_unlikely(builder, is_due):
            builder.store(whole(0), self._steps)
            python = self.context.get_python_api(builder)
            kind = llvm.FunctionType(cgutils.int32_t, [])
            check = cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals")
            lock = python.gil_ensure()
            status = builder.call(check, [])
            python.gil_release(lock)
            with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, status)):
                self.call_conv.return_exc(builder)
