"""What the calls return."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ._errors import UnaskedError


@dataclass(frozen=True)
class PasswordResult:
    """What is known of a password."""

    breached: bool
    """Whether it is listed, and was seen at least `min_count` times."""
    count: int | None
    """How often it was seen, if it is listed and the source had counts."""
    rank: int | None
    """Its line, from 1, if it is listed and the source was a plain list."""
    banned: bool
    """Whether the dataset's operator has banned it. It is then breached at any `min_count`."""
    rounded: bool = False
    """Whether `count` is rounded down, to 1, 2, 3 or 5 times a power of ten."""


@dataclass(frozen=True)
class CredentialResult:
    """Whether a username is known with a password."""

    breached: bool


@dataclass(frozen=True)
class AuditResult:
    """The audit of one entry."""

    outcome: PasswordResult | UnaskedError
    """Its result, or the reason that it was not checked."""
    reused_with: tuple[int, ...]
    """The positions of the other entries that have the same password."""

    @property
    def breached(self) -> bool:
        """Raises the entry's error if it was not checked, so that it cannot pass for safe."""
        if isinstance(self.outcome, UnaskedError):
            raise self.outcome
        return self.outcome.breached


@dataclass(frozen=True)
class SearchResult:
    """The best records for some words."""

    results: list[dict[str, Any]]
    """Up to ten, the best first. Each has the columns that the build's `--show` named."""
    complete: bool
    """False if a long list was cut short, so that better records may be missing."""


@dataclass(frozen=True)
class DatasetInfo:
    """What a server says of a dataset."""

    name: str
    kind: str
    """One of passwords, credentials, table, files, array, set, ranges and search."""
    keys: str | None
    """What a lookup asks with, on a set, on ranges, and on a table that has a key rule."""
    counts: str | None
    """On passwords, what it keeps of their counts: exact, rounded or none."""
    false_positives: float | None
    """On passwords that are kept as fingerprints, how often a safe one may read as breached."""
    engine: str
    layout: str
    records: int
    bytes: int
    """The size of its table."""
    built_at: datetime
    version: str
    """It changes whenever the data does."""
