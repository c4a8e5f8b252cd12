"""`asyncio` and `ThreadPoolExecutor`, on one thread with no sockets."""

import asyncio
import concurrent.futures
import time
from collections.abc import Callable
from typing import Any


class Timers:
    """Stands in for a selector. There is only time to wait for."""

    def select(self, timeout: float | None) -> list[object]:
        if timeout is None:
            raise RuntimeError("every task waits for another, so none can go on")
        if timeout > 0:
            time.sleep(timeout)
        return []


class EventLoop(asyncio.BaseEventLoop):
    _selector = Timers()

    def _process_events(self, events: object) -> None:
        """There are none."""

    def _write_to_self(self) -> None:
        """No other thread has to wake it."""

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        """It has no threads to wait for."""


class Policy(asyncio.events.BaseDefaultEventLoopPolicy):
    _loop_factory = EventLoop


def submit(
    executor: Any, function: Callable[..., object], /, *arguments: object, **options: object
) -> Any:
    """Runs the work at once. Its result or its error is in the future."""
    if executor._shutdown:
        raise RuntimeError("cannot schedule new futures after shutdown")
    if initializer := executor._initializer:
        executor._initializer = None
        initializer(*executor._initargs)
    future: concurrent.futures.Future[object] = concurrent.futures.Future()
    try:
        future.set_result(function(*arguments, **options))
    except Exception as error:  # noqa: BLE001
        future.set_exception(error)
    return future


def install() -> None:
    asyncio.set_event_loop_policy(Policy())  # type: ignore[abstract]
    # What resets the policy, as `unittest` does, must get this one again.
    vars(asyncio).update(DefaultEventLoopPolicy=Policy, EventLoop=EventLoop)
    concurrent.futures.ThreadPoolExecutor.submit = submit  # type: ignore[method-assign]
