"""Write a turnbox plugin as annotated functions, whose JSON Schemas are derived.

`open`, `os` and `pathlib` reach the workspace. The modules `http`, `store` and `workspace` have the
rest of the host, and `testing` stands in for it in a test.
"""

import json
from typing import Any

from . import _host
from ._host import Err, config, failure, record
from ._plugin import Plugin
from ._schema import Picture

__all__ = [
    "Err",
    "Outcome",
    "Picture",
    "Plugin",
    "config",
    "failure",
    "run_action",
    "run_command",
]


def run_action(action: str, arguments: object) -> Any:
    """Runs a built-in tool or an embedder's Action, and gives its output."""
    return _host.output_of(_host.call("actions.run", action, json.dumps(arguments)))


@record
class Outcome:
    """How a command ended. It has no `exit_code` if it was killed."""

    status: str
    exit_code: int | None
    timed_out: bool
    stdout: str
    stderr: str
    truncated: bool
    duration_ms: int


def run_command(command: str, stdin: str | None = None) -> Outcome:
    """Runs a shell command in the workspace, and waits for it. Use `shlex.quote` on any input."""
    return _host.fill(Outcome, _host.method("code.run", command=command, stdin_text=stdin))
