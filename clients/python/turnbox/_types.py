"""What a host is given, and what it gives back."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, Literal, TypedDict, TypeVar

Json = dict[str, Any]
Effect = Literal["read", "web", "write", "command", "server"]
Language = Literal["javascript", "python"]
Mode = Literal["apply", "atomic", "dry_run"]
T = TypeVar("T")


class TurnboxError(Exception):
    """A call failed. An Action can raise one, to give a script a `code` that it can act on."""

    def __init__(self, code: str, message: str, approval_id: str | None = None) -> None:
        super().__init__(code, message, approval_id)
        self.code = code
        self.message = message
        self.approval_id = approval_id

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class TurnOptions(TypedDict, total=False):
    """A turn's grant, its tenant and its limits. With none of these it can only compute and read."""

    workspace: str | os.PathLike[str]
    access: Literal["read-only", "approval", "full"]
    allow: Sequence[str]
    ask: Sequence[str]
    deny: Sequence[str]
    from_nothing: bool
    agent: str
    tenant: str
    limits: Mapping[str, int | str]
    language: Language
    imports: Literal["sdk", "workspace"]
    sandbox: Literal["none", "native", "docker"] | Mapping[str, Any]
    scripts_ask: bool
    pause_unattended: bool
    record: bool
    secrets: Sequence[str]
    pass_env: Sequence[str]
    without: Sequence[Literal["code", "servers", "web"]]
    tools: Sequence[str]
    planning: bool
    checkpoints: bool
    checkpoint_max_bytes: int
    time_zone: str
    locale: str
    pause_repeats: bool
    outside_writes: bool
    worktree: bool
    worktree_setup: str
    done_when: Mapping[str, Any]


@cache
def _names(kind: Any) -> frozenset[str]:
    return frozenset(own.name for own in fields(kind))


def build(kind: type[T], given: Json) -> T:
    """Leaves out any field that a later host has added."""
    names = _names(kind)  # type: ignore[arg-type]
    if not given.keys() <= names:
        given = {name: value for name, value in given.items() if name in names}
    return kind(**given)


@dataclass(slots=True)
class Log:
    """A line that a script printed."""

    level: str
    text: str


@dataclass(slots=True)
class ScriptError:
    """Why a script failed. With the code `approval_pending`, it has only paused."""

    code: str
    message: str
    line: int | None = None
    column: int | None = None
    stack: str | None = None
    approval_id: str | None = None


@dataclass(slots=True)
class SdkCall:
    """A call that a script made."""

    name: str
    ok: bool
    action: str | None = None
    error: str | None = None
    duration_ms: float = 0


@dataclass(slots=True)
class Change:
    """A path that a script changed. The tool `undo_change` takes its `change_id`."""

    path: str
    kind: str
    change_id: str | None = None


@dataclass(slots=True)
class Image:
    """A picture for the model, in Base64."""

    media_type: str
    data: str


@dataclass(slots=True)
class Outcome:
    """How a run ended. A script's failure is here, and is not raised."""

    ok: bool
    value: Any
    error: ScriptError | None = None
    logs: list[Log] = field(default_factory=list)
    calls: list[SdkCall] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    run_id: str | None = None
    diff: str | None = None
    notice: str | None = None
    duration_ms: float = 0


def outcome_from(given: Json) -> Outcome:
    for name, kind in ("logs", Log), ("calls", SdkCall), ("changes", Change), ("images", Image):
        if given.get(name):
            given[name] = [build(kind, each) for each in given[name]]
    if given.get("error"):
        given["error"] = build(ScriptError, given["error"])
    return build(Outcome, given)


@dataclass(slots=True)
class ToolInfo:
    """A tool, as a model is to be told of it."""

    name: str
    description: str
    input_schema: Json
    is_read_only: bool
    is_destructive: bool
    is_open_world: bool
    output_schema: Json | None = None


@dataclass(slots=True)
class ApprovalRequest:
    """A call that needs a person's approval. A model wrote its `input`."""

    agent: str
    turn_id: str
    call_id: str
    tool: str
    input: Any
    sandbox: str
    reason: str
    rules: list[str]
    tenant: str | None = None
    line: Json | None = None
    diff: str | None = None


@dataclass(slots=True)
class PendingApproval:
    """A question that waits in the state folder. Its times are in RFC 3339."""

    id: str
    run_id: str | None
    asked: str
    expires: str
    request: ApprovalRequest


def approvals_from(given: list[Json]) -> list[PendingApproval]:
    return [
        build(PendingApproval, {**each, "request": build(ApprovalRequest, each["request"])})
        for each in given
    ]


@dataclass(frozen=True, slots=True)
class Refusal:
    """A no, with a reason that the agent is told."""

    reason: str


Decision = bool | Literal["once", "always", "rule", "later", "no"] | Refusal
Approver = Callable[[ApprovalRequest], Decision | Awaitable[Decision]]


def decision_to_json(decision: object) -> Json:
    """Anything that is not plainly a yes is a no."""
    if isinstance(decision, Refusal):
        return {"decision": "no", "reason": decision.reason}
    if isinstance(decision, bool):
        return {"decision": "once" if decision else "no"}
    if decision in ("once", "always", "rule", "later", "no"):
        return {"decision": decision}
    raise TypeError(
        f"An approver returned {decision!r}. Return True, False, 'always', 'rule', 'later' or a Refusal."
    )
