"""Every tool, as an Action. A script waits for each, and a batch's items overlap."""

import builtins
import keyword
from collections.abc import Iterable, Mapping
from typing import Any

from .._host import call, failure, snake_case
from .._values import many, to_json


def in_snake_case(record: Mapping[str, Any]) -> Any:
    return {snake_case(key): value for key, value in record.items()}


def ended(progress: Any) -> Any:
    """The receipt of what has been started, as the host spells it."""
    return call("finish", progress) if isinstance(progress, int) else progress


def output_of(progress: Any) -> Any:
    receipt = ended(progress)
    if error := receipt["error"]:
        raise failure(error["code"], error["message"])
    return receipt["output"]


def list(query: str | None) -> Any:
    return call("actions.list", query)


def schema(id: str) -> Any:
    return call("actions.schema", id)


def describe(id: str) -> Any:
    return in_snake_case(call("actions.describe", id))


def run(id: str, input: object) -> Any:
    return in_snake_case(ended(call("actions.run", id, "{}" if input is None else to_json(input))))


def run_batch(items: Iterable[Mapping[str, Any]]) -> Any:
    def request(action_id: str, input: object = None) -> builtins.list[str]:
        return [action_id, "{}" if input is None else to_json(input)]

    started = call("actions.runBatch", [request(**item) for item in many(items, "items")])
    return {"results": [in_snake_case(ended(progress)) for progress in started]}


def get_run(run_id: str) -> Any:
    return in_snake_case(call("actions.getRun", run_id))


def list_runs() -> Any:
    return [in_snake_case(receipt) for receipt in call("actions.listRuns")]


class Tool:
    """An Action as a function. Its members are the Actions whose ids go on after a dot."""

    def __init__(self, id: str) -> None:
        self.__id = id

    def __call__(self, input: Mapping[str, object] | None = None, /, **fields: object) -> Any:
        # A field such as `from` is a keyword of Python's.
        fields = {
            name[:-1] if keyword.iskeyword(name[:-1]) and name[-1] == "_" else name: value
            for name, value in fields.items()
        }
        return output_of(call("actions.run", self.__id, to_json({**(input or {}), **fields})))

    def __getitem__(self, name: str) -> "Tool":
        return Tool(f"{self.__id}.{name}" if self.__id else name)

    def __getattr__(self, name: str) -> "Tool":
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    #: Without this, Python would go through it by `__getitem__` for ever.
    __iter__ = None

    def __repr__(self) -> str:
        return f"tools.{self.__id}".rstrip(".")
