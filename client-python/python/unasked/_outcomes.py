"""From what the native module gives for each key, to what a call returns.

A parser's own error would quote what was decoded. So each error here is raised outside the
`except` block, where it has no `__context__`.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from ._errors import UnaskedError
from ._results import AuditResult, DatasetInfo, PasswordResult, SearchResult

if TYPE_CHECKING:
    from ._native import Info

T = TypeVar("T")
U = TypeVar("U")


def converted(
    outcomes: Sequence[T | UnaskedError], convert: Callable[[T], U]
) -> list[U | UnaskedError]:
    return [it if isinstance(it, UnaskedError) else convert(it) for it in outcomes]


def only(outcomes: Sequence[T | UnaskedError]) -> T:
    [outcome] = outcomes
    if isinstance(outcome, UnaskedError):
        raise outcome
    return outcome


def all_or_error(outcomes: Sequence[T | UnaskedError]) -> list[T]:
    failures = {at: it for at, it in enumerate(outcomes) if isinstance(it, UnaskedError)}
    if failures:
        at, first = next(iter(failures.items()))
        message = f"{first} (at index {at})"
        raise UnaskedError(first.code, message, first.safe_to_retry, missed=list(failures))
    return [it for it in outcomes if not isinstance(it, UnaskedError)]


def as_text(value: bytes | None) -> str | None:
    with suppress(UnicodeDecodeError):
        return None if value is None else value.decode()
    message = "the value is not UTF-8; read it with get"
    raise UnaskedError("invalid-input", message, safe_to_retry=False)


def as_json(value: bytes | None) -> Any:
    with suppress(ValueError, RecursionError):
        return None if value is None else json.loads(value.decode("utf-8-sig"))
    message = "the value is not JSON; read it with get_text"
    raise UnaskedError("invalid-input", message, safe_to_retry=False)


def as_search_result(matches: tuple[list[str], bool]) -> SearchResult:
    lines, complete = matches
    with suppress(ValueError, RecursionError):
        records = [json.loads(line) for line in lines]
        if all(isinstance(record, dict) for record in records):
            return SearchResult(records, complete)
    message = "a record is not the JSON it should be"
    raise UnaskedError("invalid-answer", message, safe_to_retry=False)


def as_audit(
    entries: Sequence[str], outcomes: Sequence[PasswordResult | UnaskedError]
) -> list[AuditResult]:
    positions = defaultdict(list)
    for at, entry in enumerate(entries):
        positions[entry].append(at)
    return [
        AuditResult(outcome, tuple(other for other in positions[entries[at]] if other != at))
        for at, outcome in enumerate(outcomes)
    ]


def as_dataset_info(info: "Info") -> DatasetInfo:
    fields: dict[str, Any] = dict(info)
    try:
        # Python 3.10 does not read the Z.
        fields["built_at"] = datetime.fromisoformat(info["built_at"].replace("Z", "+00:00"))
    except ValueError:
        message = f"the build time of {info['name']!r} is not a time"
        raise UnaskedError("invalid-manifest", message) from None
    return DatasetInfo(**fields)
