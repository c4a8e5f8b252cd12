"""The caller's own functions, as Actions."""

from __future__ import annotations

import inspect
import json
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from ._types import Effect, Json, TurnboxError


@dataclass(slots=True)
class Context:
    """Who is calling. An Action is given it for a parameter of this type."""

    tenant: str | None
    agent: str
    turn_id: str
    #: The same if a run is resumed, so it can be the key that keeps a payment from being made twice.
    call_id: str

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> NoReturn:
        """As a part of an input, it would be the script's to choose."""
        raise TypeError("A Context cannot be inside another type. Give it a parameter of its own.")


def _is_context(hint: object) -> bool:
    wraps = typing.get_origin(hint) in (typing.Annotated, typing.Union, types.UnionType)
    return hint is Context or (wraps and any(map(_is_context, typing.get_args(hint))))


@dataclass(frozen=True)
class Action:
    """A function that scripts can call as `tools.NAME`. The host checks its input against the schema."""

    name: str
    description: str
    input_schema: Json
    run: Callable[[Any, Context], Any]
    effect: Effect = "write"
    output_schema: Json | None = None
    #: Whether `run` checks the schema's patterns, which the host then leaves to it.
    checks_patterns: bool = False

    @classmethod
    def of(
        cls,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        effect: Effect = "write",
    ) -> Action:
        """Takes the schemas from the function's annotations, and the description from its docstring."""
        name = name or function.__name__
        schema, arguments = _parameters(function, name)

        def run(given: Any, context: Context) -> Any:
            return function(**arguments(given, context))

        async def run_async(given: Any, context: Context) -> Any:
            return await run(given, context)

        return cls(
            name,
            description or inspect.getdoc(function) or "",
            schema,
            run_async if inspect.iscoroutinefunction(function) else run,
            effect,
            result_schema(function),
            checks_patterns=True,
        )

    def declaration(self) -> Json:
        """As the protocol has it."""
        return {name: value for name, value in vars(self).items() if name != "run"}


def _parameters(
    function: Callable[..., Any], name: str
) -> tuple[Json, Callable[[Any, Context], Json]]:
    """The input's schema, and what makes arguments of an input."""
    # It takes longer to import than a host takes to start, and many programs have no Actions.
    import pydantic

    hints = typing.get_type_hints(function, include_extras=True)
    contexts = [own for own, hint in hints.items() if _is_context(hint) and own != "return"]
    fields: Json = {}
    names = {}
    for own in inspect.signature(function).parameters.values():
        if own.kind not in (own.POSITIONAL_OR_KEYWORD, own.KEYWORD_ONLY):
            raise TypeError(f"A script cannot pass `{own}` to {name}. Give each parameter a name.")
        if own.name not in contexts:
            # Under another name, since a model has attributes such as `json` and `schema` of its own.
            key = f"parameter_{len(fields)}"
            hint: Any = typing.Annotated[hints.get(own.name, Any), pydantic.Field(alias=own.name)]
            fields[key] = (hint, ... if own.default is own.empty else own.default)
            names[key] = own.name
    model = pydantic.create_model(name, __config__=pydantic.ConfigDict(extra="forbid"), **fields)

    def arguments(given: Any, context: Context) -> Json:
        try:
            # Only from JSON does a strict model take text for a date or an enum.
            values = vars(model.model_validate_json(json.dumps(given)))
        except pydantic.ValidationError as error:
            raise wrong_input(error) from error
        return {names[key]: value for key, value in values.items()} | dict.fromkeys(
            contexts, context
        )

    return model.model_json_schema(), arguments


def wrong_input(error: Any) -> TurnboxError:
    """Puts pydantic's complaints into one line."""
    each = (f"{'.'.join(map(str, it['loc']))}: {it['msg']}" for it in error.errors())
    return TurnboxError("bad_request", f"The input is wrong. {'; '.join(each)}.")


def result_schema(function: Callable[..., Any] | None) -> Json | None:
    """None if the function does not say what it returns, or no schema can."""
    import pydantic

    try:
        hint = typing.get_type_hints(function, include_extras=True)["return"]
        return pydantic.TypeAdapter(hint).json_schema(mode="serialization")
    except (KeyError, NameError, TypeError, pydantic.PydanticUserError):
        return None
