"""The option that names a time zone. Settings use it, so it loads no NumPy."""

from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator

from p2psim.core.errors import InputError


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise InputError(f"'{name}' is not a time zone such as UTC or Europe/Paris") from None
    return name


TimeZone = Annotated[str, AfterValidator(_known_zone)]
