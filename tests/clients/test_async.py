import asyncio
import contextvars
import threading

import pytest
from turnbox import AsyncHost, TurnboxError

SDK = 'import { tools } from "@arg/sdk"; '


def in_a_host(test):
    async def run():
        async with AsyncHost() as host:
            await asyncio.wait_for(test(host), 200)

    return lambda: asyncio.run(run())


@in_a_host
async def test_actions_run_side_by_side_with_the_callers_context(host):
    user, both, on_threads = contextvars.ContextVar("user"), asyncio.Event(), threading.Barrier(2)
    user.set("ada")

    @host.action(effect="read")
    async def meet(is_last: bool) -> str:
        both.set() if is_last else await both.wait()
        return user.get()

    @host.action(effect="read")
    def block() -> int:
        return on_threads.wait(60)

    calls = "tools.meet({ is_last: false }), tools.meet({ is_last: true }), tools.block({}), tools.block({})"
    async with host.turn() as turn:
        outcome = await turn.run_code(SDK + f"(await Promise.all([{calls}])).sort()")
    assert outcome.value == [0, 1, "ada", "ada"]


@in_a_host
async def test_cancelling_a_task_cancels_its_script_and_its_actions(host):
    started, stopped = asyncio.Event(), asyncio.Event()

    @host.action(effect="read")
    async def linger() -> None:
        started.set()
        try:
            await asyncio.sleep(100)
        finally:
            stopped.set()

    turn = await host.turn()
    task = asyncio.create_task(turn.run_code(SDK + "tools.linger({})"))
    await started.wait()
    task.cancel()
    await stopped.wait()
    assert task.cancelled() and (await turn.run_code("1")).ok


@in_a_host
async def test_the_approver_and_the_listener_can_be_async(host):
    heard = []

    async def hear(it):
        heard.append(getattr(it, "text", None) or it.input)
        return True

    async def pay(cents: int) -> int:
        return cents

    async with host.turn(actions=[pay], access="approval", scripts_ask=True, approver=hear) as turn:
        outcome = await turn.run_code(
            SDK + "console.log(await tools.pay({ cents: 5 }))", on_log=hear
        )
    assert outcome.ok and heard == [{"cents": 5}, "5"]


@in_a_host
async def test_when_the_child_dies_every_call_fails_and_the_next_turn_starts_another(host):
    turn = await host.turn()
    sleeps = [
        asyncio.create_task(turn.run_code("await new Promise((it) => setTimeout(it, 25000))"))
        for _ in "ab"
    ]
    await turn.run_code("1")
    host._connection._child.kill()
    for sleep in sleeps:
        with pytest.raises(TurnboxError, match="unavailable"):
            await sleep
    async with host.turn() as turn:
        assert (await turn.run_code("1")).value == 1


@in_a_host
async def test_a_turn_whose_start_is_cancelled_is_ended(host):
    await (await host.turn()).end()
    sent, send = [], host._connection.request
    host._connection.request = lambda method, *rest: (sent.append(method), send(method, *rest))[1]
    starting = asyncio.ensure_future(host.turn())
    while not sent:
        await asyncio.sleep(0)
    starting.cancel()
    while sent != ["turn.start", "turn.end"]:
        await asyncio.sleep(0.01)
    assert starting.cancelled()
