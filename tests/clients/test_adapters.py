"""Each framework's own agent loop, with its scripted model."""

import asyncio
import json
from typing import Annotated

import agents
import agents.testing
import pydantic
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain_core import messages
from langchain_core import tools as langchain_tools
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.runnables import RunnableConfig
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from turnbox import Host, langchain, openai_agents
from turnbox import pydantic_ai as for_pydantic_ai

SCRIPT = """import { tools } from "@arg/sdk";
const reports = await Promise.all(["Oslo", "Rome"].map((city) => tools.weather({ city })));
console.log(await tools.weather({ city: "Atlantis" }).catch((error) => error.message.includes("sunk")));
console.log(await tools.weather({ city: 1 }).catch((error) => error.code));
return [reports.map((it) => it.degrees), await tools.whoami({})];"""
RESULT = {"value": [[4, 4], "ada"], "logs": ["true", "bad_request"]}
PAY = 'import { tools } from "@arg/sdk"; tools.pay({})'

agents.set_tracing_disabled(True)


class Report(pydantic.BaseModel):
    degrees: int


def weather(city: str, days: int = 1) -> Report:
    """Today's weather."""
    if city == "Atlantis":
        raise ValueError("It has sunk.")
    return Report(degrees=len(city) * days)


def pay() -> str:
    """Pays."""
    return "paid"


def web_search(query: str) -> str:
    """turnbox has a tool of this name too."""
    return f"mine: {query}"


def assert_typed(description):
    assert all(it in description for it in ["Today's weather.", "city: string", "degrees: number"])


def in_pydantic_ai(tool, code):
    def model(history, info):
        assert [it.name for it in info.function_tools] == ["run_code"]
        if len(history) == 1:
            return ModelResponse([ToolCallPart("run_code", {"code": code})])
        return ModelResponse([TextPart(history[-1].parts[0].content)])

    agent = pydantic_ai.Agent(FunctionModel(model), tools=[tool], deps_type=str)
    return json.loads(agent.run_sync("Go", deps="ada").output)


def in_openai_agents(tool, code):
    call = agents.testing.function_call("run_code", {"code": code}, call_id="1")
    model = agents.testing.ScriptedModel([[call], [agents.testing.assistant_message("Done")]])
    agent = agents.Agent("tester", model=model, tools=[tool])
    result = asyncio.run(agents.Runner.run(agent, "Go", context="ada"))
    return json.loads(result.new_items[1].output)


class ChatModel(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


def in_langchain(tool, code, is_async):
    call = {"name": "run_code", "args": {"code": code}, "id": "1"}
    said = [messages.AIMessage("", tool_calls=[call]), messages.AIMessage("Done")]
    agent = create_agent(ChatModel(messages=iter(said)), tools=[tool])
    given = {"messages": ["Go"]}, {"configurable": {"user": "ada"}}
    state = asyncio.run(agent.ainvoke(*given)) if is_async else agent.invoke(*given)
    return json.loads(state["messages"][-2].content)


def test_pydantic_ai():
    def whoami(context: pydantic_ai.RunContext[str]) -> str:
        return context.deps

    tool = for_pydantic_ai.code_tool([weather, pydantic_ai.Tool(whoami)])
    assert_typed(tool.description)
    assert in_pydantic_ai(tool, SCRIPT) == RESULT
    assert in_pydantic_ai(tool, "\nnope()")["error"]["line"] == 2


def test_openai_agents():
    @agents.function_tool
    async def whoami(context: agents.RunContextWrapper[str]) -> str:
        return context.context

    own = agents.function_tool(weather, failure_error_function=lambda _, error: str(error))
    tool = openai_agents.code_tool([own, whoami])
    assert_typed(tool.description)
    assert in_openai_agents(tool, SCRIPT) == RESULT


@pytest.mark.parametrize("is_async", [False, True])
def test_langchain(is_async):
    @langchain_tools.tool
    def whoami(config: RunnableConfig) -> str:
        """Who is asking."""
        return config["configurable"]["user"]

    tool = langchain.code_tool([weather, whoami])
    assert_typed(tool.description)
    assert in_langchain(tool, SCRIPT, is_async) == RESULT


@pytest.mark.parametrize(
    ("adapter", "own", "run"),
    [
        (for_pydantic_ai, pydantic_ai.Tool(pay, requires_approval=True), in_pydantic_ai),
        (openai_agents, agents.function_tool(pay, needs_approval=True), in_openai_agents),
    ],
)
def test_a_tool_that_needs_approval_still_does(adapter, own, run):
    assert run(adapter.code_tool([own]), PAY)["error"]["code"] == "permission_denied"
    assert run(adapter.code_tool([own], approver=lambda _: True), PAY) == {"value": "paid"}


def test_a_tool_whose_checks_would_be_skipped_is_refused():
    @langchain_tools.tool
    def injected(user: Annotated[str, langchain_tools.InjectedToolArg]) -> str:
        """A script must not choose the user."""

    class Subclass(langchain_tools.BaseTool):
        def _run(self, user: Annotated[str, langchain_tools.InjectedToolArg] = ""):
            pass

    for adapter, own in [
        (langchain, Subclass(name="own", description="")),
        (for_pydantic_ai, pydantic_ai.Tool(pay, sequential=True)),
        (for_pydantic_ai, pydantic_ai.Tool(pay, prepare=lambda *_: None)),
        (openai_agents, agents.function_tool(pay, is_enabled=False)),
        (langchain, injected),
    ]:
        with pytest.raises(TypeError, match="Give that tool to the agent itself"):
            adapter.code_tool([own])


def test_a_script_has_only_the_tools_unless_it_is_given_more(tmp_path):
    write = 'import { fs } from "@arg/sdk"; await fs.write("a", "x"); 1'
    search = 'from arg_sdk import tools\ntools.my_web_search(query="q")'
    tool = for_pydantic_ai.code_tool([web_search], workspace=tmp_path, language="python")
    assert "def my_web_search(" in tool.description
    assert in_pydantic_ai(tool, search) == {"value": "mine: q"}
    assert not in_pydantic_ai(tool, "open('a', 'w').close()").get("changed")
    tool = for_pydantic_ai.code_tool([pay], workspace=tmp_path, access="approval")
    assert in_pydantic_ai(tool, write) == {"value": 1, "changed": ["a"]}
    assert in_pydantic_ai(tool, PAY) == {"value": "paid"}


def test_no_access_is_the_same_as_none_given():
    with Host() as host:
        host.action(effect="read")(pay)
        tool = for_pydantic_ai.code_tool([weather], host=host, access=None)
        assert in_pydantic_ai(tool, PAY)["error"]["code"] == "permission_denied"


def test_a_tool_of_one_text_and_a_nested_default_work():
    class Page(pydantic.BaseModel):
        limit: int = 10

    def count(page: Page) -> int:
        return page.limit

    call = 'import { tools } from "@arg/sdk"; tools.'
    tool = langchain.code_tool([langchain_tools.Tool("shout", str.upper, "Shouts.")])
    assert in_langchain(tool, call + "shout({ tool_input: 'a' })", False) == {"value": "A"}
    assert json.loads(tool.invoke({"code": "7 // 2", "language": "python"})) == {"value": 3}
    tool = openai_agents.code_tool([agents.function_tool(count)])
    assert in_openai_agents(tool, call + "count({ page: {} })") == {"value": 10}
    with pytest.raises(TypeError, match="@function_tool"):
        openai_agents.code_tool([count])
