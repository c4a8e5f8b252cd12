"""Python's values as the SDK sends them: JSON, paths and content."""

import base64
import dataclasses
import datetime
import decimal
import enum
import fractions
import io
import json
import math
import os
import sqlite3
import types
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from ._host import SdkError

StrPath = str | os.PathLike[str]

WORKSPACE = "/workspace"

#: Common JSON readers stop at 128 levels, and a result is wrapped in a few more.
MAX_DEPTH = 120

#: What stands for itself as text. A Decimal would lose digits as a number.
AS_TEXT = (decimal.Decimal, fractions.Fraction, uuid.UUID, datetime.timedelta, complex)


class Plain:
    """Makes what JSON can hold of any value.

    A result is `lenient`: what has no JSON is shown as well as it can be. Elsewhere that is an
    error, since it would be stored.
    """

    def __init__(self, *, lenient: bool, limit: float = math.inf) -> None:
        self.lenient = lenient
        self.limit = self.room = limit
        self.ancestors: list[int] = []

    def too_large(self) -> SdkError:
        advice = "Return a summary, or write it to a file"
        return SdkError("too_large", f"The result is over {self.limit} bytes of JSON. {advice}.")

    def value(self, value: Any) -> Any:
        kind = type(value)
        self.room -= len(value) + 2 if kind is str else 1
        if self.room < 0:
            raise self.too_large()
        if kind is str or kind is bool or value is None:
            return value
        if kind is int:
            # The host's JSON has 64 bits for one.
            return str(value) if self.lenient and not -(2**63) <= value < 2**64 else value
        if kind is float:
            return value if math.isfinite(value) else self.instead(None, repr(value))
        if id(value) in self.ancestors:
            return self.instead("[Circular]", "a value that holds itself")
        if len(self.ancestors) >= MAX_DEPTH:
            message = f"The value is nested over {MAX_DEPTH} levels deep. Flatten it."
            raise SdkError("too_large", message)
        self.ancestors.append(id(value))
        if kind is dict:
            made = {self.key(key): self.value(item) for key, item in value.items()}
            if len(made) < len(value):
                raise ValueError("two keys of a dict are the same in JSON, as 1 and '1' are")
        elif kind is list or kind is tuple:
            made = [self.value(item) for item in value]  # type: ignore[assignment]
        else:
            made = self.other(value)
        self.ancestors.pop()
        return made

    def key(self, key: object) -> str:
        made = self.value(key)
        return made if isinstance(made, str) else json.dumps(made, ensure_ascii=False)

    def instead(self, shown: object, what: str) -> Any:
        if not self.lenient:
            raise TypeError(f"JSON cannot hold {what}")
        return shown

    def other(self, value: Any) -> Any:
        match value:
            case enum.Enum():
                return self.value(value.value)
            case str():
                return self.value(str.__str__(value))
            case int():
                return self.value(int(value))
            case float():
                return self.value(float(value))
            case datetime.date() | datetime.time():
                return self.value(value.isoformat())
            case os.PathLike():
                return self.value(os.fspath(value))
            case bytes() | bytearray() | memoryview():
                return self.value(bytes_as_json(bytes(value)))
            case BaseException():
                return self.value({"name": type(value).__name__, "message": str(value)})
            case tuple() if hasattr(value, "_asdict"):
                return self.value(value._asdict())
            case sqlite3.Row() if len(set(value.keys())) < len(value):
                raise ValueError("two columns of a row have the same name; rename one with AS")
            case Mapping() | sqlite3.Row():
                return self.value(dict(value))
            case set() | frozenset():
                return self.value(in_order(value))
            case types.SimpleNamespace():
                return self.value(vars(value))
        if isinstance(value, AS_TEXT):
            return self.value(format(value, "f" if isinstance(value, decimal.Decimal) else ""))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = dataclasses.fields(value)
            return self.value({field.name: getattr(value, field.name) for field in fields})
        # An element of a document has its text, and going through it would give only its children.
        is_element = type(value).__module__.startswith("bs4.") and not isinstance(value, list)
        if isinstance(value, Iterable) and not (is_element or isinstance(value, (io.IOBase, type))):
            return [self.value(item) for item in value]
        if isinstance(value, types.CoroutineType):
            raise TypeError(f"{value.__name__}() was never run. Use asyncio.run, or await it")
        return self.value(self.instead(repr(value), f"a {type(value).__name__}"))


def bytes_as_json(data: bytes) -> str | dict[str, str]:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def in_order(items: Iterable[Any]) -> list[Any]:
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def to_json(value: object, indent: int | None = None) -> str:
    return json.dumps(Plain(lenient=False).value(value), ensure_ascii=False, indent=indent)


def in_workspace(path: StrPath) -> str:
    """A path as the host takes it. A relative one starts at the current folder, as for `open`."""
    text = os.fspath(path)
    if not isinstance(text, str):
        raise TypeError(f"a path must be text, and not {type(text).__name__}")
    if not text:
        return text
    whole = os.path.join(os.getcwd(), text)
    if whole == WORKSPACE or whole.startswith(WORKSPACE + "/"):
        return whole.removeprefix(WORKSPACE).lstrip("/") or "."
    return whole


def many(items: Any, name: str) -> list[Any]:
    if isinstance(items, (str, bytes, Mapping)):
        raise TypeError(f"`{name}` must be a list, and not a {type(items).__name__}")
    return list(items)


def one_or_many(items: str | Iterable[str] | None) -> list[str]:
    return [items] if isinstance(items, str) else list(items or ())


def data(value: Any, name: str) -> str | bytes:
    if isinstance(value, (str, bytes)):
        return value
    if isinstance(value, (bytearray, memoryview)):
        return bytes(value)
    raise TypeError(f"`{name}` must be text or bytes, and not a {type(value).__name__}")


def binary(value: Any, name: str) -> bytes:
    if not isinstance(value, (bytes, bytearray, memoryview)):
        kind = type(value).__name__
        raise TypeError(f"`{name}` must be bytes, such as fs.read_bytes gives, and not a {kind}")
    return bytes(value)
