"""What `open` and `os` cannot do: text in any Unicode encoding, many files for one call, and searches.

Paths are relative to the workspace. A write creates the folders that it needs.
"""

import builtins
from collections.abc import Iterable, Mapping, Sequence

from ._host import Err, call, failure, fill, record


@record
class Entry:
    name: str
    path: str
    is_folder: bool
    size: int
    modified: str


@record
class Query:
    pattern: str
    path: str | None = None
    include: Sequence[str] = ()
    regex: bool = False
    case_sensitive: bool = True


@record
class Hit:
    path: str
    line: int
    text: str


def read(path: str) -> str:
    """Of UTF-8, or UTF-16 with a byte order mark. Any other is `binary_file`."""
    return str(call("fs.read", path, None))


def read_bytes(path: str) -> bytes:
    return bytes(call("fs.readBytes", path))


def read_many(paths: Iterable[str]) -> builtins.list[str | Err]:
    """For each path, its text or why it has none."""
    files = call("fs.readMany", [*paths], "text", None)
    return [failure(**file["error"]) if "error" in file else file["content"] for file in files]


def list(path: str = ".") -> builtins.list[Entry]:
    entries = call("fs.list", path)
    return [fill(Entry, each | {"is_folder": each["type"] == "folder"}) for each in entries]


def exists(path: str) -> bool:
    return bool(call("fs.exists", path))


def glob(pattern: str, cwd: str | None = None, exclude: Sequence[str] = ()) -> builtins.list[str]:
    """It passes over dependency folders."""
    return [*call("fs.glob", pattern, cwd, [*exclude])]


def search(query: Query) -> builtins.list[Hit]:
    options = (query.path, [*query.include], query.regex, query.case_sensitive, None)
    return [fill(Hit, hit) for hit in call("fs.search", query.pattern, *options)]


def write(path: str, content: str | bytes) -> None:
    write_many({path: content})


def write_many(files: Mapping[str, str | bytes | None]) -> None:
    """All or none of them, as one change. None removes a file."""
    updates = [{"path": path, "content": it, "expect": "any"} for path, it in files.items()]
    call("fs.writeMany", updates)


def edit(path: str, old: str, new: str, replace_all: bool = False) -> None:
    """`old` must be in just one place, unless `replace_all`."""
    call("fs.edit", path, old, new, replace_all, None, None)


def apply_patch(patch: str) -> None:
    call("fs.applyPatch", patch)
