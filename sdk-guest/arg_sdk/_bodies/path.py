"""POSIX paths, as the JavaScript SDK has them. The current folder is the workspace's root, `/`."""

import pathlib
import posixpath
from collections.abc import Mapping
from typing import Any

from .._values import StrPath

sep, delimiter = "/", ":"


def normalize(path: StrPath) -> str:
    text = posixpath.normpath(path).replace("//", "/")
    return text + "/" if str(path).endswith("/") and text != "/" else text


def join(*parts: StrPath) -> str:
    return normalize("/".join(filter(None, map(str, parts))))


def dirname(path: StrPath) -> str:
    return posixpath.dirname(str(path).rstrip("/") or str(path)[:1]) or "."


def basename(path: StrPath, suffix: str | None) -> str:
    name = posixpath.basename(str(path).rstrip("/"))
    return name.removesuffix(suffix or "") or name


def extname(path: StrPath) -> str:
    return posixpath.splitext(basename(path, None))[1]


def resolve(*paths: StrPath) -> str:
    return posixpath.normpath(posixpath.join("/", *paths)).replace("//", "/")


def relative(from_: StrPath, to: StrPath) -> str:
    way = posixpath.relpath(resolve(to), resolve(from_))
    return "" if way == "." else way


def is_absolute(path: StrPath) -> bool:
    return posixpath.isabs(path)


def parse(path: StrPath) -> Any:
    base, ending = basename(path, None), extname(path)
    folder = dirname(path) if "/" in str(path).rstrip("/") or is_absolute(path) else ""
    root = "/" if is_absolute(path) else ""
    return {
        "root": root,
        "dir": folder,
        "base": base,
        "ext": ending,
        "name": base.removesuffix(ending),
    }


def format(parts: Mapping[str, str]) -> str:
    ending = parts.get("ext", "")
    base = parts.get("base") or parts.get("name", "") + (ending and "." + ending.removeprefix("."))
    return posixpath.join(parts.get("dir") or parts.get("root", ""), base)


def matches_glob(path: StrPath, pattern: str) -> bool:
    return pathlib.PurePosixPath(path).full_match(pattern)
