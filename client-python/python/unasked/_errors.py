"""The one kind of failure."""

from collections.abc import Sequence


class UnaskedError(Exception):
    """Why a call has no result. Its message holds no key, password or decoded byte."""

    code: str
    """A stable name for a program to match, such as "timeout". Later releases may add more."""
    safe_to_retry: bool
    """False if the failure depends on the key, so that asking again would tell the server."""
    status: int | None
    """The HTTP status, if the server refused."""
    retry_after: float | None
    """How many seconds the server asked the client to wait."""
    missed: tuple[int, ...]
    """The positions of the keys that have no result, if only some keys failed."""

    def __init__(
        self,
        code: str,
        message: str,
        safe_to_retry: bool = True,
        *,
        status: int | None = None,
        retry_after: float | None = None,
        missed: Sequence[int] = (),
    ) -> None:
        # Pickle makes an exception again from these arguments.
        super().__init__(code, message)
        self.code = code
        self.safe_to_retry = safe_to_retry
        self.status = status
        self.retry_after = retry_after
        self.missed = tuple(missed)

    def __str__(self) -> str:
        return str(self.args[1])
