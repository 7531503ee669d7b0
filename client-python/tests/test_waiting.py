"""Threads, tasks, time limits, cancellation and Ctrl-C."""

import asyncio
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from failures import fails
from program import PATIENCE, python
from relay import Relay, Reply, Request
from unasked import AsyncClient, Client

# More than fit in one request.
MANY = ["x"] * 100


def answer_in_groups(relay: Relay, size: int) -> None:
    """Queries get answers only once that many are waiting together."""
    barrier = threading.Barrier(size, timeout=PATIENCE)

    def gather(request: Request, reply: Reply) -> Reply:
        if request.route == "query":
            barrier.wait()
        return reply

    relay.intercept = gather


def finish_abandoned_calls(relay: Relay) -> None:
    relay.release.set()
    for thread in threading.enumerate():
        if thread.name == "unasked":
            thread.join(PATIENCE)


def test_threads_share_a_client_and_wait_without_the_gil(client: Client, relay: Relay) -> None:
    answer_in_groups(relay, 3)
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(client.check_password, ["hunter2", "x", "123456"])
    assert [it.count for it in results] == [1352, None, 9000]


def test_tasks_run_together_on_any_loop(relay: Relay) -> None:
    client = AsyncClient(relay.url)
    answer_in_groups(relay, 16)

    async def check_all() -> list[bool]:
        await client.preload()
        checks = [client.check_password(it) for it in ["hunter2", "x"] * 16]
        return [it.breached for it in await asyncio.gather(*checks)]

    for _ in range(2):
        assert asyncio.run(check_all()) == [True, False] * 16


def test_a_seventeenth_task_waits_its_turn(relay: Relay) -> None:
    client = AsyncClient(relay.url)
    relay.intercept = lambda _, reply: reply if relay.release.wait(PATIENCE) else None

    async def crowd() -> None:
        sixteen = asyncio.gather(*(client.info() for _ in range(16)))
        await asyncio.sleep(0)
        with fails("timeout"):
            await client.info(timeout=0.5)
        relay.release.set()
        await sixteen

    asyncio.run(crowd())
    finish_abandoned_calls(relay)
    assert len(relay.take()) == 16


def test_a_cancelled_task_sends_nothing_more(relay: Relay) -> None:
    client = AsyncClient(relay.url)
    relay.hold_next_query()

    async def cancel() -> None:
        task = asyncio.create_task(client.audit(MANY))
        await asyncio.to_thread(relay.is_holding.wait, PATIENCE)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel())
    finish_abandoned_calls(relay)
    assert relay.take_routes() == "list query"
    assert len(asyncio.run(client.audit(MANY))) == len(MANY)
    assert relay.take_routes().startswith("query query")


def test_a_call_that_times_out_sends_nothing_more(client: Client, relay: Relay) -> None:
    client.preload()
    relay.hold_next_query()
    with fails("timeout", "within 1 s"):
        client.audit(MANY, timeout=1)
    finish_abandoned_calls(relay)
    # On a very busy machine the time is up before the first query.
    assert relay.take_routes() in ["list query", "list"]


def test_a_silent_server_times_out(relay: Relay) -> None:
    relay.intercept = lambda _, reply: reply if relay.release.wait(PATIENCE) else None
    with fails("timeout", "within 0.1 s"):
        asyncio.run(AsyncClient(relay.url).check_password("x", timeout=0.1))
    with fails("timeout", "did not answer in time"):
        Client(relay.url, read_timeout=0.1).check_password("x")


@pytest.mark.skipif(sys.platform == "win32", reason="it cannot send SIGINT to one process")
@pytest.mark.parametrize(
    "call",
    ["Client(url).check_password('x')", "asyncio.run(AsyncClient(url).check_password('x'))"],
)
def test_ctrl_c_ends_a_program_that_is_waiting(relay: Relay, call: str) -> None:
    script = f"""
import asyncio, signal
from unasked import AsyncClient, Client
signal.signal(signal.SIGINT, signal.default_int_handler)
url = {relay.url!r}
{call}
"""
    relay.hold_next_query()
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as program:
        assert relay.is_holding.wait(PATIENCE)
        program.send_signal(signal.SIGINT)
        _, printed = program.communicate(timeout=PATIENCE / 2)
    assert printed.endswith(b"KeyboardInterrupt\n")
    assert program.returncode == -signal.SIGINT


def test_calls_that_end_while_python_exits_do_not_crash_it(url: str) -> None:
    script = f"""
import threading, time, unasked
client = unasked.Client({url!r})
def ask():
    while True:
        client.check_password("x")
class SlowToExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.5)
time.slow_to_exit = SlowToExit()
for _ in range(4):
    threading.Thread(target=ask, daemon=True).start()
print(client.check_password("hunter2").count)
"""
    assert python("-c", script).startswith("1352\n")
