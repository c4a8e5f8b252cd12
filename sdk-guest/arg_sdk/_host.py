"""Calls to the host and to its libraries."""

import json
import re
from collections.abc import Callable
from typing import Any

import _native

#: The starts of the names of the calls that a person could be asked about.
ASKING = ("fs.", "actions.run", "method", "readModule")

#: The host's advice names methods and options as JavaScript has them.
JAVASCRIPT = re.compile(
    r"\b(?:fs|actions|yaml)\.[a-z]+[A-Z]\w*|`(?:baseRevision|createOnly|replaceAll|skipRows)\b"
    r'|`(?:overwrite|recursive|header|tags): (?:true|false)`|\{encoding: "bytes"\}'
)
#: Messages with other codes may quote a file, which must stay as it is.
ADVISING = ("already_exists", "bad_request", "budget_exceeded", "invalid_document", "too_large")

#: Is set if the host wants to know which line makes each call.
report_line: Callable[[], None] | None = None


class SdkError(Exception):
    """Why a call failed. Left uncaught, one from the host gives the run its code."""

    __module__ = "arg_sdk"

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def snake_case(name: str) -> str:
    return re.sub("[A-Z]+", lambda capitals: "_" + capitals[0].lower(), name)


def respelled(found: re.Match[str]) -> str:
    text = snake_case(found[0]).strip("{}")
    return text.replace(": true", "=True").replace(": false", "=False").replace(": ", "=")


def failure(code: str, message: str) -> SdkError:
    return SdkError(code, JAVASCRIPT.sub(respelled, message) if code in ADVISING else message)


def call(name: str, *arguments: object) -> Any:
    if report_line and name.startswith(ASKING):
        report_line()
    ((kind, answer),) = _native.call(json.loads, name, *arguments).items()
    if kind == "Err":
        raise failure(answer["code"], answer["message"])
    (value,) = answer.values()
    return value


def compute(library: str, function: str, *arguments: object) -> Any:
    """It costs no call."""
    value, error = _native.compute(library, function, arguments)
    if error:
        raise failure(*error)
    return value


def misuse(method: str, problem: str) -> Any:
    """Fails, and is a call like any other."""
    return call("misused", method, problem)
