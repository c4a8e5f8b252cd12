"""What the plugin remembers between calls, for each agent. A value is anything that JSON has."""

from typing import Any

from ._host import method


def get(key: str, default: object = None) -> Any:
    value = method("plugin.store.get", key=key)["value"]
    return default if value is None else value


def set(key: str, value: object) -> None:
    method("plugin.store.set", key=key, value=value)


def delete(key: str) -> bool:
    """Gives whether it was there."""
    return bool(method("plugin.store.delete", key=key)["deleted"])


def keys(prefix: str = "") -> list[str]:
    return list(method("plugin.store.keys", prefix=prefix)["keys"])
