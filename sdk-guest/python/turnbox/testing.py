"""A stand-in for the host, so that a test can call tools as plain functions.

It checks no request. Edits, patches and commands need the real host, which `turnbox plugin test` has.
"""

import base64
import contextlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from . import _host
from ._host import Err, failure, record
from .http import Response


@record
class Request:
    """What a tool has sent. Secrets are still placeholders."""

    method: str
    url: str
    headers: dict[str, str]
    body: bytes


class Host(contextlib.ExitStack):
    """Within `with`, the current folder is a new workspace that has `files`.

    `respond` answers HTTP requests, and `actions` are by id.
    """

    current: "Host | None" = None

    def __init__(
        self,
        files: Mapping[str, str | bytes] | None = None,
        *,
        config: Mapping[str, str] | None = None,
        respond: Callable[[Request], Response] | None = None,
        actions: Mapping[str, Callable[[Any], object]] | None = None,
    ) -> None:
        super().__init__()
        self._files, self._config, self._respond = files or {}, config or {}, respond
        self._actions = actions or {}
        #: The plugin's own.
        self.store: dict[str, Any] = {}

    def __enter__(self) -> Self:
        self.enter_context(contextlib.chdir(self.enter_context(tempfile.TemporaryDirectory())))
        self.callback(_host.config.clear)
        self.callback(setattr, Host, "current", None)
        _host.config.update(self._config)
        Host.current = self
        for path, content in self._files.items():
            write(path, content)
        return self

    def _method(self, name: str, given: dict[str, Any]) -> object:
        match name:
            case "plugin.store.get":
                return {"value": json.loads(json.dumps(self.store.get(given["key"])))}
            case "plugin.store.set":
                self.store[given["key"]] = given["value"]
                return {}
            case "plugin.store.delete":
                return {"deleted": self.store.pop(given["key"], self) is not self}
            case "plugin.store.keys":
                return {"keys": sorted(it for it in self.store if it.startswith(given["prefix"]))}
            case "fetch" if self._respond:
                body = (given.get("text") or "").encode() or base64.b64decode(
                    given.get("base64", "")
                )
                request = Request(given["method"], given["url"], dict(given["headers"]), body)
                response = self._respond(request)
                headers = [(name.lower(), value) for name, value in response.headers.items()]
                encoded = base64.b64encode(response.body)
                return {"status": response.status, "headers": headers, "base64": encoded}
        raise needs_a_host(name)


def needs_a_host(name: str) -> Err:
    advice = "Give testing.Host an answer for it, or use `turnbox plugin test`."
    return failure("unsupported_capability", f"This test has no `{name}`. {advice}")


def write(path: str, content: str | bytes | None) -> None:
    file = Path(path.lstrip("/"))
    if content is None:
        return file.unlink()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)


def read_bytes(path: str) -> bytes:
    if not os.path.isfile(path.lstrip("/")):
        raise failure("not_found", f"{path} does not exist.")
    return Path(path.lstrip("/")).read_bytes()


def read_file(path: str) -> dict[str, Any]:
    try:
        return {"content": read_bytes(path).decode("utf-8-sig")}
    except Err as error:
        return {"error": vars(error.value)}
    except UnicodeDecodeError:
        return {"error": {"code": "binary_file", "message": f"{path} is not text."}}


def glob(pattern: str, cwd: str | None) -> list[str]:
    wants_folders = pattern.endswith("/")
    found = Path(cwd or ".").glob(pattern + "/*" * pattern.endswith("**"))
    return sorted(
        it.as_posix() + "/" * wants_folders for it in found if it.is_dir() == wants_folders
    )


def answer(name: str, *arguments: Any) -> Any:
    host = Host.current
    if not host:
        raise failure("unsupported_capability", "Call this within `with testing.Host():`.")
    match (name, *arguments):
        case "method", method, given:
            return {"output": host._method(method, json.loads(given))}
        case "actions.run", action, given if action in host._actions:
            return {"output": host._actions[action](json.loads(given))}
        case "fs.read", path, _:
            if "error" in (file := read_file(path)):
                raise failure(**file["error"])
            return file["content"]
        case "fs.readBytes", path:
            return read_bytes(path)
        case "fs.readMany", paths, *_:
            return list(map(read_file, paths))
        case "fs.exists", path:
            return Path(path.lstrip("/")).exists()
        case "fs.list", path:
            kinds = {it: "folder" if it.is_dir() else "file" for it in sorted(Path(path).iterdir())}
            return [
                {
                    "name": it.name,
                    "path": it.as_posix(),
                    "type": kind,
                    "modified": "1970-01-01T00:00:00Z",
                }
                | {"size": it.stat().st_size if kind == "file" else 0}
                for it, kind in kinds.items()
            ]
        case "fs.glob", pattern, cwd, exclude:
            left_out = {path for each in exclude for path in glob(f"**/{each}", cwd)}
            return [path for path in glob(pattern, cwd) if path not in left_out]
        case "fs.search", pattern, folder, include, is_regex, is_exact, _:
            wanted = re.compile(
                pattern if is_regex else re.escape(pattern), 0 if is_exact else re.IGNORECASE
            )
            paths = {path for each in include or ["*"] for path in glob(f"**/{each}", folder)}
            return [
                {"path": path, "line": number, "text": line}
                for path in sorted(paths)
                for number, line in enumerate(read_file(path).get("content", "").splitlines(), 1)
                if wanted.search(line)
            ]
        case "fs.writeMany", updates:
            for update in updates:
                write(update["path"], update["content"])
            return None
    raise needs_a_host(arguments[0] if name == "actions.run" else name)
