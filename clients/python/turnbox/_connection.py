"""One child process, and the messages to and from it.

A thread that waits for an answer reads the messages itself, unless another already does. So a lone
caller never waits for a second thread to wake, which would take longer than a small script does.
"""

from __future__ import annotations

import itertools
import json
import os
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from ._types import Json, TurnboxError

PROTOCOL = 1
#: How long the host has to end its turns and commands, once its input is closed.
CLOSING_SECONDS = 15
#: Windows notices Ctrl-C only between waits.
WAIT_SECONDS = 0.1 if sys.platform == "win32" else None

#: Takes a message on whichever thread read it, so it must not block.
Receiver = Callable[[Json], None]


def _plain(value: object) -> Any:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value)


_encoder = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain)
_decode = json.JSONDecoder().decode
_open: weakref.WeakSet[Connection] = weakref.WeakSet()


def _encode(message: Json) -> str:
    try:
        return _encoder.encode(message)
    except TypeError:
        # A key such as a date is never given to `default`.
        return _encoder.encode(_plain(message))


def result_of(response: Json) -> Any:
    if "error" not in response:
        return response["result"]
    data = response["error"]["data"]
    raise TurnboxError(data["code"], response["error"]["message"], data.get("approval_id"))


class Connection:
    def __init__(self, binary: str, settings: Json) -> None:
        try:
            # Apart from the terminal, so that Ctrl-C cancels a call and does not end the host.
            self._child = subprocess.Popen(
                [binary, "rpc"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as cause:
            message = f"{binary} cannot be started: {cause}. Install the package again."
            raise TurnboxError("unavailable", message) from cause
        assert self._child.stdin and self._child.stdout
        self._input, self._output = self._child.stdin, self._child.stdout
        self._ids = itertools.count(1)
        self._unread = bytearray()
        self._most_bytes = sys.maxsize
        self._writing = threading.Lock()
        self._state = threading.Condition(threading.Lock())
        self._is_being_read = self._has_thread = False
        self._ending: Json | None = None
        #: By the id of our request, by the id of a turn, and by the id of the host's request.
        self._requests: dict[int, Receiver] = {}
        self.turns: dict[str, Receiver] = {}
        self._asked: dict[int, Receiver] = {}
        _open.add(self)
        if sys.platform == "win32":
            self.read_in_background()
        answers: list[Json] = []
        try:
            self.request("initialize", {"protocol": PROTOCOL, **settings}, answers.append)
            self.wait_until(lambda: bool(answers))
            self._most_bytes = result_of(answers[0])["max_message_bytes"]
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        return self._ending is None and self._child.poll() is None

    def request(self, method: str, params: Json, receiver: Receiver) -> int:
        """`receiver` gets the request's logs, and then its response."""
        number = next(self._ids)
        line = self._line({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        with self._state:
            if self._ending:
                result_of(self._ending)
            self._requests[number] = receiver
        self._write(line)
        return number

    def cancel(self, number: int) -> None:
        self._write(self._line({"jsonrpc": "2.0", "method": "cancel", "params": {"id": number}}))

    def is_awaited(self, number: int) -> bool:
        return number in self._asked

    def answer(self, number: int, result: object) -> None:
        """Raises if `result` cannot be sent."""
        line = self._line({"jsonrpc": "2.0", "id": number, "result": result})
        if self._asked.pop(number, None):
            self._write(line)

    def refuse(self, number: int, cause: BaseException) -> None:
        if not isinstance(cause, TurnboxError):
            cause = TurnboxError("internal", f"{type(cause).__name__}: {cause}")
        message = cause.message[:10_000].encode(errors="replace").decode()
        error = {"code": -32000, "message": message, "data": {"code": cause.code}}
        if self._asked.pop(number, None):
            self._write(self._line({"jsonrpc": "2.0", "id": number, "error": error}))

    def _line(self, message: Json) -> bytes:
        try:
            line = _encode(message).encode() + b"\n"
        except ValueError as cause:
            raise TurnboxError("bad_request", f"A value is not JSON: {cause}.") from cause
        if len(line) > self._most_bytes:
            most = self._most_bytes >> 20
            raise TurnboxError("too_large", f"A message can be {most} MiB as JSON. Send less.")
        return line

    def _write(self, line: bytes) -> None:
        with self._writing:
            rest = memoryview(line)
            try:
                while rest:
                    rest = rest[self._input.write(rest) :]
            except (OSError, ValueError):
                # The host has gone, which whoever reads finds out.
                pass
            except BaseException:
                # Nothing can follow half a message.
                if len(line) > 512:
                    self._input.close()
                raise

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        while True:
            with self._state:
                while self._is_being_read and not is_ready():
                    self._state.wait(WAIT_SECONDS)
                if is_ready():
                    return
                self._is_being_read = True
            try:
                self._read()
            finally:
                with self._state:
                    self._is_being_read = False
                    self._state.notify_all()

    def read_in_background(self) -> None:
        """For callers that cannot block."""
        with self._state:
            had_thread, self._has_thread = self._has_thread, True
        if not had_thread:
            threading.Thread(target=self._read_to_the_end, name="turnbox", daemon=True).start()

    def _read_to_the_end(self) -> None:
        with self._state:
            self._state.wait_for(lambda: not self._is_being_read)
            self._is_being_read = True
        while self._ending is None:
            self._read()
            with self._state:
                self._state.notify_all()

    def _read(self) -> None:
        try:
            more = self._output.read(1 << 16)
            self._unread += more
            if b"\n" in more:
                *lines, self._unread = self._unread.split(b"\n")
                for line in lines:
                    self._route(_decode(line.decode()))
        except (OSError, ValueError) as cause:
            self._child.kill()
            self._end(f"sent what cannot be read ({cause})")
        else:
            if not more:
                self._end(f"ended with status {self._child.wait()}")

    def _route(self, message: Json) -> None:
        method = message.get("method")
        if method is None:
            receiver = self._requests.pop(message["id"], None)
        elif method == "log":
            receiver = self._requests.get(message["params"]["id"])
        elif method == "cancel":
            receiver = self._asked.pop(message["params"]["id"], None)
        elif "id" in message:
            receiver = self.turns.get(message["params"].get("turn_id"))
            self._asked[message["id"]] = receiver or (lambda _: None)
            if receiver is None:
                self.refuse(message["id"], TurnboxError("cancelled", "Its turn has ended."))
        else:
            return
        if receiver:
            receiver(message)

    def _end(self, what: str) -> None:
        message = (
            f"The turnbox process {what}, and its turns with it. What this call had done by then "
            "stays done. Start another turn."
        )
        with self._state:
            self._ending = {"error": {"message": message, "data": {"code": "unavailable"}}}
            requests, asked, self._requests, self._asked = self._requests, self._asked, {}, {}
        self._input.close()
        self._output.close()
        for number, receiver in asked.items():
            receiver({"method": "cancel", "params": {"id": number}})
        for receiver in requests.values():
            receiver(self._ending)

    def close(self) -> None:
        """The host ends its turns and their commands, and exits."""
        if self not in _open:
            return
        self._input.close()
        # It cannot exit while its output is full.
        self.read_in_background()
        try:
            self._child.wait(CLOSING_SECONDS)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()

    def abandon(self) -> None:
        """As `close`, with no wait, for a host that was forgotten."""
        self._input.close()

    def _disown(self) -> None:
        """A fork's copy of the pipes would keep the host alive, and take its parent's answers."""
        self._writing, self._state = threading.Lock(), threading.Condition(threading.Lock())
        self._requests, self._asked, self._child.returncode = {}, {}, 0
        self._end("belongs to the process that this one was forked from")
        _open.discard(self)


def _after_fork() -> None:
    for connection in list(_open):
        connection._disown()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
