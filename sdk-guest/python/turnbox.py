"""Write a turnbox plugin as annotated functions, whose JSON Schemas are derived."""

import dataclasses
import importlib
import inspect
import json
import sys
import traceback
import types
import typing
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, TypeVar

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.tools import Manifest, Tool
from wit_world.imports import actions, document, shell, turn, workspace
from wit_world.imports.types import Error

__all__ = [
    "Err",
    "Plugin",
    "actions",
    "document",
    "failure",
    "run_action",
    "run_command",
    "turn",
    "workspace",
]

Schema = dict[str, Any]
F = TypeVar("F", bound=Callable[..., object])

SIMPLE: dict[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    types.NoneType: "null",
}


# The standard library imports these when first needed, and by then a plugin has no files.
for module in (
    "_strptime",
    "encodings.cp1252",
    "encodings.latin_1",
    "encodings.utf_8_sig",
    "encodings.utf_16",
    "encodings.cp437",
):
    importlib.import_module(module)

# As generated it is frozen, and so cannot take the traceback that a `with` block gives it.
setattr(Err, "__setattr__", Exception.__setattr__)  # noqa: B010 - mypy refuses the assignment


def failure(code: str, message: str) -> Err[Error]:
    """What a tool raises to fail with a code such as `bad_request` or `not_found`."""
    return Err(Error(code, message))


def run_action(action: str, arguments: object) -> Any:
    """Runs a built-in tool or an embedder's Action, and gives its output."""
    progress = actions.start(action, json.dumps(arguments))
    if isinstance(progress, actions.Progress_Ended):
        output = progress.value.output
    else:
        output = actions.finish(progress.value).output
    if isinstance(output, Err):
        raise output
    return json.loads(output.value)


def run_command(command: str, stdin: str | None = None) -> shell.Outcome:
    """Runs a shell command in the workspace, and waits for it. Use `shlex.quote` on any input."""
    return shell.finish(shell.start(shell.Request(command, None, None, stdin)))


def schema_of(hint: Any) -> Schema:
    """The JSON Schema of a type hint. In `Annotated`, text describes and a dict adds keywords."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any or hint is object:
        return {}
    if origin is Annotated:
        schema = schema_of(parts[0])
        for note in parts[1:]:
            schema |= {"description": note} if isinstance(note, str) else note
        return schema
    if origin is typing.Required or origin is typing.NotRequired:
        return schema_of(parts[0])
    if origin is Literal:
        return {"enum": list(parts)}
    if origin is typing.Union or origin is types.UnionType:
        return {"anyOf": [schema_of(part) for part in parts]}
    if origin is list:
        return {"type": "array", "items": schema_of(parts[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": schema_of(parts[1])}
    if typing.is_typeddict(hint):
        fields = typing.get_type_hints(hint, include_extras=True)
        return object_schema(
            fields, [name for name in fields if is_required(hint, name, fields[name])]
        )
    if hint in SIMPLE:
        return {"type": SIMPLE[hint]}
    raise TypeError(
        f"{hint} has no JSON Schema; use str, int, float, bool, list, dict or TypedDict"
    )


def is_required(owner: Any, name: str, hint: Any) -> bool:
    """With postponed annotations, a TypedDict does not see its own fields' markers."""
    marker = typing.get_origin(hint)
    return marker is typing.Required or (
        marker is not typing.NotRequired and name in owner.__required_keys__
    )


def plain(value: Any) -> object:
    """Lets a tool return the host's records, and sets."""
    if dataclasses.is_dataclass(value):
        return vars(value)
    if isinstance(value, set | frozenset):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be given as JSON")


def object_schema(fields: dict[str, Any], required: list[str]) -> Schema:
    properties = {name: schema_of(hint) for name, hint in fields.items()}
    return {"type": "object", "properties": properties, "required": required}


def describe(function: Callable[..., object]) -> Tool:
    hints = typing.get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters
    is_named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    if inspect.iscoroutinefunction(function) or any(
        each.kind not in is_named for each in parameters.values()
    ):
        raise TypeError(
            f"the tool {function.__name__} must not be async, and needs a name for each parameter"
        )
    required = [name for name, each in parameters.items() if each.default is each.empty]
    arguments = object_schema({name: hints.get(name, Any) for name in parameters}, required)
    return Tool(
        name=function.__name__,
        description=inspect.getdoc(function) or "",
        input_schema=json.dumps(arguments | {"additionalProperties": False}),
        output_schema=json.dumps(schema_of(hints.get("return", Any))),
    )


class Plugin:
    """`capabilities` are what it asks for, of read, write, actions, web and shell."""

    def __init__(self, name: str, version: str, capabilities: Sequence[str] = ()) -> None:
        self._manifest = Manifest(name, version, list(capabilities), [])
        self._functions: dict[str, Callable[..., object]] = {}

    def tool(self, function: F) -> F:
        """Makes a function a tool. Its parameters are the input, and its docstring describes it."""
        self._manifest.tools.append(describe(function))
        self._functions[function.__name__] = function
        return function

    def exports(self) -> type[exports.Tools]:
        """The class that app.py must have under the name `Tools`."""
        plugin = self

        class Tools(exports.Tools):
            def describe(self) -> Manifest:
                return plugin._manifest

            def run(self, tool: str, input: str) -> str:
                return plugin._run(tool, input)

        return Tools

    def _run(self, tool: str, arguments: str) -> str:
        try:
            output = self._functions[tool](**json.loads(arguments))
            return json.dumps(output, allow_nan=False, default=plain)
        except Err:
            raise
        except Exception as error:  # noqa: BLE001 - whatever a tool raises is its failure
            frames = traceback.walk_tb(error.__traceback__)
            places = [
                f"\n  at {at.f_code.co_name} ({at.f_globals['__name__']}:{n})" for at, n in frames
            ]
            message = f"{type(error).__name__}: {error}{''.join(reversed(places[1:]))}"
            raise failure("plugin_error", message) from None
        finally:
            sys.stdout.flush()
