import dataclasses
import datetime
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Literal

import pydantic
import pytest
from turnbox import Context, Host, Refusal, TurnboxError

SDK = 'import { fs, tools } from "@arg/sdk"; '
FOREVER = "console.log('started'); await new Promise((wake) => setTimeout(wake, 25000))"


@pytest.fixture
def host(tmp_path_factory):
    with Host(home=tmp_path_factory.mktemp("home")) as host:
        yield host


def code_of(call, *arguments, **named):
    with pytest.raises(TurnboxError) as raised:
        call(*arguments, **named)
    return raised.value.code


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, check=False)
    return state.stdout.strip()[:1] not in (b"", b"Z")


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_turn_has_its_grant_and_no_more(host, tmp_path):
    (tmp_path / "private.txt").write_text("secret")
    with host.turn(workspace=tmp_path, access="approval", deny=["read(private.txt)"]) as turn:
        outcome = turn.run_code(SDK + "await fs.write('é.txt', input.text); 1", input={"text": "✓"})
        assert (outcome.ok, outcome.value, outcome.changes[0].path) == (True, 1, "é.txt")
        assert "✓" in str(turn.call("read_file", {"path": "é.txt"}))
        denied = turn.run_code("\n" + SDK + "await fs.read('private.txt')")
        assert (denied.ok, denied.error.code, denied.error.line) == (False, "permission_denied", 2)
        assert code_of(turn.call, "read_file", {"path": "absent"}) == "not_found"
        assert "+x" in turn.run_code(SDK + "fs.write('a', 'x')", mode="dry_run").diff
        assert turn.run_code("2**60", language="python").value == 2**60
        assert "run_code" in [tool.name for tool in turn.tools(common=True)]
    assert code_of(turn.run_code, "1") == "not_found"
    with host.turn(workspace=tmp_path, limits={"max_calls": 1}) as turn:
        assert turn.run_code(SDK + "fs.write('a', '')").error.code == "permission_denied"
        twice = SDK + "await fs.list('.'); await fs.list('.')"
        assert turn.run_code(twice).error.code == "budget_exceeded"
    assert code_of(host.turn, acess="full") == "bad_request"


@dataclasses.dataclass
class Ticket:
    id: int
    due: datetime.date


def test_a_function_is_an_action_with_its_annotations(host):
    @host.action(effect="read")
    def ticket(
        id: Annotated[int, pydantic.Field(description="From the tracker")],
        due: datetime.date,
        context: Context,
        schema: Literal["a", "b"] = "a",
    ) -> Ticket:
        """Finds a ticket."""
        assert (context.tenant, schema) == ("acme", "a")
        assert threading.current_thread() is threading.main_thread()
        return Ticket(id, due + datetime.timedelta(days=1))

    with host.turn(tenant="acme") as turn:
        found = turn.run_code(SDK + "tools.ticket({ id: 7, due: '2027-01-31' })")
        assert found.value == {"id": 7, "due": "2027-02-01"}
        for wrong in "{ id: 'x', due: '2027-01-31' }", "{ id: 7, due: 'soon' }", "{ id: 7 }":
            assert turn.run_code(SDK + f"tools.ticket({wrong})").error.code == "bad_request"
        types = turn.types(only_actions=True)
    assert all(it in types for it in ["Finds a ticket.", "From the tracker", "due: string"])
    assert "context" not in types


def test_an_actions_failure_is_the_scripts_to_catch(host):
    def fail(how: str):
        if how == "coded":
            raise TurnboxError("not_found", "No such ticket.")
        return {"zero": lambda: 1 / 0, "odd": object, "nan": lambda: float("nan")}[how]()

    with host.turn(actions=[fail], access="full") as turn:

        def error(how):
            return turn.run_code(SDK + "tools.fail(input)", input={"how": how}).error

        assert (error("coded").code, error("coded").message) == ("not_found", "No such ticket.")
        assert error("zero").message == "ZeroDivisionError: division by zero"
        assert "JSON" in error("odd").message and "JSON" in error("nan").message
        assert code_of(turn.run_code, "'\ud800'") == "bad_request"
        assert turn.run_code("1").ok

    async def later(): ...

    with pytest.raises(TypeError, match="AsyncHost"):
        host.action(later)


def test_only_a_plain_yes_approves(host):
    paid = []
    host.action(name="pay")(lambda: paid.append(1))
    for answer in False, None, "yes", 1, Refusal("Too dear."):
        with host.turn(access="approval", approver=lambda _, answer=answer: answer) as turn:
            with pytest.raises(TurnboxError) as raised:
                turn.call("pay")
            assert raised.value.code == "permission_denied"
    assert "Too dear." in raised.value.message and not paid
    with host.turn(access="approval", approver=lambda request: request.tool == "pay") as turn:
        turn.call("pay")
    assert paid == [1]


