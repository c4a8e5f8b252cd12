"""A plugin's tools: describing them, and running one."""

import asyncio
import importlib
import inspect
import json
import re
import sys
import traceback
import typing
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

from . import _host
from ._schema import from_json, object_schema, schema_of, to_json

F = TypeVar("F", bound=Callable[..., object])

LONG = re.compile(r"\d{19}")
encode = json.JSONEncoder(
    allow_nan=False, ensure_ascii=False, separators=(",", ":"), default=to_json
).encode


def listed(*requests: Sequence[str]) -> list[list[str]]:
    if any(isinstance(each, str) for each in requests):
        raise TypeError("capabilities, hosts and secrets are each a list")
    return [list(each) for each in requests]


class Plugin:
    """What is requested here, all its tools have.

    `capabilities` are of read, write, actions, web and shell. `hosts` are where it sends requests,
    such as "GET api.example.com", and `secrets` are the names of those that it sends there.
    """

    def __init__(
        self,
        name: str,
        version: str,
        capabilities: Sequence[str] = (),
        *,
        hosts: Sequence[str] = (),
        secrets: Sequence[str] = (),
    ) -> None:
        self._identity = [name, version, []]
        self._functions: list[Callable[..., object]] = []
        self._requests: list[list[object]] = [[None, *listed(capabilities, hosts, secrets)]]

    @overload
    def tool(self, function: F, /) -> F: ...

    @overload
    def tool(
        self,
        /,
        *,
        capabilities: Sequence[str] = (),
        hosts: Sequence[str] = (),
        secrets: Sequence[str] = (),
    ) -> Callable[[F], F]: ...

    def tool(
        self,
        function: F | None = None,
        /,
        *,
        capabilities: Sequence[str] = (),
        hosts: Sequence[str] = (),
        secrets: Sequence[str] = (),
    ) -> F | Callable[[F], F]:
        """Makes a function a tool. Its parameters are the input, and its docstring describes it.

        What is requested here, only this tool has.
        """

        def add(function: F) -> F:
            self._functions.append(function)
            self._requests.append([function.__name__, *listed(capabilities, hosts, secrets)])
            return function

        return add(function) if function else add

    def exports(self) -> "Plugin":
        """What app.py must have under the name `Tools`."""
        return self

    def _describe(self) -> object:
        return [self._identity, list(map(describe, self._functions)), self._requests]

    def _run(self, tool: str, arguments: str) -> str:
        function = next(each for each in self._functions if each.__name__ == tool)
        hints, given = typing.get_type_hints(function), {}
        for name, value in json.loads(arguments).items():
            try:
                given[name] = from_json(hints.get(name), value)
            except (TypeError, ValueError) as error:
                raise _host.failure("bad_request", f"`{name}` is wrong: {error}.") from None
        output = function(**given)
        if inspect.iscoroutine(output):
            output = asyncio.run(output)
        text = encode(output)
        return encode(json.loads(text, parse_int=exact)) if LONG.search(text) else text


def exact(digits: str) -> int | str:
    """As in a script's result, an integer over 64 bits is text."""
    return int(digits) if -(1 << 63) <= int(digits) < 1 << 64 else digits


def describe(function: Callable[..., object]) -> list[str]:
    hints = typing.get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters
    is_named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    if any(each.kind not in is_named for each in parameters.values()):
        raise TypeError(f"the tool {function.__name__} needs a name for each parameter")
    required = [name for name, each in parameters.items() if each.default is each.empty]
    arguments = object_schema({name: hints.get(name, Any) for name in parameters}, required)
    return [
        function.__name__,
        inspect.getdoc(function) or "",
        json.dumps(arguments | {"additionalProperties": False}),
        json.dumps(schema_of(hints.get("return", Any))),
    ]


def code_and_message(error: BaseException, folder: str) -> list[str]:
    if isinstance(error, _host.Err):
        return [str(error.value.code), str(error.value.message)]
    # The interpreter knows which refusal is behind an `OSError`.
    code, message = sys.modules["_turnbox.failure"].code_and_message(error)
    if isinstance(error, ModuleNotFoundError):
        message += ". A package must be in requirements.txt, and be pure Python."
    if "has no sockets" in message or "'_socket' has no attribute" in message:
        message = "A plugin has no sockets. Use `from turnbox import http`, and `http.fetch`."
    if code not in ("script_error", "syntax_error", "import_refused"):
        return [code, message]
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file = frame.f_code.co_filename
        if file.startswith(folder) and not file.startswith(f"{folder}/turnbox/"):
            message += f"\n  at {frame.f_code.co_name} ({file.removeprefix(folder + '/')}:{line})"
    return ["plugin_error", message.replace(folder + "/", "")]


def start(folder: str, config: dict[str, str] | None, call: list[str] | None) -> object:
    """Makes a call of a tool with its input. With none, the plugin describes itself."""
    _host.config.update(config or {})
    sys.path.append(folder)
    try:
        if not call:
            # So that their bytecode is kept.
            for name in ("http", "store", "workspace"):
                importlib.import_module(f"turnbox.{name}")
        plugin = getattr(importlib.import_module("app"), "Tools", None)
        if not isinstance(plugin, Plugin):
            raise _host.failure("plugin_error", "app.py must end with `Tools = plugin.exports()`.")
        return {"Ok": plugin._run(*call) if call else plugin._describe()}
    except BaseException as error:  # noqa: BLE001 - whatever a tool raises is its failure
        return {"Err": code_and_message(error, folder)}
