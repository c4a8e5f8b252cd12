"""The host's functions, which `native/module.c` makes."""

import types
from collections.abc import Callable
from typing import Any

def call(parse_json: Callable[[str], object], name: str, /, *arguments: object) -> Any:
    """Gives `{"Ok": {kind: value}}` or `{"Err": {code, message}}`."""

def compute(
    library: str, function: str, arguments: tuple[object, ...], /
) -> tuple[Any, tuple[str, str] | None]:
    """Gives the value, or else a code and a message."""

def show(media_type: str, data: bytes, /) -> str | None:
    """Gives why the picture cannot be shown, if it cannot."""

def warn(text: str, /) -> None: ...
def set_mode(path: str, mode: int, /) -> None: ...
def refusals() -> tuple[tuple[int, str, str], ...]:
    """The file system's latest, newest first: an error number, a code and a message."""

def count_open_files() -> int: ...
def library_files() -> dict[str, memoryview]:
    """The files of the built-in packages that are no modules, by their paths."""

def compile_script(source: str, name: str, /) -> types.CodeType:
    """The code may `return` and `await`, and returns its last expression."""

def take_unraisable(unraisable: Any, /) -> None:
    """As `sys.unraisablehook`, but the failure to save a file that was dropped is raised after all."""
