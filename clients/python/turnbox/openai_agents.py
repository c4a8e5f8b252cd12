"""For OpenAI's Agents SDK: `Agent(name, tools=[code_tool([weather, search])])`."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from agents import FunctionTool, function_tool
from agents.tool import (
    invoke_function_tool,
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext

from ._actions import Context, result_schema
from ._code_tool import NAME, CodeTool, CodeToolOptions, Wrapped, refuse
from ._types import Language, TurnboxError

if TYPE_CHECKING:
    from typing_extensions import Unpack


def code_tool(tools: Iterable[FunctionTool], /, **options: Unpack[CodeToolOptions]) -> FunctionTool:
    """One tool, `run_code`, whose scripts can call these."""
    own = CodeTool(map(_wrap, tools), options)

    async def run_code(
        context: ToolContext[Any], code: str, language: Language | None = None
    ) -> str:
        return await own.run(code, language, context)

    return function_tool(run_code, name_override=NAME, description_override=own.description)


def _wrap(tool: FunctionTool) -> Wrapped:
    if not isinstance(tool, FunctionTool):
        raise TypeError(
            f"A script cannot call {tool!r}. Make a tool of a function with `@function_tool`."
        )
    guardrails = tool.tool_input_guardrails or tool.tool_output_guardrails
    refuse(tool.name, {"guardrails": guardrails, "`is_enabled`": tool.is_enabled is not True})
    # As it is, a tool returns the text of its failure, which a script would take for a result.
    raising = set_function_tool_failure_error_function(copy.copy(tool), None)
    raising.timeout_behavior = "raise_exception"

    async def run(outer: ToolContext[Any], given: Any, call: Context) -> Any:
        arguments = json.dumps(given)
        context = ToolContext.from_agent_context(
            outer, call.call_id, tool_name=tool.name, tool_arguments=arguments
        )
        try:
            return await invoke_function_tool(
                function_tool=raising, context=context, arguments=arguments
            )
        except Exception as error:
            told = await maybe_invoke_function_tool_failure_error_function(
                function_tool=tool, context=context, error=error
            )
            raise TurnboxError("internal", told or "The tool failed.") from error

    output = tool.output_json_schema or result_schema(getattr(tool, "__wrapped__", None))
    schema = _with_defaults_optional(tool.params_json_schema)
    return Wrapped(
        tool.name, tool.description, schema, output, tool.needs_approval is not False, run
    )


def _with_defaults_optional(schema: dict[str, Any]) -> dict[str, Any]:
    """A strict schema requires every parameter, for the model's sake. A script can leave out one with a default."""
    fields = schema.get("properties", {})

    def is_needed(name: str) -> bool:
        return "default" not in fields[name] and {"type": "null"} not in fields[name].get(
            "anyOf", ()
        )

    inner = {name: _with_defaults_optional(it) for name, it in schema.get("$defs", {}).items()}
    required = list(filter(is_needed, schema.get("required", ())))
    return {**schema, "$defs": inner, "required": required}
