"""A scenario as written, before validation, with the place where each value was written."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from p2psim.core.errors import InputError
from p2psim.core.keys import Keys, dotted, holds
from p2psim.prediction.settings import default_predictors

SECTIONS = (
    "churn",
    "network",
    "overlay",
    "prediction",
    "probing",
    "tomography",
    "protocols",
    "message_log",
    "sweep",
)
PREDICTORS = ("prediction", "predictors")
_OPTIONAL = (("prediction",), ("probing",), ("protocols",), ("message_log",), ("sweep",))
_LABELLED = (PREDICTORS, ("protocols",))
_EXCLUSIVE: dict[Keys, Keys] = {
    ("churn", "trace"): ("churn", "synthetic"),
    ("churn", "synthetic"): ("churn", "trace"),
}
_ABSENT = object()


class Place(NamedTuple):
    label: str
    """For messages, such as `skype.yaml, line 4`."""
    folder: Path
    """What relative paths start from."""


@dataclass(frozen=True)
class Draft:
    """Never changed in place, so the points of a sweep share what they have in common."""

    data: dict[str, Any]
    places: Mapping[Keys, Place]

    def place(self, keys: Keys) -> Place:
        """Where the value was written or, if it was not, the nearest thing around it."""
        ways = (keys[:length] for length in range(len(keys), -1, -1))
        return next(self.places[way] for way in ways if way in self.places)

    def locate(self, keys: Keys) -> str:
        """The start of a message about a value."""
        return f"{self.place(keys).label}: {dotted(keys)}" if keys else self.place(keys).label

    def get(self, keys: Keys, default: Any = None) -> Any:
        value: Any = self.data
        for key in keys:
            if not holds(value, key):
                return default
            value = value[key]
        return value

    def has(self, keys: Keys) -> bool:
        return self.get(keys, _ABSENT) is not _ABSENT

    def without(self, keys: Keys) -> Draft:
        return self.put(keys, _ABSENT, self.place(keys)) if self.has(keys) else self

    def put(self, keys: Keys, value: Any, place: Place) -> Draft:
        """Replace one value, and nothing else."""
        places = {way: at for way, at in self.places.items() if way[: len(keys)] != keys}
        try:
            data = _put(self.data, keys, value)
        except IndexError:
            raise InputError(f"{place.label}: {dotted(keys)}: the list is not so long") from None
        for length in range(1, len(keys) + 1):
            places.setdefault(keys[:length], place)
        return Draft(data, places)

    def override(self, keys: Keys, value: Any, place: Place) -> Draft:
        """Set a value as a user means it. A section is merged; anything else is replaced."""
        draft = self._with_predictors_named(place) if keys[:2] == PREDICTORS and keys[2:] else self
        keys = draft._through_lists(keys, place)
        if turns_off(keys, value):
            if keys[:-1] in _LABELLED and not draft.has(keys):
                raise InputError(f"{place.label}: {dotted(keys)}: there is none to turn off")
            return draft.without(keys)
        if len(keys) == 1 and keys[0] in SECTIONS and (isinstance(value, dict) or _is_on(value)):
            if not isinstance(draft.get(keys), dict):
                draft = draft.put(keys, {}, place)
            for key, inner in value.items() if isinstance(value, dict) else ():
                draft = draft.override((*keys, key), inner, place)
            return draft
        if (dropped := exclusive_key(keys)) and value is not None:
            draft = draft.without(dropped)
        return draft.put(keys, value, place)

    def normalised(self) -> Draft:
        """With the parts that are written `off` left out, and those written `on` made empty."""
        draft = self
        labels = [(*at, label) for at in _LABELLED for label in _labels(self.get(at))]
        for keys in (*labels, *_OPTIONAL):
            value = draft.get(keys, _ABSENT)
            if turns_off(keys, value):
                draft = draft.without(keys)
            elif _is_on(value):
                draft = draft.put(keys, {}, draft.place(keys))
        return draft

    def _through_lists(self, keys: Keys, place: Place) -> Keys:
        """A list of one mapping stands for that mapping, as `bandwidth` does once it is saved."""
        way: Keys = ()
        for key in keys:
            items = self.get(way)
            if isinstance(key, str) and isinstance(items, list) and dict in map(type, items):
                if len(items) > 1:
                    raise InputError(
                        f"{place.label}: {dotted(way)} is a list of {len(items)}. "
                        f"Say which, as in {dotted((*way, 0, key))}"
                    )
                way += (0,)
            way += (key,)
        return way

    def _with_predictors_named(self, place: Place) -> Draft:
        """So that setting one predictor's key keeps the others, even if they are defaults."""
        written = self.get(PREDICTORS, list(default_predictors()))
        names = [written] if isinstance(written, str) else written
        if not isinstance(names, list):
            return self
        if self.has(PREDICTORS):
            place = self.place(PREDICTORS)
        return self.put(PREDICTORS, {str(name): {} for name in names}, place)


def turns_off(keys: Keys, value: Any) -> bool:
    """Whether this value, at these keys, leaves a part out."""
    if value is None:
        return keys in _OPTIONAL
    can = keys in _OPTIONAL or keys[:-1] in _LABELLED
    return can and str(value).casefold() in ("off", "false", "no", "none")


def exclusive_key(keys: Keys) -> Keys | None:
    """The key that cannot stand beside this one."""
    return _EXCLUSIVE.get(keys[:2])


def fold_key(parent: Keys, key: str) -> str:
    """Our own keys in any letter case, and with hyphens. Users' labels and settings as they are."""
    if _holds_swept_keys(parent):
        return dotted(split_keys(key))
    if "." in key or any(parent[: len(at)] == at for at in _LABELLED) or _in_swept_value(parent):
        return key
    return key.strip().lower().replace("-", "_").replace(" ", "_")


def split_keys(text: str) -> Keys:
    """The keys in `overlay.view`. In `sweep.grid.overlay.view` the swept key stays whole."""
    keys: Keys = ()
    parts = [part.strip() for part in text.split(".")]
    for index, part in enumerate(parts):
        if _holds_swept_keys(keys):
            return (*keys, dotted(split_keys(".".join(parts[index:]))))
        keys += (int(part) if part.isdecimal() and len(part) < 10 else fold_key(keys, part),)
    return keys


def _holds_swept_keys(keys: Keys) -> bool:
    listed = keys[:2] in (("sweep", "together"), ("sweep", "exclude")) and len(keys) == 3
    return listed or keys == ("sweep", "grid")


def _in_swept_value(keys: Keys) -> bool:
    return _holds_swept_keys(keys[:2]) or _holds_swept_keys(keys[:3])


def _is_on(value: Any) -> bool:
    return isinstance(value, bool | str) and str(value).casefold() in ("on", "true", "yes")


def _labels(entries: Any) -> Collection[Any]:
    return entries if isinstance(entries, dict) else ()


def _put(within: Any, keys: Keys, value: Any) -> Any:
    if not keys:
        return value
    key = keys[0]
    copy: Any
    if isinstance(within, list) and isinstance(key, int):
        copy, old = list(within), within[key]
    else:
        key, copy = str(key), dict(within) if isinstance(within, dict) else {}
        old = copy.get(key)
    copy[key] = _put(old, keys[1:], value)
    if copy[key] is _ABSENT:
        del copy[key]
    return copy
