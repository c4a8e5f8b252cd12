"""The client for asyncio."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING, Any

from ._actions import Action
from ._base import BaseHost, BaseTurn
from ._connection import Connection, Receiver, result_of
from ._types import (
    Approver,
    Json,
    Language,
    Log,
    Mode,
    Outcome,
    PendingApproval,
    ToolInfo,
    TurnboxError,
    TurnOptions,
    approvals_from,
    build,
    decision_to_json,
    outcome_from,
)

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


def _on_this_loop(receiver: Receiver) -> Receiver:
    """Passes messages from the reading thread, with the context variables that hold now."""
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()

    def pass_on(message: Json) -> None:
        # Once a loop is closed, nobody waits on it.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(receiver, message, context=context)

    return pass_on


async def _request(
    connection: Connection,
    method: str,
    params: Json,
    under_way: set[int],
    on_log: Callable[[Log], object] | None = None,
) -> Any:
    inbox: asyncio.Queue[Json] = asyncio.Queue()
    connection.read_in_background()
    number = connection.request(method, params, _on_this_loop(inbox.put_nowait))
    under_way.add(number)
    try:
        while "method" in (message := await inbox.get()):
            if on_log and inspect.isawaitable(told := on_log(build(Log, message["params"]))):
                await told
    except BaseException:
        connection.cancel(number)
        raise
    finally:
        under_way.discard(number)
    return result_of(message)


class AsyncHost(BaseHost):
    """A turnbox process of this program's own. Cancelling a task cancels its call.

    Actions and the approver run side by side: async ones as tasks, and the others on threads.
    """

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends every turn and command, and the process."""
        await asyncio.to_thread(self._close)

    def turn(
        self,
        *,
        actions: Iterable[Action | Callable[..., Any]] = (),
        approver: Approver | None = None,
        **options: Unpack[TurnOptions],
    ) -> AsyncTurn:
        """Gives a turn, which `await` or `async with` starts. It has these `actions` as well as the host's."""
        return AsyncTurn(self, actions, approver, options)

    async def approvals(self, *, tenant: str | None = None) -> list[PendingApproval]:
        """The questions at which runs have paused."""
        return approvals_from(await self._request("approvals.list", {"tenant": tenant}))

    async def approve(
        self, approval_id: str, *, always: bool = False, tenant: str | None = None
    ) -> None:
        """Says yes to one. `resume` then goes on with its run."""
        params = {"approval_id": approval_id, "always": always, "tenant": tenant}
        await self._request("approvals.approve", params)

    async def deny(
        self, approval_id: str, reason: str | None = None, *, tenant: str | None = None
    ) -> None:
        """Says no to one."""
        params = {"approval_id": approval_id, "reason": reason, "tenant": tenant}
        await self._request("approvals.deny", params)

    async def _request(self, method: str, params: Json) -> Any:
        return await _request(self._connect(), method, params, set())


class AsyncTurn(BaseTurn):
    """One turn of an agent, with the authority that it was started with."""

    async def __aenter__(self) -> Self:
        if not self.id:
            self._answering: dict[int, asyncio.Task[None]] = {}
            self._connection = self._host._connect()
            request = _request(self._connection, "turn.start", self._start_params(), set())
            starting = asyncio.ensure_future(request)
            try:
                self.id = (await asyncio.shield(starting))["turn_id"]
            except asyncio.CancelledError:
                starting.add_done_callback(self._end_unwanted)
                raise
            self._connection.turns[self.id] = _on_this_loop(self._hear)
        return self

    def _end_unwanted(self, starting: asyncio.Future[Json]) -> None:
        if not starting.cancelled() and not starting.exception():
            with contextlib.suppress(TurnboxError):
                self._connection.request("turn.end", starting.result(), lambda _: None)

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aexit__(self, *_: object) -> None:
        await self.end()

    async def run_code(
        self,
        code: str | None = None,
        *,
        path: str | None = None,
        language: Language | None = None,
        input: Any = None,
        mode: Mode = "apply",
        on_log: Callable[[Log], object] | None = None,
    ) -> Outcome:
        """Runs `code`, or the script at `path` in the workspace. `on_log` gets each line as it is printed."""
        params = self._run_params(code, path, language, input, mode, on_log is not None)
        return outcome_from(await self._request("turn.run_code", params, on_log))

    async def resume(self, run_id: str) -> Outcome:
        """Goes on with a run that paused for an approval."""
        return outcome_from(
            await self._request("turn.resume", {"turn_id": self.id, "run_id": run_id})
        )

    async def call(self, tool: str, input: Any = None) -> Any:
        """Calls a tool or an Action. A failure raises `TurnboxError`."""
        return await self._request("turn.call", {"turn_id": self.id, "tool": tool, "input": input})

    async def tools(self, *, common: bool = False) -> list[ToolInfo]:
        """The tools to tell a model of: all that the turn has, or only the `common` ones."""
        found = await self._request("turn.tools", {"turn_id": self.id, "common": common})
        return [build(ToolInfo, each) for each in found]

    async def types(self, *, only_actions: bool = False) -> str:
        """Declarations of the SDK and the Actions, in the turn's language."""
        return str(
            await self._request("turn.types", {"turn_id": self.id, "only_actions": only_actions})
        )

    async def end(self) -> None:
        """Ends the turn and its commands."""
        try:
            await self._request("turn.end", {"turn_id": self.id})
        except TurnboxError:
            # A host that has gone has no turns.
            if self._connection.is_open:
                raise
        finally:
            self._connection.turns.pop(self.id, None)

    async def _request(
        self, method: str, params: Json, on_log: Callable[[Log], object] | None = None
    ) -> Any:
        if not self.id:
            raise TypeError("The turn has not started. Use `await host.turn()` or `async with`.")
        return await _request(self._connection, method, params, self._under_way, on_log)

    def _hear(self, message: Json) -> None:
        if "id" in message:
            task = self._answering[message["id"]] = asyncio.create_task(self._answer(message))
            task.add_done_callback(lambda _: self._answering.pop(message["id"]))
        elif cancelled := self._answering.get(message["params"]["id"]):
            cancelled.cancel()

    async def _answer(self, request: Json) -> None:
        try:
            function, arguments = self._callback(request)
            if inspect.iscoroutinefunction(function):
                result = function(*arguments)
            else:
                result = await asyncio.to_thread(function, *arguments)
            if inspect.isawaitable(result):
                result = await result
            is_decision = request["method"] == "approve"
            self._connection.answer(
                request["id"], decision_to_json(result) if is_decision else result
            )
        except BaseException as cause:
            self._report(request, cause)
            if not isinstance(cause, Exception):
                raise
