"""The files that a scenario names."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from p2psim.core.errors import InputError, suggestion
from p2psim.core.keys import Keys, dotted
from p2psim.core.usercode import CodeName
from p2psim.scenario.draft import Draft
from p2psim.scenario.model import Scenario


def map_leaves[Nested](
    nested: Nested, change: Callable[[Any, Keys], Any], keys: Keys = ()
) -> Nested:
    """Settings or plain data, with `change(value, keys)` in place of each innermost value."""
    result: Any
    if isinstance(nested, BaseModel):
        fields = map_leaves(dict(nested), change, keys)
        changed = {name: fields[name] for name, old in nested if fields[name] != old}
        result = nested.model_copy(update=changed) if changed else nested
    elif isinstance(nested, dict):
        result = {key: map_leaves(value, change, (*keys, key)) for key, value in nested.items()}
    elif type(nested) in (list, tuple) and isinstance(nested, list | tuple):
        result = type(nested)(
            map_leaves(v, change, (*keys, index)) for index, v in enumerate(nested)
        )
    else:
        result = change(nested, keys)
    return result  # type: ignore[no-any-return]


def map_files[Nested](
    settings: Nested, change: Callable[[Path, Keys], Path], at: Keys = ()
) -> Nested:
    """A scenario, or the part of one `at` some keys, with `change(path, keys)` for each file."""

    def visit(value: Any, keys: Keys) -> Any:
        if isinstance(value, CodeName) and isinstance(value.source, Path):
            return replace(value, source=change(value.source, keys))
        return change(value, keys) if isinstance(value, Path) else value

    return map_leaves(settings, visit, at)


def sources(scenario: Scenario) -> list[Path | str]:
    """The files that it reads, and the names of the modules that it runs."""
    found: dict[Path | str, None] = {}

    def visit(value: Any, keys: Keys) -> Any:
        if isinstance(value, CodeName) and value.given is not None:
            raise InputError(
                f"{dotted(keys)}: a sweep's workers read code from files. Name it as 'file.py:name'"
            )
        if isinstance(value, CodeName | Path):
            found[value.source if isinstance(value, CodeName) else value] = None
        return value

    map_leaves(scenario, visit)
    return list(found)


def own_settings(scenario: Scenario) -> list[str]:
    """The texts among the settings that go to users' code, any of which may name a data file."""
    predictors = scenario.prediction.predictors.values() if scenario.prediction else ()
    texts: list[str] = []
    for part in (*scenario.protocols.values(), *predictors):
        map_leaves(part.model_extra, lambda v, _: texts.append(v) if isinstance(v, str) else None)
    return texts


def absolute(written: Path | str, folder: Path) -> Path:
    """The file's own name is kept even if it is a link, since its ending gives its format."""
    path = folder / os.path.expanduser(written)  # noqa: PTH111 (Path's raises for an unknown user)
    return path.parent.resolve() / path.name


def find_files[Nested](settings: Nested, draft: Draft, at: Keys = ()) -> Nested:
    """Make each path absolute, from where it was written, and see that the file is there."""

    def find(written: Path, keys: Keys) -> Path:
        try:
            path = absolute(written, draft.place(keys).folder)
            if path.is_file():
                return path
            cause = f"{path} is not a file" if path.exists() else _missing(path)
        except (OSError, ValueError) as error:
            cause = str(error)
        raise InputError(f"{draft.locate(keys)}: {cause}")

    return map_files(settings, find, at)


def _missing(path: Path) -> str:
    beside = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    hint = suggestion(path.name, beside[:1000])
    return f"there is no file {path}" + (f". {hint}" if hint.startswith("Did") else "")
