"""What every framework's adapter is made of: one tool, whose scripts call the others."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from ._actions import Action
from ._async import AsyncTurn
from ._base import BaseHost
from ._sync import Turn
from ._types import Approver, Json, Language, Outcome, TurnboxError, TurnOptions

NAME = "run_code"


class CodeToolOptions(TurnOptions, total=False):
    """Without `access`, a script has nothing but the tools and any workspace, to read."""

    host: BaseHost
    approver: Approver


@dataclass
class Wrapped:
    """One of the framework's tools."""

    name: str
    description: str | None
    input_schema: Json
    output_schema: Json | None
    needs_approval: bool
    #: Both take what the framework gave, the input and a `Context`.
    run: Callable[..., Any]
    run_blocking: Callable[..., Any] | None = None


def refuse(name: str, features: dict[str, object]) -> None:
    """A script would go round these checks, since only the framework's own loop makes them."""
    for feature, is_used in features.items():
        if is_used:
            raise TypeError(
                f"A script cannot call `{name}`, which has {feature}. Give that tool to the agent itself."
            )


@cache
def _shared_host() -> BaseHost:
    return BaseHost()


class CodeTool:
    """Each call is a turn of its own."""

    def __init__(self, tools: Iterable[Wrapped], options: CodeToolOptions) -> None:
        own: Any = {"from_nothing": options.get("access") is None, **options}
        self._host: BaseHost = own.pop("host", None) or _shared_host()
        self._approver: Approver | None = own.pop("approver", None)
        self._tools = [self._with_a_free_name(tool) for tool in tools]
        for tool in self._tools:
            stance = "ask" if tool.needs_approval else "allow"
            own[stance] = [*own.get(stance, ()), f"action({tool.name})"]
        self._options: TurnOptions = own
        self.description = self._describe()

    def _with_a_free_name(self, tool: Wrapped) -> Wrapped:
        """turnbox has tools of its own with such names as `web_search`."""
        probe = Action(tool.name, "", {}, tool.run)
        try:
            Turn(self._host, [probe], None, {"from_nothing": True})._start().end()
        except TurnboxError as error:
            if error.code != "already_exists":
                raise
            return replace(tool, name=f"my_{tool.name}")
        return tool

    def _actions(self, given: object, *, is_blocking: bool) -> list[Action]:
        def action(tool: Wrapped) -> Action:
            run = tool.run_blocking if is_blocking and tool.run_blocking else tool.run
            about = tool.description or ""
            return Action(
                tool.name,
                about,
                tool.input_schema,
                partial(run, given),
                "write",
                tool.output_schema,
                checks_patterns=True,
            )

        return [action(tool) for tool in self._tools]

    def _describe(self) -> str:
        turn = Turn(
            self._host, self._actions(None, is_blocking=False), self._approver, self._options
        )
        with turn._start() as turn:
            about = next(tool for tool in turn.tools() if tool.name == NAME).description
            return f"{about}\nThe tools:\n{turn.types(only_actions=True)}"

    async def run(self, code: str, language: Language | None, given: object) -> str:
        actions = self._actions(given, is_blocking=False)
        async with AsyncTurn(self._host, actions, self._approver, self._options) as turn:
            return _for_the_model(await turn.run_code(code, language=language))

    def run_blocking(self, code: str, language: Language | None, given: object) -> str:
        actions = self._actions(given, is_blocking=True)
        with Turn(self._host, actions, self._approver, self._options)._checked()._start() as turn:
            return _for_the_model(turn.run_code(code, language=language))


def _for_the_model(outcome: Outcome) -> str:
    """A failure is a result too, from which the model can mend its script."""
    told: Json = {"value": outcome.value}
    if error := outcome.error:
        told = {"error": {"code": error.code, "message": error.message, "line": error.line}}
    unseen = ["Pictures cannot be shown through this tool."] if outcome.images else []
    more = {
        "logs": [log.text for log in outcome.logs],
        "changed": [change.path for change in outcome.changes],
        "warnings": outcome.warnings + unseen,
    }
    return json.dumps(told | {name: it for name, it in more.items() if it}, ensure_ascii=False)
