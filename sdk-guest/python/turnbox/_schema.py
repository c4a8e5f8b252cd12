"""Between type hints and JSON."""

import base64
import dataclasses
import os
import types
import typing
from typing import Annotated, Any, Literal

from ._host import record

Schema = dict[str, Any]

SIMPLE: dict[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    types.NoneType: "null",
}


@record
class Picture:
    """Anywhere in a tool's output, this is shown to the model."""

    data: bytes
    media_type: str = "image/png"


def is_record(cls: object) -> bool:
    return dataclasses.is_dataclass(cls) or hasattr(cls, "is_record")


def schema_of(hint: Any) -> Schema:
    """The JSON Schema of a type hint. In `Annotated`, text describes and a dict adds keywords."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any or hint is object:
        return {}
    if hint is bytes:
        return {"type": "string", "contentEncoding": "base64"}
    if origin is Annotated:
        schema = schema_of(parts[0])
        for note in parts[1:]:
            schema |= {"description": note} if isinstance(note, str) else note
        return schema
    if origin is typing.Required or origin is typing.NotRequired:
        return schema_of(parts[0])
    if origin is Literal:
        return {"enum": list(parts)}
    if origin is typing.Union or origin is types.UnionType:
        return {"anyOf": [schema_of(part) for part in parts]}
    if origin is list:
        return {"type": "array", "items": schema_of(parts[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": schema_of(parts[1])}
    if typing.is_typeddict(hint) or is_record(hint):
        fields = typing.get_type_hints(hint, include_extras=True)
        return object_schema(
            fields, [name for name in fields if is_required(hint, name, fields[name])]
        )
    if hint in SIMPLE:
        return {"type": SIMPLE[hint]}
    raise TypeError(
        f"{hint} has no JSON Schema; use str, int, float, bool, bytes, list, dict, TypedDict or a dataclass"
    )


def is_required(owner: Any, name: str, hint: Any) -> bool:
    if is_record(owner):
        field = getattr(owner, "__dataclass_fields__", {}).get(name)
        has_factory = field and field.default_factory is not dataclasses.MISSING
        return not (hasattr(owner, name) or has_factory)
    # With postponed annotations, a TypedDict does not see its own fields' markers.
    marker = typing.get_origin(hint)
    return marker is typing.Required or (
        marker is not typing.NotRequired and name in owner.__required_keys__
    )


def object_schema(fields: dict[str, Any], required: list[str]) -> Schema:
    properties = {name: schema_of(hint) for name, hint in fields.items()}
    return {"type": "object", "properties": properties, "required": required}


def fits(hint: Any, value: Any) -> bool:
    """Whether a member of a union has this kind of value, with these fields and literals."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is Literal:
        return value in parts
    if origin is typing.Union or origin is types.UnionType:
        return any(fits(part, value) for part in parts)
    if origin is list:
        return isinstance(value, list) and all(fits(parts[0], item) for item in value)
    if typing.is_typeddict(hint) or is_record(hint):
        fields = typing.get_type_hints(hint)
        is_whole = isinstance(value, dict) and set(schema_of(hint)["required"]) <= set(value)
        return is_whole and all(key in fields and fits(fields[key], value[key]) for key in value)
    kinds: dict[object, Any] = {Any: object, bytes: str, float: int | float}
    return isinstance(value, kinds.get(hint, origin or hint))


def from_json(hint: Any, value: Any) -> Any:
    """Makes bytes and dataclasses of a value that has passed its schema."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if value is None:
        return None
    if hint is bytes:
        return base64.b64decode(value, validate=True)
    if origin is typing.Union or origin is types.UnionType:
        # Text stays text where it may, since any word could pass for base64.
        members = sorted(parts, key=lambda part: part is bytes)
        return from_json(next((it for it in members if fits(it, value)), None), value)
    if origin is list:
        return [from_json(parts[0], item) for item in value]
    if origin is dict:
        return {key: from_json(parts[1], item) for key, item in value.items()}
    if typing.is_typeddict(hint) or is_record(hint):
        fields = typing.get_type_hints(hint)
        return hint(**{key: from_json(fields.get(key), item) for key, item in value.items()})
    return value


def to_json(value: Any) -> object:
    """For what `json` does not know."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if is_record(value):
        return vars(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"a {type(value).__name__} cannot be given as JSON")
