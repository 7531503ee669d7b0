from datetime import timedelta
from typing import TypeAlias, TypedDict, final, type_check_only

from ._errors import UnaskedError

__all__ = ["Call", "Connection", "note_fork"]

# Whether it is breached, its count, its rank, whether it is banned, and whether it is rounded.
_Verdict: TypeAlias = tuple[bool, int | None, int | None, bool, bool]

@type_check_only
class Settings(TypedDict):
    allow_engines: list[str]
    publisher_key: bytes | None
    timeout: timedelta
    token: str | None
    root_certificates: bytes | None
    state_folder: str | None
    reveal_bits: int
    reveal_of: str | None

@type_check_only
class Info(TypedDict):
    name: str
    kind: str
    keys: str | None
    counts: str | None
    false_positives: float | None
    engine: str
    layout: str
    records: int
    bytes: int
    built_at: str
    version: str

@final
class Connection:
    def __new__(cls, url: str, settings: Settings) -> Connection: ...
    def close(self) -> None: ...
    def info(self) -> list[Info]: ...

@final
class Call:
    def __new__(
        cls, connection: Connection, dataset: str | None, pad_to: int, region: str | None
    ) -> Call: ...
    def stop(self) -> None: ...
    def preload_passwords(self) -> None: ...
    def preload_records(self) -> None: ...
    def passwords(self, passwords: list[str], min_count: int) -> list[_Verdict | UnaskedError]: ...
    def hashes(self, hashes: list[str], min_count: int) -> list[_Verdict | UnaskedError]: ...
    def credentials(self, pairs: list[tuple[str, str]]) -> list[bool | UnaskedError]: ...
    def values(self, keys: list[str]) -> list[bytes | UnaskedError | None]: ...
    def records(self, positions: list[int]) -> list[bytes | UnaskedError | None]: ...
    def members(self, keys: list[str]) -> list[bool | UnaskedError]: ...
    def searches(self, searches: list[str]) -> list[tuple[list[str], bool] | UnaskedError]: ...

def note_fork() -> None: ...
