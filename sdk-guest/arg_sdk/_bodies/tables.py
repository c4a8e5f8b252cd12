"""Workbooks and databases, which the host's libraries read and write. They cost no call."""

import datetime
import decimal
import math
import random
import time
from collections.abc import Iterable, Mapping
from typing import Any

from .._host import SdkError, compute
from .._values import binary, many
from .formats import ids
from .rows import cell_text, tabulate
from .streams import LoggedDatabase

EPOCH = datetime.datetime(1970, 1, 1)
#: A spreadsheet keeps 15 digits of a number.
MAX_EXACT = 10**15


def cell(value: Any) -> object:
    match value:
        case None | str() | bool() | float():
            return value
        case int() | decimal.Decimal():
            return (
                float(value)
                if math.isfinite(value) and abs(float(value)) < MAX_EXACT
                else str(value)
            )
        case datetime.datetime():
            # A cell has no zone, so it shows the time that the value's own clocks do.
            return {"date": (value.replace(tzinfo=None) - EPOCH).total_seconds() * 1000}
        case datetime.date():
            return cell(datetime.datetime(value.year, value.month, value.day))
        case {"formula": str(formula)} if len(value) == 1:
            return {"formula": formula}
    return cell_text(value)


def sheet(
    rows: Iterable[Any],
    name: str,
    columns: Iterable[str] | None = None,
    formats: Mapping[str, str] | None = None,
    bold_header: bool | None = None,
    hidden: bool = False,
) -> object:
    names, body = tabulate("xlsx.write", rows, columns, cell)
    header = names or [str(whole(it)) for row in body[:1] for it in row]
    if unknown := (formats or {}).keys() - set(header):
        problem = f"`formats` names `{min(unknown)}`, which is not in the first row"
        raise SdkError("bad_request", f"xlsx.write: {problem}.")
    return {
        "name": name,
        "rows": [names, *body] if names else body,
        "formats": [(formats or {}).get(column) for column in header],
        "has_bold_header": bool(names) if bold_header is None else bold_header,
        "is_hidden": hidden,
    }


def whole(value: object) -> object:
    """A workbook has one kind of number."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < MAX_EXACT
    return int(value) if is_whole else value  # type: ignore[call-overload]


class xlsx:
    @staticmethod
    def read(data: object) -> Any:
        sheets = compute("office", "xlsx.read", binary(data, "data"))
        return [{**it, "rows": [list(map(whole, row)) for row in it["rows"]]} for it in sheets]

    @staticmethod
    def write(sheets: Iterable[Mapping[str, Any]]) -> Any:
        numbered = enumerate(many(sheets, "sheets"), 1)
        return compute(
            "office", "xlsx.write", [sheet(**{"name": f"Sheet{at}", **it}) for at, it in numbered]
        )


def stored(value: object) -> object:
    if isinstance(value, (bytearray, memoryview)):
        return bytes(value)
    return (
        value if value is None or isinstance(value, (str, int, float, bytes)) else cell_text(value)
    )


def parameters(given: tuple[Any, ...]) -> object:
    """One list, one dict, or the values themselves."""
    match given:
        case (Mapping() as named,):
            return {name: stored(value) for name, value in named.items()}
        case (list() | tuple() as listed,):
            return list(map(stored, listed))
    return list(map(stored, given))


class Database:
    def __init__(self, id: int) -> None:
        self._id = id

    def _call(self, function: str, *arguments: object) -> Any:
        return compute("sqlite", function, [self._id, time.time_ns() // 1_000_000], *arguments)

    def query(self, sql: str, *params: object) -> Any:
        return self._call("sqlite.query", sql, parameters(params))

    def run(self, sql: str, *params: object) -> Any:
        done = self._call("sqlite.run", sql, parameters(params))
        return {"changes": done["changes"], "last_insert_rowid": done["lastInsertRowid"]}

    def insert(
        self, table: str, rows: Iterable[Any], *, types: Mapping[str, str] | None = None
    ) -> Any:
        names, cells = tabulate("sqlite.insert", rows, None, stored)
        if any(not names or len(row) != len(names) for row in cells):
            raise TypeError("each row must be a dict, whose keys are the columns")
        values = [value for row in cells for value in row]
        return self._call("sqlite.insert", table, names, values, dict(types or {})) if cells else 0

    def export(self) -> Any:
        return self._call("sqlite.export")

    def close(self) -> None:
        compute("sqlite", "sqlite.close", self._id)


class sqlite:
    @staticmethod
    def open(data: object) -> Database:
        log = data.log if isinstance(data, LoggedDatabase) else b""
        if isinstance(log, SdkError):
            raise log
        database, seed = next(ids), random.SystemRandom().getrandbits(53)
        compute(
            "sqlite",
            "sqlite.open",
            database,
            binary(b"" if data is None else data, "data"),
            log,
            seed,
        )
        return Database(database)
