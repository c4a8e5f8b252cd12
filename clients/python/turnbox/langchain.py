"""For LangChain and LangGraph: `create_agent(model, tools=[code_tool([weather, search])])`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, Tool
from langchain_core.tools import tool as as_tool
from langchain_core.utils.pydantic import get_fields

from ._actions import Context, result_schema
from ._code_tool import NAME, CodeTool, CodeToolOptions, Wrapped, refuse
from ._types import Language

if TYPE_CHECKING:
    from typing_extensions import Unpack


def code_tool(
    tools: Iterable[BaseTool | Callable[..., Any]], /, **options: Unpack[CodeToolOptions]
) -> BaseTool:
    """One tool, `run_code`, whose scripts can call these."""
    own = CodeTool(
        (_wrap(it if isinstance(it, BaseTool) else as_tool(it)) for it in tools), options
    )

    def run_code(code: str, config: RunnableConfig, language: Language | None = None) -> str:
        return own.run_blocking(code, language, config)

    async def run_code_async(
        code: str, config: RunnableConfig, language: Language | None = None
    ) -> str:
        return await own.run(code, language, config)

    return StructuredTool.from_function(run_code, run_code_async, NAME, own.description)


def _wrap(tool: BaseTool) -> Wrapped:
    shown: Any = tool.tool_call_schema
    schema = shown if isinstance(shown, dict) else shown.model_json_schema()
    if isinstance(tool, Tool) and tool.args_schema is None:
        # It takes one text, and its schema is that of a method of LangChain's own.
        schema = {"type": "object", "properties": tool.args, "required": list(tool.args)}
    elif not isinstance(shown, dict):
        hidden = get_fields(tool.get_input_schema()).keys() - get_fields(shown).keys()
        refuse(tool.name, {"an injected argument": hidden})
    # As it is, a tool may return the text of its failure, which a script would take for a result.
    raising = tool.model_copy(update={"handle_tool_error": False, "handle_validation_error": False})

    async def run(config: RunnableConfig, given: Any, _: Context) -> Any:
        return await raising.ainvoke(given, config)

    def run_blocking(config: RunnableConfig, given: Any, _: Context) -> Any:
        return raising.invoke(given, config)

    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    output = result_schema(function) if tool.response_format == "content" else None
    return Wrapped(tool.name, tool.description, schema, output, False, run, run_blocking)
