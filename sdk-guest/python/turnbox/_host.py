"""Calls to the host, or in a test to what stands in for it."""

import importlib
import json
import sys
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")

IS_HOSTED = sys.platform == "wasi"

#: The operator's settings for this plugin, from `plugins.NAME.config`.
config: dict[str, str] = {}

if TYPE_CHECKING:
    from dataclasses import dataclass as record
else:

    def record(cls: type) -> type:
        """A plain dataclass. The real decorator would cost each call a millisecond for each class."""
        names = list(cls.__annotations__)

        def __init__(self: object, *values: object, **named: object) -> None:
            given = dict(zip(names, values, strict=False)) | named
            lacking = [name for name in names if name not in given and name not in vars(cls)]
            if lacking or len(values) > len(names) or named.keys() - names:
                raise TypeError(f"{cls.__name__} takes {', '.join(names)}")
            vars(self).update({name: given.get(name, vars(cls).get(name)) for name in names})

        cls.__init__, cls.__match_args__, cls.is_record = __init__, tuple(names), True
        cls.__eq__ = lambda self, other: type(other) is cls and vars(self) == vars(other)
        cls.__repr__ = lambda self: f"{cls.__name__}(**{vars(self)})"
        return cls


__all__ = ["Err", "call", "config", "failure", "fill", "method", "output_of", "record"]


def fill(cls: type[T], fields: dict[str, Any]) -> T:
    """Makes a record of what the host gave, which may have more."""
    return cls(*map(fields.get, cls.__annotations__))


@record
class Error:
    code: str
    message: str


class Err(Exception):
    """A failure of the host's, or a tool's own. Its `value` has `code` and `message`."""

    def __init__(self, value: Error) -> None:
        super().__init__(f"{value.code}: {value.message}")
        self.value = value


def failure(code: str, message: str) -> Err:
    """What a tool raises to fail with a code such as `bad_request` or `not_found`."""
    return Err(Error(code, message))


def call(name: str, *arguments: object) -> Any:
    if not IS_HOSTED:
        return importlib.import_module("turnbox.testing").answer(name, *arguments)
    ((kind, answer),) = sys.modules["_native"].call(json.loads, name, *arguments).items()
    if kind == "Err":
        raise failure(answer["code"], answer["message"])
    (value,) = answer.values()
    return value


def output_of(progress: Any) -> Any:
    receipt = call("finish", progress) if isinstance(progress, int) else progress
    if error := receipt.get("error"):
        raise failure(error["code"], error["message"])
    return receipt["output"]


def method(name: str, /, **fields: object) -> Any:
    return output_of(call("method", name, json.dumps(fields, allow_nan=False)))
