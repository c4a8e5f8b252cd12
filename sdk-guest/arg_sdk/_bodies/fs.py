"""The workspace's files. Each function is one call."""

import base64
import builtins
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._host import call, misuse
from .._values import StrPath, data, many, one_or_many, to_json
from .._values import in_workspace as at
from .streams import FileStream, Watch, note_database

Text = str | None
Flag = bool | None


def label(encoding: Text) -> Text:
    """The encoding of text, if one is stated. The host knows which there are."""
    name = encoding.lower() if encoding else None
    return None if name in ("base64", "bytes") else name


def form(encoding: Text) -> str:
    return "bytes" if encoding and not label(encoding) else "text"


def presented(content: Any, encoding: Text) -> Any:
    return base64.b64encode(content).decode() if (encoding or "").lower() == "base64" else content


def writable(content: object, encoding: Text) -> str | bytes:
    given = data(content, "content")
    is_base64 = isinstance(given, str) and (encoding or "").lower() == "base64"
    return base64.b64decode("".join(str(given).split()), validate=True) if is_base64 else given


def expected(method: str, base_revision: Text, create_only: Flag = False) -> object:
    if base_revision is None:
        return "absent" if create_only else "any"
    if create_only:
        misuse(method, "`create_only` and `base_revision` cannot both hold")
    return {"revision": base_revision}


def receipt(change: Any) -> Any:
    return {**change["files"][0], "change_id": change["change_id"]}


def read(path: StrPath, encoding: Text) -> Any:
    if form(encoding) == "text":
        return call("fs.read", at(path), label(encoding))
    return presented(call("fs.readBytes", at(path)), encoding)


def read_json(path: StrPath, encoding: Text) -> Any:
    return call("fs.readJSON", at(path), label(encoding))


def read_bytes(path: StrPath, offset: int | None, length: int | None) -> Any:
    if offset is None and length is None:
        return note_database(at(path), call("fs.readBytes", at(path)))
    return call("fs.readPart", at(path), offset or 0, length)


def stream(path: StrPath) -> FileStream:
    return FileStream(call("fs.stream", at(path)))


def read_file(path: StrPath, encoding: Text) -> Any:
    file = call("fs.readFile", at(path), form(encoding), label(encoding))
    return {**file, "content": presented(file["content"], encoding)}


def read_many(paths: Iterable[StrPath], encoding: Text) -> Any:
    wanted = [at(path) for path in many(paths, "paths")]
    files = call("fs.readMany", wanted, form(encoding), label(encoding))
    for path, file in zip(wanted, files, strict=True):
        if "error" in file:
            file["path"] = path
        else:
            del file["size"]
            file["content"] = presented(file["content"], encoding)
    return files


def write(
    path: StrPath,
    content: object,
    base_revision: Text,
    create_only: Flag,
    encoding: Text,
    mode: int | None,
) -> Any:
    expect = expected("fs.write", base_revision, create_only)
    return receipt(
        call("fs.write", at(path), writable(content, encoding), expect, label(encoding), mode)
    )


def append(path: StrPath, content: object, encoding: Text) -> Any:
    return receipt(call("fs.append", at(path), writable(content, encoding), label(encoding)))


def write_json(
    path: StrPath, value: object, base_revision: Text, create_only: Flag, encoding: Text
) -> Any:
    expect = expected("fs.writeJSON", base_revision, create_only)
    return receipt(
        call("fs.writeJSON", at(path), to_json(value, 2) + "\n", expect, label(encoding))
    )


def edit_json(
    path: StrPath, pointer: str, value: object, base_revision: Text, encoding: Text
) -> Any:
    text, expect = to_json(value, 2) + "\n", expected("fs.editJSON", base_revision)
    return receipt(call("fs.editJSON", at(path), pointer, text, expect, label(encoding)))


