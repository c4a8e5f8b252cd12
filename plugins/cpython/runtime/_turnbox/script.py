"""One run: the script's text, its globals and its result."""

import _random
import asyncio
import inspect
import json
import linecache
import os
import random
import re
import sys
import types

import _native
from arg_sdk import _host
from arg_sdk._values import WORKSPACE, Plain

from .failure import SCRIPT, Failure, describe, keep_lines
from .files import close_all
from .imports import explained

#: A Markdown fence around the whole text. What follows its closing line is prose.
FENCE = re.compile(
    r"(\s*?)[ \t]*(`{3,}|~{3,})[^`\r\n]*(.*?)(?:[\r\n][ \t]*\2[`~]*[ \t]*(?:[\r\n].*)?|\2\s*|)",
    re.DOTALL,
)

encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
main = sys.modules["__main__"].__dict__
generator = random.random.__self__  # type: ignore[attr-defined]


def unwrapped(source: str) -> str:
    """Every line keeps its number."""
    source = source.removeprefix("\ufeff")
    fenced = ("```" in source or "~~~" in source) and FENCE.fullmatch(source)
    return fenced[1] + fenced[3] if fenced else source


def evaluate(source: str, input: str | None) -> object:
    _random.Random.seed(generator, int.from_bytes(os.urandom(32)))
    main["input"] = None if input is None else json.loads(input)
    if "__file__" in source:
        main["__file__"] = f"{WORKSPACE}/{_host.call('scriptPath') or 'script.py'}"
    keep_lines(SCRIPT, source)
    if "\0" in source:
        raise SyntaxError("the script has a NUL in it; save it as UTF-8")
    code = _native.compile_script(source, SCRIPT)
    try:
        value = eval(code, main)
        return asyncio.run(value) if code.co_flags & inspect.CO_COROUTINE else value
    except ModuleNotFoundError as error:
        raise explained(error) from None
    except SystemExit as exit:
        if exit.code not in (None, 0):
            raise
        return None


def run(source: str, input: str | None, result_bytes: int, reports_lines: bool) -> bytes | Failure:
    if reports_lines:
        _host.report_line = report_line
    ended: bytes | Failure
    try:
        value = evaluate(unwrapped(source), input)
        ended = encode(Plain(lenient=True, limit=result_bytes).value(value)).encode(
            errors="replace"
        )
        del value
    except BaseException as error:  # noqa: BLE001
        ended = describe(error)
    try:
        close_all(main, "__del__" in source)
    except BaseException as error:  # noqa: BLE001
        if isinstance(ended, bytes):
            return describe(error)
        _native.warn(f"A file could not be closed: {describe(error)[1]}")
    return ended


def report_line() -> None:
    frame: types.FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename != SCRIPT:
        frame = frame.f_back
    line = frame and [frame.f_lineno, linecache.getline(SCRIPT, frame.f_lineno).strip()]
    _native.call(json.loads, "line", line)