def test_a_paused_run_resumes_in_another_process_and_repeats_nothing(tmp_path):
    done = []

    def step(name: str):
        done.append(name)

    def pay():
        done.append("pay")

    grant = {"actions": [step, pay], "access": "approval", "pause_unattended": True}
    grant |= {"allow": ["action(step)"], "ask": ["action(pay)"]}
    with Host(home=tmp_path) as host, host.turn(**grant) as turn:
        paused = turn.run_code(SDK + "await tools.step({ name: 'a' }); await tools.pay({}); 5")
    assert paused.error.code == "approval_pending"
    with Host(home=tmp_path) as host, host.turn(**grant) as turn:
        [question] = host.approvals()
        assert (question.id, question.request.tool) == (paused.error.approval_id, "pay")
        host.approve(question.id)
        assert turn.resume(paused.run_id).value == 5
    assert done == ["a", "pay"]


def test_a_configurations_rules_hold_beside_the_turns(tmp_path):
    (tmp_path / "ws").mkdir()
    for name in "abc":
        (tmp_path / "ws" / name).write_text(name)
    config = tmp_path / "config.yaml"
    config.write_text("agents: {coder: {workspace: ws, deny: [read(a)], ask: [read(b)]}}")
    with Host(home=tmp_path / "home", config=config, approver=lambda _: True) as host:
        turn = host.turn(agent="coder", access="approval", deny=["read(c)"])
        outcomes = [turn.run_code(SDK + f"fs.read('{name}')") for name in "abc"]
    assert [it.value for it in outcomes] == [None, "b", None]


def test_logs_come_while_it_runs_and_it_can_be_cancelled(host):
    # A job in the background inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with host.turn() as turn:
        assert code_of(turn.run_code, FOREVER, on_log=lambda _: turn.cancel()) == "cancelled"
        with pytest.raises(KeyboardInterrupt):
            turn.run_code(FOREVER, on_log=lambda _: os.kill(os.getpid(), signal.SIGINT))
        heard = []
        outcome = turn.run_code("console.log('a'); console.error('b')", on_log=heard.append)
        assert heard == outcome.logs and [log.text for log in heard] == ["a", "b"]


def test_threads_share_a_host_and_an_action_can_use_it(host):
    @host.action(effect="read")
    def double(n: int) -> int:
        with host.turn() as inner:
            return inner.run_code(f"{n} * 2").value

    def work(n):
        with host.turn() as turn:
            return turn.run_code(
                SDK + f"[await tools.double({{ n: {n} }}), 'x'.repeat(99999)]"
            ).value[0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(40))) == list(range(0, 80, 2))


def test_when_the_child_dies_calls_fail_and_the_next_turn_starts_another(host):
    with host.turn() as turn:
        with pytest.raises(TurnboxError, match="unavailable: The turnbox process ended"):
            turn.run_code(FOREVER, on_log=lambda _: host._connection._child.kill())
        assert code_of(turn.run_code, "1") == "unavailable"
    with host.turn() as turn:
        assert turn.run_code("1").value == 1
    assert code_of(Host(binary="absent").turn) == "unavailable"


PARENT = """
import os, time, turnbox
host = turnbox.Host()
turn = host.turn(workspace=".", access="full", checkpoints=False)
pid = turn.call("shell_exec", {"command": "sleep 100 & echo $!"})["stdout"].strip()
if (fork := os.fork()) == 0:
    print(host.turn().run_code("6 * 7").value, flush=True)
    time.sleep(100)
    os._exit(0)
print(fork, host._connection._child.pid, pid, flush=True)
time.sleep(100)
"""


def test_the_child_and_its_commands_go_with_a_killed_parent_that_has_forked(tmp_path):
    parent = subprocess.Popen([sys.executable, "-c", PARENT], cwd=tmp_path, stdout=subprocess.PIPE)
    answer, (fork, *others) = sorted((parent.stdout.readline().split() for _ in "ab"), key=len)
    try:
        assert answer == [b"42"] and all(is_running(int(pid)) for pid in others)
        parent.kill()
        until(lambda: not any(is_running(int(pid)) for pid in others))
    finally:
        os.kill(int(fork), signal.SIGKILL)
        parent.kill()
        parent.communicate()


def test_a_script_cannot_choose_its_context(host):
    def optional(context: Context | None = None):
        return context.tenant

    def annotated(context: Annotated[Context, "who"] = None):
        return context.tenant

    def nested(contexts: list[Context]):
        pass

    forged = {"context": {"tenant": "b", "agent": "", "turn_id": "", "call_id": ""}}
    with host.turn(actions=[optional, annotated], tenant="a", access="full") as turn:
        for name in ["optional", "annotated"]:
            assert turn.call(name) == "a"
            assert code_of(turn.call, name, forged) == "bad_request"
    with pytest.raises(TypeError, match="parameter of its own"):
        host.action(nested)


def test_what_pydantic_takes_and_gives_crosses(host):
    class Visit(pydantic.BaseModel, strict=True):
        day: datetime.date
        pattern: Annotated[str, pydantic.Field(pattern=r"^\w+$")]

    @host.action(effect="read")
    def book(visit: Visit):
        return {visit.day: visit.pattern}

    with host.turn() as turn:
        visit = {"day": "2020-02-29", "pattern": "José"}
        assert turn.call("book", {"visit": visit}) == {"2020-02-29": "José"}
        assert code_of(turn.call, "book", {"visit": visit | {"pattern": "!"}}) == "bad_request"


def test_an_empty_workspace_is_not_the_current_folder(host):
    assert code_of(host.turn, workspace="") == "bad_request"
