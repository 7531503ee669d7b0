"""Expecting a failure."""

from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from unasked import UnaskedError


@contextmanager
def fails(code: str, message: str | None = None) -> Iterator[pytest.ExceptionInfo[UnaskedError]]:
    with pytest.raises(UnaskedError, match=message) as caught:
        yield caught
    assert caught.value.code == code
