"""What goes on after the call that opened it: a file's stream, a watch, and a database's log."""

import codecs
import io
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from .._host import SdkError, call, failure


class FileStream:
    def __init__(self, stream: int) -> None:
        self._stream = stream

    def __iter__(self) -> Iterator[bytes]:
        return iter(lambda: call("nextChunk", self._stream), b"")

    def lines(self, *, encoding: str | None = None) -> Iterator[str]:
        chunks = iter(self)
        first = next(chunks, b"")
        if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = "utf-16"
        elif first.startswith(codecs.BOM_UTF8):
            encoding = "utf-8-sig"
        decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder(encoding or "utf-8")(), True
        )
        unfinished = ""
        try:
            for chunk in itertools.chain([first], chunks, [b""] if first else []):
                *lines, unfinished = (unfinished + decoder.decode(chunk, not chunk)).split("\n")
                yield from lines
        except UnicodeDecodeError as error:
            advice = 'Say what it is, as with lines(encoding="windows-1252")'
            raise SdkError(
                "binary_file", f"The file is not {error.encoding} text. {advice}."
            ) from None
        if unfinished:
            yield unfinished


class Watch:
    """A script has one thread, so its watches are polled while it sleeps."""

    live: "list[Watch]" = []  # noqa: RUF012

    def __init__(
        self, watcher: int, callback: Callable[[Any], object], interval: float, wants_initial: bool
    ) -> None:
        self.watcher, self.callback = watcher, callback
        self.interval, self.wants_initial = interval, wants_initial
        self.live.append(self)

    def poll(self) -> None:
        for event in call("poll", self.watcher):
            if self in self.live and (self.wants_initial or event["type"] != "initial"):
                self.callback(event)

    def stop(self) -> None:
        if self in self.live:
            self.live.remove(self)


class LoggedDatabase(bytes):
    """A SQLite file that a program has open lacks its latest commits, which are in a log beside it."""

    log: bytes | SdkError = b""


def note_database(path: str, content: bytes) -> bytes:
    if not content.startswith(b"SQLite format 3") or content[18:19] != b"\2":
        return content
    database = LoggedDatabase(content)
    (log,) = call("fs.readMany", [path + "-wal"], "bytes", None)
    if "error" not in log:
        database.log = log["content"]
    elif log["error"]["code"] != "not_found":
        database.log = failure(log["error"]["code"], log["error"]["message"])
    return database
