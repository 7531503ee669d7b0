"""Waiting for a native call in a way that a time limit, Ctrl-C or a cancelled task can end.

Python cannot interrupt native code. So each call runs on a thread of its own, and a caller who
gives up tells it to send nothing more. The threads are daemons, because an executor's threads would
hold up the program's exit for as long as a server stayed silent.
"""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass
from typing import Generic, TypeVar

from ._arguments import seconds
from ._errors import UnaskedError

T = TypeVar("T")
U = TypeVar("U")

# Not every system ends a wait for a signal, so the caller wakes this often to run its handlers.
_SIGNAL_CHECK_SECONDS = 0.1


@dataclass(frozen=True)
class Job(Generic[T]):
    """A call that has not started."""

    work: Callable[[], T]
    stop: Callable[[], None] = lambda: None

    def then(self, convert: Callable[[T], U]) -> "Job[U]":
        return Job(lambda: convert(self.work()), self.stop)

    def run(self, timeout: float | None) -> T:
        limit = math.inf if timeout is None else seconds(timeout, "timeout")
        deadline = time.monotonic() + limit
        try:
            future = self._start()
            while (left := deadline - time.monotonic()) > 0:
                if futures.wait([future], min(left, _SIGNAL_CHECK_SECONDS)).done:
                    return future.result()
            raise _timed_out(limit)
        finally:
            self.stop()

    async def run_async(self, timeout: float | None, turns: asyncio.Semaphore) -> T:
        async def in_turn() -> T:
            async with turns:
                return await asyncio.wrap_future(self._start())

        try:
            if timeout is None:
                return await in_turn()
            limit = seconds(timeout, "timeout")
            return await asyncio.wait_for(in_turn(), limit)
        except asyncio.TimeoutError:
            raise _timed_out(limit) from None
        finally:
            self.stop()

    def _start(self) -> futures.Future[T]:
        future = futures.Future[T]()
        # A future that is running cannot be cancelled, so the thread can always settle it.
        future.set_running_or_notify_cancel()

        def settle() -> None:
            try:
                future.set_result(self.work())
            except BaseException as error:
                future.set_exception(error)

        try:
            threading.Thread(target=settle, name="unasked", daemon=True).start()
        except RuntimeError as error:
            raise UnaskedError("internal", f"cannot start the call's thread: {error}") from error
        return future


def _timed_out(limit: float) -> UnaskedError:
    return UnaskedError("timeout", f"the call did not finish within {limit:g} s")
