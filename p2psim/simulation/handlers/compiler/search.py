"""Finding a whole number in a list, by comparing a cache line of it at a time.

"Is this peer in my view?" is most of the work of many protocols, and the loop that LLVM makes of
it is slow on short lists.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from p2psim.simulation.engine.addresses import CACHE_LINE
from p2psim.simulation.handlers.compiler.storage import whole
from p2psim.simulation.handlers.shapes import Column, Number


def can_search_at_once(item: Any) -> bool:
    number = item.number if isinstance(item, Column) else item
    return isinstance(number, Number) and number.kind is int and CACHE_LINE % item.bytes == 0


def search_at_once(builder: Any, item: Any, first: Any, length: Any, wanted: Any) -> Any:
    """The first place of `wanted`, or -1.

    It reads just the lines in which the list lies. To read 64 bytes at a time from its first item
    would reach into one more, which has not been fetched.
    """
    column = item if isinstance(item, Column) else Column(item, 0, item.bytes)
    width = whole(column.number.bytes)
    lanes = CACHE_LINE // column.number.bytes
    line = ir.VectorType(ir.IntType(8 * column.number.bytes), lanes)

    narrow = builder.trunc(wanted, line.element)
    one = builder.insert_element(line(ir.Undefined), narrow, cgutils.int32_t(0))
    everywhere = builder.shuffle_vector(one, one, ir.VectorType(cgutils.int32_t, lanes)(None))
    fits = builder.icmp_signed("==", builder.sext(narrow, whole), wanted)
    size = builder.select(fits, builder.mul(length, whole(column.bytes)), whole(0))

    lead = builder.and_(first, whole(CACHE_LINE - 1))  # bytes of the first line before the list
    in_column = _column_lanes(builder, column, lead)
    in_list = builder.and_(in_column, builder.shl(whole(-1), builder.udiv(lead, width)))
    searched, place = (cgutils.alloca_once_value(builder, each) for each in (in_list, whole(-1)))
    done = builder.append_basic_block()
    with cgutils.for_range_slice(builder, builder.neg(lead), size, whole(CACHE_LINE)) as (start, _):
        values = builder.load(
            builder.inttoptr(builder.add(first, start), line.as_pointer()), align=CACHE_LINE
        )
        equal = builder.bitcast(builder.icmp_signed("==", values, everywhere), ir.IntType(lanes))
        matches = builder.and_(builder.zext(equal, whole), builder.load(searched))
        builder.store(in_column, searched)
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, matches)):
            at = builder.add(start, builder.mul(builder.cttz(matches, cgutils.true_bit), width))
            found = builder.udiv(at, whole(column.bytes))
            builder.store(
                builder.select(builder.icmp_signed("<", at, size), found, whole(-1)), place
            )
            builder.branch(done)
    builder.branch(done)
    builder.position_at_end(done)
    return builder.load(place)


def _column_lanes(builder: Any, column: Column, lead: Any) -> Any:
    """A bit for each of a line's numbers that is of the column, if items begin at byte `lead`."""
    width = column.number.bytes
    one_an_item = sum(1 << at // width for at in range(0, CACHE_LINE, column.bytes))
    phase = builder.urem(builder.add(lead, whole(column.offset)), whole(column.bytes))
    return builder.shl(whole(one_an_item), builder.udiv(phase, whole(width)))
