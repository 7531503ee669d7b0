"""Each sort of question as a job, for the blocking and the asynchronous client alike."""

import os
from collections.abc import Iterable
from typing import TypeAlias, TypeVar

from . import _native
from ._arguments import each, optional_text, text, whole
from ._errors import UnaskedError
from ._job import Job
from ._outcomes import as_audit, as_dataset_info, as_search_result, converted
from ._results import AuditResult, CredentialResult, DatasetInfo, PasswordResult, SearchResult

T = TypeVar("T")
Outcomes: TypeAlias = Job[list[T | UnaskedError]]

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.note_fork)


def info(connection: _native.Connection) -> Job[list[DatasetInfo]]:
    return Job(lambda: [as_dataset_info(it) for it in connection.info()])


class Question:
    """One call to one dataset. Keys that come as a list have been checked."""

    def __init__(
        self,
        connection: _native.Connection,
        dataset: str | None,
        pad_to: int = 1,
        region: str | None = None,
    ) -> None:
        self._call = _native.Call(
            connection,
            optional_text(dataset, "dataset"),
            whole(pad_to, "pad_to", least=1, bits=32),
            optional_text(region, "region"),
        )

    def preload_passwords(self) -> Job[None]:
        return Job(self._call.preload_passwords, self._call.stop)

    def preload_records(self) -> Job[None]:
        return Job(self._call.preload_records, self._call.stop)

    def passwords(
        self, keys: list[str], min_count: int, *, hashes: bool = False
    ) -> Outcomes[PasswordResult]:
        ask = self._call.hashes if hashes else self._call.passwords
        threshold = whole(min_count, "min_count")
        job = Job(lambda: ask(keys, threshold), self._call.stop)
        return job.then(lambda verdicts: converted(verdicts, lambda it: PasswordResult(*it)))

    def audit(self, entries: Iterable[str], min_count: int, hashes: bool) -> Job[list[AuditResult]]:
        keys = each(entries, "entries", text)
        compared = [key.lower() for key in keys] if hashes else keys
        job = self.passwords(keys, min_count, hashes=hashes)
        return job.then(lambda outcomes: as_audit(compared, outcomes))

    def credentials(self, pairs: list[tuple[str, str]]) -> Outcomes[CredentialResult]:
        job = Job(lambda: self._call.credentials(pairs), self._call.stop)
        return job.then(lambda outcomes: converted(outcomes, CredentialResult))

    def values(self, keys: list[str]) -> Outcomes[bytes | None]:
        return Job(lambda: self._call.values(keys), self._call.stop)

    def records(self, indices: list[int]) -> Outcomes[bytes | None]:
        return Job(lambda: self._call.records(indices), self._call.stop)

    def members(self, keys: list[str]) -> Outcomes[bool]:
        return Job(lambda: self._call.members(keys), self._call.stop)

    def searches(self, searches: list[str]) -> Outcomes[SearchResult]:
        job = Job(lambda: self._call.searches(searches), self._call.stop)
        return job.then(lambda outcomes: converted(outcomes, as_search_result))
