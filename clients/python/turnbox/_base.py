"""What the blocking client and the async one share."""

from __future__ import annotations

import logging
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar, overload

from . import _binary
from ._actions import Action, Context
from ._connection import Connection
from ._types import (
    ApprovalRequest,
    Approver,
    Effect,
    Json,
    Language,
    Mode,
    TurnboxError,
    TurnOptions,
    build,
)

Function = TypeVar("Function", bound=Callable[..., Any])
Path = str | os.PathLike[str]

logger = logging.getLogger("turnbox")


class BaseHost:
    def __init__(
        self,
        *,
        approver: Approver | None = None,
        config: Path | None = None,
        home: Path | None = None,
        limits: Mapping[str, int | str] | None = None,
        keep_runs: bool = False,
        binary: Path | None = None,
    ) -> None:
        """The process starts with the first turn.

        approver: Answers calls that need approval. With none, they are refused.
        config: A configuration file, as the command has. None is read unless it is given.
        home: The state folder.
        limits: Such as `{"timeout": "5s", "max_calls": 500}`.
        keep_runs: Whether to keep each run for `turnbox runs` and the console.
        binary: Another build of the command than this package's.
        """
        self._approver = approver
        self._binary = binary
        self._settings: Json = {
            "config": config and os.path.abspath(config),
            "home": home and os.path.abspath(home),
            "limits": dict(limits or {}),
            "keep_runs": keep_runs,
        }
        self._actions: dict[str, Action] = {}
        self._connection: Connection | None = None
        self._connecting = threading.Lock()

    @overload
    def action(self, function: Function, /) -> Function: ...

    @overload
    def action(
        self,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        effect: Effect = "write",
    ) -> Callable[[Function], Function]: ...

    def action(self, function: Any = None, /, **details: Any) -> Any:
        """Makes a function an Action of each later turn. Unless its effect is "read", it needs approval."""

        def add(function: Function) -> Function:
            action = Action.of(function, **details)
            self._check(action)
            self._actions[action.name] = action
            return function

        return add if function is None else add(function)

    def _check(self, action: Action) -> None:
        """Raises if this kind of host cannot run it."""

    def _connect(self) -> Connection:
        with self._connecting:
            if self._connection is None or not self._connection.is_open:
                self._close()
                binary = os.fspath(self._binary or _binary.find())
                self._connection = Connection(binary, self._settings)
                weakref.finalize(self, self._connection.abandon)
            return self._connection

    def _close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()


class BaseTurn:
    def __init__(
        self,
        host: BaseHost,
        actions: Iterable[Action | Callable[..., Any]],
        approver: Approver | None,
        options: TurnOptions,
    ) -> None:
        own = [it if isinstance(it, Action) else Action.of(it) for it in actions]
        # It also keeps the host from being collected.
        self._host = host
        self._actions = host._actions | {action.name: action for action in own}
        self._approver = approver or host._approver
        self._options = options
        self._under_way: set[int] = set()
        self._connection: Connection
        #: Empty until the turn has started.
        self.id = ""

    def _start_params(self) -> Json:
        grant: Json = {name: value for name, value in self._options.items() if value is not None}
        if grant.get("workspace") == "":
            raise TurnboxError("bad_request", "`workspace` is empty. Name a folder, or give None.")
        if "workspace" in grant:
            grant["workspace"] = os.path.abspath(os.path.expanduser(grant["workspace"]))
        if grant.get("sandbox") in ("native", "docker"):
            grant["sandbox"] = {grant["sandbox"]: {}}
        return {
            "tenant": grant.pop("tenant", None),
            "limits": dict(grant.pop("limits", {})),
            "grant": grant,
            "actions": [action.declaration() for action in self._actions.values()],
            "approver": self._approver is not None,
        }

    def _run_params(
        self,
        code: str | None,
        path: str | None,
        language: Language | None,
        input: Any,
        mode: Mode,
        logs: bool,
    ) -> Json:
        given = {"code": code, "path": path, "language": language, "input": input, "mode": mode}
        script = {name: value for name, value in given.items() if value is not None}
        return {"turn_id": self.id, "script": script, "logs": logs}

    def _callback(self, request: Json) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        """The function that answers a request of the host's, and its arguments."""
        params = request["params"]
        if request["method"] == "approve" and self._approver:
            return self._approver, (build(ApprovalRequest, params),)
        context = Context(params["tenant"], params["agent"], params["turn_id"], params["call_id"])
        return self._actions[params["name"]].run, (params["input"], context)

    def _report(self, request: Json, cause: BaseException) -> None:
        """The script learns what was raised. Only the program's own log has where."""
        if isinstance(cause, Exception) and not isinstance(cause, TurnboxError):
            name = request["params"].get("name", "The approver")
            logger.warning("%s failed", name, exc_info=cause)
        self._connection.refuse(request["id"], cause)

    def cancel(self) -> None:
        """Stops the turn's calls that are under way, which raise `cancelled`. Any thread can do this."""
        for number in self._under_way.copy():
            self._connection.cancel(number)
