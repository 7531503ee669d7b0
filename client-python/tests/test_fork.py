"""A forked process shares no secret, connection or lock with its parent."""

import copy
import itertools
import os
import pickle
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import pytest

from program import PATIENCE, python
from relay import Relay, Request
from unasked import Client

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")

# It names the dataset, so it is the same in every query.
HEADER_BYTES = 36


def succeeds_in_child(check: Callable[[], bool]) -> bool:
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(PATIENCE)
            os._exit(0 if check() else 1)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


def assert_nothing_is_shared(requests: list[Request], processes: int) -> None:
    queries = [it for it in requests if it.route == "query"]
    assert len(queries) == processes
    for one, other in itertools.combinations(queries, 2):
        assert one.port != other.port
        # Two queries under one secret would differ in a few places at most.
        same = [a == b for a, b in zip(one.body, other.body, strict=True)][HEADER_BYTES:]
        assert sum(same) < len(same) / 2


@pytest.mark.parametrize("name", ["words", "hinted"])
def test_a_prepared_query_serves_one_process(client: Client, relay: Relay, name: str) -> None:
    dataset = client.dataset(name)

    def finds_ring() -> bool:
        return dataset.get_text("ring") == "a set with sums and products"

    def prepares_and_forks_again() -> bool:
        dataset.preload()
        return succeeds_in_child(finds_ring) and finds_ring()

    dataset.preload()
    assert succeeds_in_child(finds_ring)
    assert succeeds_in_child(finds_ring)
    assert succeeds_in_child(prepares_and_forks_again)
    assert finds_ring()
    assert_nothing_is_shared(relay.take(), processes=5)


def test_a_fork_that_python_does_not_hear_of_is_noticed(relay: Relay) -> None:
    script = f"""
import ctypes, os, threading, unasked
client = unasked.Client({relay.url!r})
client.preload()
for thread in set(threading.enumerate()) - {{threading.current_thread()}}:
    thread.join()
child = ctypes.PyDLL(None).fork()
assert child == 0 or os.waitpid(child, 0)[1] == 0
assert client.check_password("hunter2").breached
"""
    python("-c", script)
    assert_nothing_is_shared(relay.take(), processes=2)


def test_a_child_that_closes_the_client_leaves_its_parents_alone(
    client: Client, relay: Relay
) -> None:
    def closes() -> bool:
        client.close()
        return True

    client.preload()
    assert succeeds_in_child(closes)
    assert client.check_password("hunter2").breached
    listing, query = relay.take()
    assert listing.port == query.port


def test_a_fork_during_a_call_spoils_neither_side(client: Client, relay: Relay) -> None:
    relay.hold_next_query()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(client.check_password, "hunter2")
        assert relay.is_holding.wait(PATIENCE)
        assert succeeds_in_child(lambda: client.check_password("hunter2").breached)
        relay.release.set()
        assert waiting.result().breached
    assert_nothing_is_shared(relay.take(), processes=2)


def test_children_work_while_the_parents_threads_are_busy(url: str) -> None:
    client, is_over = Client(url), threading.Event()

    def is_breached() -> bool:
        return client.check_password("hunter2").breached

    def keep_busy() -> None:
        while not is_over.is_set():
            client.preload()
            assert is_breached()

    assert is_breached()
    with ThreadPoolExecutor(2) as pool:
        busy = [pool.submit(keep_busy) for _ in range(2)]
        children = [succeeds_in_child(is_breached) for _ in range(10)]
        is_over.set()
    assert all(children)
    assert [it.exception() for it in busy] == [None, None]


@pytest.mark.parametrize("duplicate", [pickle.dumps, copy.deepcopy])
def test_a_client_cannot_be_copied(client: Client, duplicate: Callable[[Client], object]) -> None:
    with pytest.raises(TypeError, match="cannot pickle"):
        duplicate(client)
