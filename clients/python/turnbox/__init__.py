"""Runs what AI agents write, with exactly the authority of the agent's current turn."""

from ._actions import Action, Context
from ._async import AsyncHost, AsyncTurn
from ._sync import Host, Turn
from ._types import (
    ApprovalRequest,
    Approver,
    Change,
    Decision,
    Effect,
    Image,
    Log,
    Outcome,
    PendingApproval,
    Refusal,
    ScriptError,
    SdkCall,
    ToolInfo,
    TurnboxError,
    TurnOptions,
)

__all__ = [
    "Action",
    "ApprovalRequest",
    "Approver",
    "AsyncHost",
    "AsyncTurn",
    "Change",
    "Context",
    "Decision",
    "Effect",
    "Host",
    "Image",
    "Log",
    "Outcome",
    "PendingApproval",
    "Refusal",
    "ScriptError",
    "SdkCall",
    "ToolInfo",
    "Turn",
    "TurnOptions",
    "TurnboxError",
]