def write_many(updates: Iterable[Mapping[str, Any]]) -> Any:
    def update(
        path: StrPath,
        content: object,
        base_revision: Text = None,
        create_only: Flag = None,
        encoding: Text = None,
        mode: int | None = None,
    ) -> object:
        return {
            "path": at(path),
            "content": None if content is None else writable(content, encoding),
            "expect": expected("fs.writeMany", base_revision, create_only),
            "encoding": label(encoding),
            "mode": mode,
        }

    return call("fs.writeMany", [update(**item) for item in many(updates, "updates")])


def edit(
    path: StrPath,
    old_text: str,
    new_text: str,
    replace_all: Flag,
    base_revision: Text,
    encoding: Text,
) -> Any:
    edited = call(
        "fs.edit", at(path), old_text, new_text, bool(replace_all), base_revision, encoding
    )
    return {**receipt(edited["change"]), "replacements": edited["replacements"]}


def edit_many(edits: Iterable[Mapping[str, Any]]) -> Any:
    def edit(
        path: StrPath,
        old: str,
        new: str,
        replace_all: Flag = None,
        base_revision: Text = None,
        encoding: Text = None,
    ) -> object:
        return [at(path), old, new, bool(replace_all), base_revision, encoding]

    edited = call("fs.editMany", [edit(**item) for item in many(edits, "edits")])
    return {**edited["change"], "replacements": edited["replacements"]}


def apply_patch(patch: str) -> Any:
    return call("fs.applyPatch", patch)


def list(path: StrPath | None) -> Any:
    return call("fs.list", at(path or "."))


def info(path: StrPath) -> Any:
    return call("fs.info", at(path))


def info_many(paths: Iterable[StrPath]) -> Any:
    return call("fs.infoMany", [at(path) for path in many(paths, "paths")])


def exists(path: StrPath) -> Any:
    return call("fs.exists", at(path))


def folder(path: StrPath | None) -> Text:
    """None stands for the workspace's root."""
    found = at(path or ".")
    return None if found == "." else found


def glob(pattern: str, cwd: StrPath | None, exclude: str | Iterable[str] | None) -> Any:
    return call("fs.glob", os.fspath(pattern), folder(cwd), one_or_many(exclude))


def search(
    query: str | re.Pattern[str],
    path: StrPath | None,
    include: str | Iterable[str] | None,
    regex: Flag,
    case_sensitive: Flag,
    encoding: Text,
) -> Any:
    if isinstance(query, re.Pattern):
        if case_sensitive is None:
            case_sensitive = not query.flags & re.IGNORECASE
        query, regex = ("(?x)" if query.flags & re.VERBOSE else "") + query.pattern, True
    return call(
        "fs.search",
        query,
        folder(path),
        one_or_many(include),
        bool(regex),
        bool(case_sensitive),
        encoding,
    )


def mkdir(path: StrPath) -> Any:
    return receipt(call("fs.mkdir", at(path)))


def move(from_: StrPath, to: StrPath, overwrite: Flag) -> Any:
    return receipt(call("fs.move", at(from_), at(to), bool(overwrite)))


def move_many(moves: Iterable[Mapping[str, Any]]) -> Any:
    def move(item: Mapping[str, Any]) -> builtins.list[object]:
        if unknown := item.keys() - {"from", "to", "overwrite"}:
            raise TypeError(f"a move has `from`, `to` and `overwrite`, and no `{min(unknown)}`")
        return [at(item["from"]), at(item["to"]), bool(item.get("overwrite"))]

    return call("fs.moveMany", [move(item) for item in many(moves, "moves")])


def copy(from_: StrPath, to: StrPath, overwrite: Flag) -> Any:
    return receipt(call("fs.copy", at(from_), at(to), bool(overwrite)))


def remove(path: StrPath, recursive: Flag) -> Any:
    return receipt(call("fs.remove", at(path), bool(recursive)))


delete = remove


def watch(
    path: StrPath, callback: Callable[[Any], object], interval_ms: float | None, emit_initial: Flag
) -> Callable[[], None]:
    interval = (250 if interval_ms is None else interval_ms) / 1000
    return Watch(call("fs.watch", at(path)), callback, interval, bool(emit_initial)).stop
