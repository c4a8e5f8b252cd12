"""The methods that are a tool under another name. The host checks their fields."""

import base64
from collections.abc import Callable, Mapping
from typing import Any

from .._host import call
from .._values import StrPath, in_workspace, to_json
from .actions import output_of


def method(name: str, **fields: object) -> Any:
    given = {field: value for field, value in fields.items() if value is not None}
    return output_of(call("method", name, to_json(given)))


def plain(name: str, part: str | None = None) -> Callable[..., Any]:
    """A method whose parameters are its tool's fields. It gives the output, or this `part` of it."""

    def body(**fields: object) -> Any:
        output = method(name, **fields)
        return output[part] if part else output

    return body


def id_of(given: object, *keys: str) -> object:
    """An id, or what another method gave that has one."""
    if not isinstance(given, Mapping):
        return given
    return next((given[key] for key in keys if key in given), given)


def folder(path: StrPath | None) -> str:
    return in_workspace(path or ".")


class auth:
    @staticmethod
    def principal() -> Any:
        return call("auth.principal")


class code:
    @staticmethod
    def run(command: str, cwd: StrPath | None, timeout_sec: float | None, stdin: str | None) -> Any:
        within = None if folder(cwd) == "." else folder(cwd)
        return method(
            "code.run", command=command, cwd=within, timeout_sec=timeout_sec, stdin_text=stdin
        )


class servers:
    start = plain("servers.start")
    list = plain("servers.list", "servers")

    @staticmethod
    def get(server: object) -> Any:
        return method("servers.get", id=id_of(server, "id", "name"))

    @staticmethod
    def stop(server: object) -> Any:
        return method("servers.stop", id=id_of(server, "id", "name"))


class store:
    get = plain("store.get", "value")
    delete = plain("store.delete", "deleted")
    list = plain("store.list", "keys")

    @staticmethod
    def set(key: str, value: object) -> None:
        output_of(call("method", "store.set", to_json({"key": key, "value": value})))


def about_a_file(name: str) -> Callable[..., Any]:
    return lambda path, **fields: method(name, path=in_workspace(path), **fields)


class documents:
    inspect = about_a_file("documents.inspect")
    read = about_a_file("documents.read")
    search = about_a_file("documents.search")

    @staticmethod
    def render(**fields: object) -> bytes:
        return base64.b64decode(about_a_file("documents.render")(**fields)["png"])


def about_a_chat(name: str) -> Callable[..., Any]:
    return lambda chat, **fields: method(name, chat_id=id_of(chat, "chat_id"), **fields)


class chat:
    list = plain("chat.list", "chats")
    search = plain("chat.search", "messages")
    create = plain("chat.create")
    start = plain("chat.start")
    get = about_a_chat("chat.get")
    send = about_a_chat("chat.send")
    continue_ = about_a_chat("chat.continue")

    @staticmethod
    def status(call: object) -> Any:
        return method("chat.status", call_id=id_of(call, "call_id", "chat_id"))


class workspace:
    list = plain("workspace.list", "workspaces")


class Turn:
    def __getattr__(self, name: str) -> Callable[..., Any]:
        first, *rest = name.split("_")
        return plain("turn." + first + "".join(map(str.title, rest)))

    @staticmethod
    def submit_plan(plan: Mapping[str, object]) -> Any:
        return method("turn.submitPlan", **plan)


turn = Turn()


class Unsupported:
    """A namespace in which every call, however deep, is one that the host does not offer."""

    def __init__(self, name: str) -> None:
        self.__name = name

    def __call__(self, *arguments: object, **options: object) -> Any:
        return call("unsupported", self.__name)

    def __getattr__(self, member: str) -> "Unsupported":
        if member.startswith("_"):
            raise AttributeError(member)
        return Unsupported(f"{self.__name}.{member}")
