"""The built-in packages' other files, such as time zones, for `importlib.resources`."""

import importlib.machinery
import importlib.resources.abc
import io
from collections.abc import Iterator
from typing import IO, Any

import _native

FILES = _native.library_files()


class Resource(importlib.resources.abc.Traversable):
    def __init__(self, path: str) -> None:
        self.path = path

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def files(self) -> "Resource":
        """It is its package's reader too."""
        return self

    def is_file(self) -> bool:
        return self.path in FILES

    def is_dir(self) -> bool:
        return any(self.iterdir())

    def iterdir(self) -> Iterator["Resource"]:
        start = self.path + "/"
        inside = (path.removeprefix(start) for path in FILES if path.startswith(start))
        return map(self.joinpath, sorted({path.partition("/")[0] for path in inside}))

    def joinpath(self, *names: Any) -> "Resource":
        return Resource("/".join([self.path, *map(str, names)]))

    def read_bytes(self) -> bytes:
        if not self.is_file():
            raise FileNotFoundError(self.path)
        return bytes(FILES[self.path])

    def read_text(self, encoding: str | None = None) -> str:
        return self.read_bytes().decode(encoding or "utf-8")

    def open(self, mode: str = "r", **options: Any) -> IO[Any]:
        content = io.BytesIO(self.read_bytes())
        return content if "b" in mode else io.TextIOWrapper(content, **options)


def install() -> None:
    def reader(package: str) -> Resource:
        return Resource(package.replace(".", "/"))

    importlib.machinery.FrozenImporter.get_resource_reader = staticmethod(reader)  # type: ignore[attr-defined]
