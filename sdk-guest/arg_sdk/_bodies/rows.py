"""Rows as scripts have them, which are sequences or records, in columns."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._host import SdkError
from .._values import Plain, many, to_json


def record(row: Any) -> Any:
    """A row that has names as a mapping, and any other as it is."""
    if dataclasses.is_dataclass(row):
        return {field.name: getattr(row, field.name) for field in dataclasses.fields(row)}
    if hasattr(row, "_asdict"):
        return row._asdict()
    if isinstance(row, (str, bytes)) or not isinstance(row, Iterable):
        raise TypeError(f"each row must be a list or a dict, and not a {type(row).__name__}")
    return dict(row) if hasattr(row, "keys") else row


def tabulate(
    method: str, given: Iterable[Any], columns: Iterable[str] | None, cell: Callable[[Any], object]
) -> tuple[list[str], list[list[object]]]:
    """The columns' names, if there are any, and each row as a list."""
    rows = [row if type(row) in (dict, list) else record(row) for row in many(given, "rows")]
    keys = {key: None for row in rows if isinstance(row, Mapping) for key in row}
    names = list(keys) if columns is None else many(columns, "columns")
    if unknown := [name for name in names if keys and name not in keys]:
        known = ", ".join(map(str, keys))
        raise SdkError("bad_request", f"{method}: no row has `{unknown[0]}` (keys: {known}).")
    cells = [list(map(cell, map(row.get, names) if isinstance(row, dict) else row)) for row in rows]
    return list(map(str, names)), cells


def cell_text(value: object) -> str:
    """What is no number or text, as text: a date in ISO 8601, and a list or a dict as JSON."""
    made = Plain(lenient=False).value(value)
    return made if isinstance(made, str) else to_json(made)
