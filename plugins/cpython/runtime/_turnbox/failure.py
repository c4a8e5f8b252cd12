"""An exception as a run's failure: its code, its message and the script's own frames."""

import errno
import itertools
import linecache
import sqlite3
import traceback
import types
from collections.abc import Iterator
from typing import Any

import _native
from arg_sdk import SdkError
from arg_sdk._values import WORKSPACE

SCRIPT = "<script>"
MAX_FRAMES = 30

#: A code, a message, a line, a column and a stack. The line is 0 if it is not known.
Failure = tuple[str, str, int, int, str | None]

PLAIN_CODES = {errno.ENOENT: "not_found", errno.EEXIST: "already_exists"}

#: SQLite has words of its own for a file that was refused.
FILE_PROBLEMS = ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_FULL")

#: By a part of an exception's message.
ADVICE = {
    "can't be used in 'await' expression": "The SDK is synchronous here: leave out `await`.",
    "can't start new thread": "A script has one thread. ThreadPoolExecutor and asyncio work, one task at a time.",
    "maximum recursion depth": "Use a loop. sys.setrecursionlimit lifts the limit for plain functions, but not for calls through C, as with functools.cache.",
    "features you requested": 'Give Beautiful Soup "html.parser".',
    "multiprocessing.synchronize": "A script is one process, so use a plain loop.",
}


class ImportRefused(ModuleNotFoundError):
    """An import that this host does not offer."""


def keep_lines(name: str, source: str) -> None:
    """Lets a traceback quote code that is in no file."""
    lines = source.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    linecache.cache[name] = (len(source), None, [line + "\n" for line in lines], name)


def is_own(code: types.CodeType) -> bool:
    return code.co_filename == SCRIPT or code.co_filename.startswith(WORKSPACE + "/")


def hide_our_frames() -> None:
    """From the tracebacks that a script prints by itself."""
    walk = traceback._walk_tb_with_full_positions  # type: ignore[attr-defined]

    def walk_own(tail: types.TracebackType | None) -> Iterator[Any]:
        ours = ("<_turnbox", "<arg_sdk")
        return (step for step in walk(tail) if not step[0].f_code.co_filename.startswith(ours))

    traceback._walk_tb_with_full_positions = walk_own  # type: ignore[attr-defined]


def own_frames(error: BaseException) -> list[tuple[str, str, int, int]]:
    """Each has a function, a file, a line and a column. The innermost is first."""
    frames, step = [], error.__traceback__
    while step:
        code = step.tb_frame.f_code
        if is_own(code):
            _, _, offset, _ = next(
                itertools.islice(code.co_positions(), max(step.tb_lasti, 0) // 2, None)
            )
            text = linecache.getline(code.co_filename, step.tb_lineno or 0)
            column = len(text.encode()[: offset or 0].decode(errors="ignore")) + 1
            frames.append((code.co_qualname, code.co_filename, step.tb_lineno or 0, column))
        step = step.tb_next
    return frames[::-1]


def stack_of(frames: list[tuple[str, str, int, int]]) -> str | None:
    lines = []
    for (function, file, line, column), repeats in itertools.groupby(frames):
        name = "script" if file == SCRIPT else file.removeprefix(WORKSPACE + "/")
        times = sum(1 for _ in repeats)
        lines.append(
            f"    at {function} ({name}:{line}:{column})" + f", {times} times" * (times > 1)
        )
    if len(lines) > MAX_FRAMES:
        lines[MAX_FRAMES - 1 : -1] = [f"    and {len(lines) - MAX_FRAMES} more"]
    return "\n".join(lines) or None


def summary(error: BaseException) -> str:
    """As the last lines of a traceback, with any name that Python would suggest."""
    shown = traceback.TracebackException.from_exception(error, lookup_lines=False, compact=True)
    return "".join(shown.format_exception_only(show_group=True)).strip()


def refusal_behind(error: BaseException) -> tuple[str, str] | None:
    refusals = _native.refusals()
    if isinstance(error, sqlite3.Error) and refusals:
        if not getattr(error, "sqlite_errorname", "").startswith(FILE_PROBLEMS):
            return None
        # When it may not write a file, it goes on to try reading it.
        _, code, message = next((it for it in refusals[:2] if it[0] != errno.ENOENT), refusals[0])
        return code, f"{summary(error)}. {message}"
    if not isinstance(error, OSError):
        return None
    if isinstance(error.__cause__, SdkError) and error.__cause__.message == error.strerror:
        return error.__cause__.code, error.__cause__.message
    for number, code, message in refusals:
        is_missing = (
            number == errno.ENOENT and str(error.filename).rpartition("/")[2] + " " in message
        )
        if number == error.errno and (message == error.strerror or is_missing):
            return code, f"{type(error).__name__}: {message}"
    return (PLAIN_CODES[error.errno], summary(error)) if error.errno in PLAIN_CODES else None


def code_and_message(error: BaseException) -> tuple[str, str]:
    match error:
        case SdkError():
            return str(error.code), str(error.message)
        case ImportRefused():
            return "import_refused", str(error)
        case MemoryError():
            return (
                "memory_exceeded",
                "The script asked for more memory than there is. Hold less at a time.",
            )
        case SystemExit():
            how = (
                f"with the status {error.code}"
                if isinstance(error.code, int)
                else f"with: {error.code}"
            )
            return "script_error", f"The script exited {how}"
        case SyntaxError() if is_compiled_here(error):
            where = (
                ""
                if error.filename in (None, SCRIPT)
                else f" ({error.filename}, line {error.lineno})"
            )
            return "syntax_error", f"{type(error).__name__}: {error.msg}{where}"
    if refusal := refusal_behind(error):
        return refusal
    message = summary(error)
    advice = [advice for part, advice in ADVICE.items() if part in message]
    if cause := error.__cause__:
        advice.append(f"It was caused by {summary(cause)}")
    return "script_error", "\n".join([message, *advice])


def is_compiled_here(error: SyntaxError) -> bool:
    """An XML parser raises one too."""
    is_of_a_module = (error.filename or "").startswith(
        WORKSPACE + "/"
    ) and error.filename in linecache.cache
    return is_of_a_module or not own_frames(error)


def describe(error: BaseException) -> Failure:
    # Of tasks that ran together, the first to fail says most.
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    frames = own_frames(error)
    line, column = next(
        ((line, column) for _, file, line, column in frames if file == SCRIPT), (0, 0)
    )
    if isinstance(error, SyntaxError) and not frames:
        line, column = error.lineno or 0, max(error.offset or 1, 1)
    code, message = (
        text.encode(errors="replace").decode().replace("\0", "\\0")
        for text in code_and_message(error)
    )
    if "object is not callable" in message and "input(" in linecache.getline(SCRIPT, line):
        message += "\n`input` is the run's input. There is nobody to type any."
    return code, message, line, column, stack_of(frames)
