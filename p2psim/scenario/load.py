"""From a file or a dict, and overrides, to a validated scenario; and back to text."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from p2psim.core.assignments import quoted, split_assignment
from p2psim.core.errors import InputError
from p2psim.core.keys import Keys, dotted
from p2psim.core.problems import SettingProblem, problems
from p2psim.core.usercode import CodeName
from p2psim.core.yaml_reader import MAX_DEPTH
from p2psim.scenario.code import check_code
from p2psim.scenario.draft import Draft, Place, fold_key, split_keys
from p2psim.scenario.inputs import find_files
from p2psim.scenario.model import Scenario
from p2psim.scenario.problems import explain
from p2psim.scenario.yamltext import ScenarioReader, read_file, write_yaml

type Source = str | os.PathLike[str] | Mapping[str, Any]
type Overrides = Sequence[str] | Mapping[str, Any] | None


class Override(NamedTuple):
    keys: Keys
    value: Any
    place: Place


def load_scenario(source: Source, overrides: Overrides = None) -> Scenario:
    """Read and validate a scenario. This imports any code of the user's that it names.

    `overrides` is a list of `"KEY=VALUE"`, or a dict of values by dotted key.
    """
    return resolve(read_draft(source, parse_overrides(overrides)), {})


def dump_scenario(scenario: Scenario) -> str:
    """YAML with every default and whole paths, which loads to the same scenario anywhere."""
    data = scenario.model_dump(mode="json")
    return write_yaml({key: value for key, value in data.items() if value not in (None, {})})


def read_draft(source: Source, overrides: Sequence[Override] = ()) -> Draft:
    if isinstance(source, Mapping):
        draft = Draft(_plain(source, ()), {(): Place("the scenario", Path.cwd())})
    else:
        path = Path(source).expanduser()
        data, places = read_file(path)
        if data is None:
            raise InputError(f"{path} is empty. A scenario needs a setting, such as `seed: 1`")
        if not isinstance(data, dict):
            raise InputError(
                f"{path} is not a scenario, which is lines of `key: value`, such as `seed: 1`"
            )
        draft = Draft({"name": ""} | data | {"name": data.get("name") or path.stem}, places)
    draft = _spread_dotted_keys(draft).normalised()
    for override in overrides:
        draft = draft.override(*override)
    return _with_lists(draft.normalised())


def parse_overrides(overrides: Overrides) -> list[Override]:
    if not isinstance(overrides, Mapping):
        return list(map(_parse, [overrides] if isinstance(overrides, str) else overrides or ()))
    place = Place("the overrides", Path.cwd())
    return [
        Override(keys := _checked_keys(key, place), _plain(value, keys), place)
        for key, value in overrides.items()
    ]


def resolve(draft: Draft, loaded: dict[CodeName, Any]) -> Scenario:
    """Validate the settings, then the files and code that they name."""
    return check_code(find_files(validate(Scenario, draft), draft), draft, loaded)


def validate[Validated: BaseModel](
    model: type[Validated], draft: Draft, keys: Keys = ()
) -> Validated:
    """The part of the draft at `keys`. A choice such as `Cyclon` may be in any letter case."""
    try:
        return model.model_validate(draft.get(keys, {}))
    except ValidationError as error:
        found = [
            SettingProblem(keys + way, text) for way, text in problems(error, draft.get(keys, {}))
        ]
    for way, _ in found:
        if isinstance(value := draft.get(way), str) and value != value.lower():
            try:
                return validate(model, draft.put(way, value.lower(), draft.place(way)), keys)
            except InputError:
                break
    raise explain(found, draft)


def _parse(text: str) -> Override:
    key, value = split_assignment(text, "seed=2")
    place = Place(quoted(text), Path.cwd())
    keys = _checked_keys(key, place)
    return Override(keys, ScenarioReader(place.label).read_value(value, keys), place)


def _checked_keys(key: str, place: Place) -> Keys:
    keys = split_keys(str(key))
    if "" in keys or len(keys) > MAX_DEPTH:
        raise InputError(f"{place.label}: '{key}' is not a dotted key such as overlay.view")
    return keys


def _spread_dotted_keys(draft: Draft) -> Draft:
    """A line such as `overlay.view: 10` means in a file what it means as an override."""
    for key in [key for key in draft.data if "." in key]:
        place, value = draft.place((key,)), draft.data[key]
        keys = _checked_keys(key, place)
        if draft.has(keys):
            other = draft.place(keys).label
            raise InputError(f"{place.label}: {key}: duplicate key, also in {other}")
        draft = draft.without((key,)).override(keys, value, place)
    return draft


def _with_lists(draft: Draft) -> Draft:
    """A sweep's only group, exclusion or plot may go without a list around it."""
    for keys in (("sweep", "together"), ("sweep", "exclude"), ("sweep", "plots")):
        if isinstance(only := draft.get(keys), dict):
            draft = draft.put(keys, _plain([only], keys), draft.place(keys))
    return draft


def _names_code(keys: Keys) -> bool:
    return any(key in ("code", "summary", "observe") for key in keys[-2:]) and keys[0] != "sweep"


def _plain(value: Any, keys: Keys) -> Any:
    """Python's values as YAML would have given them."""
    if len(keys) > MAX_DEPTH:
        raise InputError(f"{dotted(keys[:3])}: nested past the limit of {MAX_DEPTH} levels")
    if keys == ("churn", "trace") and hasattr(value, "checksum"):  # a Trace
        return value
    if (callable(value) or isinstance(value, ModuleType)) and _names_code(keys):
        return value
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        value = value.tolist()
    if isinstance(value, Mapping):
        folded = {fold_key(keys, str(key)): inner for key, inner in value.items()}
        return {key: _plain(inner, (*keys, key)) for key, inner in folded.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(inner, (*keys, index)) for index, inner in enumerate(value)]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not isinstance(value, str | int | float | None):
        raise InputError(
            f"{dotted(keys)}: a scenario holds only text, numbers, lists and mappings, "
            f"not {type(value).__name__}. Name code as 'file.py:name'"
        )
    return value
