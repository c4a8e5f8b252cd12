"""For pydantic-ai: `Agent(model, tools=[code_tool([weather, search])])`."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError
from pydantic_ai import ModelRetry, RunContext, Tool, ToolReturn

from ._actions import Context, wrong_input
from ._code_tool import NAME, CodeTool, CodeToolOptions, Wrapped, refuse
from ._types import Language, TurnboxError

if TYPE_CHECKING:
    from typing_extensions import Unpack


def code_tool(
    tools: Iterable[Tool[Any] | Callable[..., Any]], /, **options: Unpack[CodeToolOptions]
) -> Tool[Any]:
    """One tool, `run_code`, whose scripts can call these."""
    own = CodeTool((_wrap(it if isinstance(it, Tool) else Tool(it)) for it in tools), options)

    async def run_code(
        context: RunContext[Any], code: str, language: Language | None = None
    ) -> str:
        return await own.run(code, language, context)

    return Tool(run_code, takes_ctx=True, name=NAME, description=own.description)


def _wrap(tool: Tool[Any]) -> Wrapped:
    refuse(
        tool.name,
        {
            "`prepare`": tool.prepare,
            "an `args_validator`": tool.args_validator,
            "`sequential`": tool.sequential,
        },
    )
    schema = tool.function_schema

    async def run(context: RunContext[Any], given: Any, call: Context) -> Any:
        try:
            arguments = schema.validator.validate_json(
                json.dumps(given), context=context.validation_context
            )
        except ValidationError as error:
            raise wrong_input(error) from error
        context = replace(
            context,
            tool_name=tool.name,
            tool_call_id=call.call_id,
            tool_call_approved=tool.requires_approval,
        )
        try:
            result = await asyncio.wait_for(schema.call(arguments, context), tool.timeout)
        except ModelRetry as retry:
            raise TurnboxError("bad_request", retry.message) from retry
        return result.return_value if isinstance(result, ToolReturn) else result

    output = schema.return_schema or None
    return Wrapped(
        tool.name, tool.description, schema.json_schema, output, tool.requires_approval, run
    )
