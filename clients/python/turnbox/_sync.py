"""The blocking client."""

from __future__ import annotations

import inspect
from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ._actions import Action
from ._base import BaseHost, BaseTurn
from ._connection import result_of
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


class Host(BaseHost):
    """A turnbox process of this program's own. Threads can share one.

    Actions and the approver run on the thread that is waiting for their turn, one at a time.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends every turn and command, and the process."""
        self._close()

    def turn(
        self,
        *,
        actions: Iterable[Action | Callable[..., Any]] = (),
        approver: Approver | None = None,
        **options: Unpack[TurnOptions],
    ) -> Turn:
        """Starts a turn, which has these `actions` as well as the host's."""
        return Turn(self, actions, approver, options)._checked()._start()

    def approvals(self, *, tenant: str | None = None) -> list[PendingApproval]:
        """The questions at which runs have paused."""
        return approvals_from(self._request("approvals.list", {"tenant": tenant}))

    def approve(self, approval_id: str, *, always: bool = False, tenant: str | None = None) -> None:
        """Says yes to one. `resume` then goes on with its run."""
        params = {"approval_id": approval_id, "always": always, "tenant": tenant}
        self._request("approvals.approve", params)

    def deny(
        self, approval_id: str, reason: str | None = None, *, tenant: str | None = None
    ) -> None:
        """Says no to one."""
        params = {"approval_id": approval_id, "reason": reason, "tenant": tenant}
        self._request("approvals.deny", params)

    def _check(self, action: Action) -> None:
        _refuse_async(action.run, action.name)

    def _request(self, method: str, params: Json) -> Any:
        answers: list[Json] = []
        connection = self._connect()
        connection.request(method, params, answers.append)
        connection.wait_until(lambda: bool(answers))
        return result_of(answers[0])


def _refuse_async(function: object, name: str) -> None:
    if inspect.iscoroutinefunction(function):
        raise TypeError(f"{name} is async, which a Host cannot wait for. Use an AsyncHost.")


class Turn(BaseTurn):
    """One turn of an agent, with the authority that it was started with."""

    def _checked(self) -> Self:
        _refuse_async(self._approver, "The approver")
        for action in self._actions.values():
            _refuse_async(action.run, action.name)
        return self

    def _start(self) -> Self:
        self._asked: deque[Json] = deque()
        self._connection = self._host._connect()
        self.id = self._request("turn.start", self._start_params())["turn_id"]
        self._connection.turns[self.id] = self._asked.append
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def run_code(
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
        return outcome_from(self._request("turn.run_code", params, on_log))

    def resume(self, run_id: str) -> Outcome:
        """Goes on with a run that paused for an approval."""
        return outcome_from(self._request("turn.resume", {"turn_id": self.id, "run_id": run_id}))

    def call(self, tool: str, input: Any = None) -> Any:
        """Calls a tool or an Action. A failure raises `TurnboxError`."""
        return self._request("turn.call", {"turn_id": self.id, "tool": tool, "input": input})

    def tools(self, *, common: bool = False) -> list[ToolInfo]:
        """The tools to tell a model of: all that the turn has, or only the `common` ones."""
        found = self._request("turn.tools", {"turn_id": self.id, "common": common})
        return [build(ToolInfo, each) for each in found]

    def types(self, *, only_actions: bool = False) -> str:
        """Declarations of the SDK and the Actions, in the turn's language."""
        return str(self._request("turn.types", {"turn_id": self.id, "only_actions": only_actions}))

    def end(self) -> None:
        """Ends the turn and its commands."""
        try:
            self._request("turn.end", {"turn_id": self.id})
        except TurnboxError:
            # A host that has gone has no turns.
            if self._connection.is_open:
                raise
        finally:
            self._connection.turns.pop(self.id, None)

    def _request(
        self, method: str, params: Json, on_log: Callable[[Log], object] | None = None
    ) -> Any:
        inbox: deque[Json] = deque()
        number = self._connection.request(method, params, inbox.append)
        self._under_way.add(number)
        try:
            while True:
                self._connection.wait_until(lambda: bool(inbox or self._asked))
                if not inbox:
                    self._answer_one()
                elif "method" not in (message := inbox.popleft()):
                    break
                elif on_log:
                    on_log(build(Log, message["params"]))
        except BaseException:
            self._connection.cancel(number)
            raise
        finally:
            self._under_way.discard(number)
        return result_of(message)

    def _answer_one(self) -> None:
        try:
            request = self._asked.popleft()
        except IndexError:
            # Another thread has taken it.
            return
        if "id" not in request or not self._connection.is_awaited(request["id"]):
            return
        try:
            function, arguments = self._callback(request)
            result = function(*arguments)
            is_decision = request["method"] == "approve"
            self._connection.answer(
                request["id"], decision_to_json(result) if is_decision else result
            )
        except BaseException as cause:
            self._report(request, cause)
            if not isinstance(cause, Exception):
                raise
