"""What the header of a file of delays says: the role of each column, and the unit."""

import re
from typing import NamedTuple

from p2psim.core.errors import InputError
from p2psim.core.options import OptionError
from p2psim.formats.layout import split_unit
from p2psim.formats.outcomes import ROUND_TRIP_NAMES
from p2psim.formats.tables import Table
from p2psim.formats.textfile import shown
from p2psim.tomography.reading.options import DelayOptions
from p2psim.tomography.reading.validation import (
    DELAY_NAMES,
    PROBE_NAMES,
    RECEIVER_NAMES,
    TIME_NAMES,
)


class DelayColumns(NamedTuple):
    probe: int | None
    time: int | None
    receiver: int | None
    delay: int | None

    @classmethod
    def of(cls, table: Table, options: DelayOptions) -> DelayColumns:
        probe = table.find(PROBE_NAMES, "probe_column", options.probe_column, units=False)
        time = table.find(TIME_NAMES, "time_column", options.time_column)
        receiver = table.find(
            RECEIVER_NAMES, "receiver_column", options.receiver_column, units=False
        )
        if receiver is None and options.delay_column is None:
            return cls(probe, time, None, None)
        delay = table.find(DELAY_NAMES, "delay_column", options.delay_column)
        if delay is None:
            delay = table.find(ROUND_TRIP_NAMES, "delay_column")
        columns = cls(probe, time, receiver, delay)
        for role, column in ("receiver", receiver), ("delay", delay), ("probe", columns.key):
            if column is None:
                raise missing_column(table, role)
        return columns

    @property
    def key(self) -> int | None:
        """The column that tells one probe from another."""
        return self.time if self.probe is None else self.probe


def missing_column(table: Table, role: str) -> OptionError:
    problem = f"{table.header_place}: the file has a row per delay, but no column is named '{role}'"
    return OptionError(problem, f"{role}_column", "NAME")


def has_header(table: Table, options: DelayOptions) -> bool:
    """A first row of numbers names the receivers if they are whole, and the delays are not."""
    if options.first_row:
        return options.first_row == "names"
    if not table.header_is_values or any(re.fullmatch(r"0\d+", name) for name in table.header):
        return True
    names = table.header[table.header[0] == "" :]
    if not all(map(str.isdecimal, names)) or len(set(names)) < len(names):
        return False
    below = (cell for row in table.layout.sample for cell in row)
    counting = names in ([str(first + i) for i in range(len(names))] for first in (0, 1))
    if counting or any(re.search(r"\d[.,]\d", cell) for cell in below):
        return True
    problem = f"{table.header_place}: these whole numbers could be the receivers' names, or delays"
    raise OptionError(problem, "first_row", "names", "delays")


def stated_unit(table: Table, titles: list[str]) -> str | None:
    """The one unit that the titles state, as in 'a (ms)' or 'delay_us'."""
    stated = {split_unit(title)[1]: title for title in titles}
    units = {unit: title for unit, title in stated.items() if unit in ("ns", "us", "ms", "s")}
    if len(units) > 1:
        one, other, *_ = map(shown, units.values())
        raise InputError(f"{table.header_place}: {one} and {other} are in different units. Use one")
    return next(iter(units), None) if len(stated) == 1 else None
