"""The client whose calls block."""

from collections.abc import Iterable
from typing import Any

from ._arguments import credential, each, optional_text, text, whole
from ._base_client import BaseClient
from ._errors import UnaskedError
from ._outcomes import all_or_error, as_json, as_text, only
from ._questions import Question, info
from ._results import AuditResult, CredentialResult, DatasetInfo, PasswordResult, SearchResult


class Client(BaseClient):
    """One server. Keep it: threads can share it, and it may be used on both sides of a fork.

    `timeout` limits a whole call, in seconds. `dataset` is needed only where the server has several
    of the kind. Every failure is an `UnaskedError`.
    """

    def check_password(
        self,
        password: str,
        *,
        min_count: int = 1,
        dataset: str | None = None,
        timeout: float | None = None,
    ) -> PasswordResult:
        """Whether a password is breached. One that was seen fewer than `min_count` times is not."""
        job = Question(self._connection, dataset).passwords([text(password, "password")], min_count)
        return only(job.run(timeout))

    def check_passwords(
        self,
        passwords: Iterable[str],
        *,
        min_count: int = 1,
        pad_to: int = 1,
        dataset: str | None = None,
        timeout: float | None = None,
    ) -> list[PasswordResult]:
        """The same for many. The server sees their number, rounded up to a multiple of `pad_to`."""
        keys = each(passwords, "passwords", text)
        job = Question(self._connection, dataset, pad_to).passwords(keys, min_count)
        return all_or_error(job.run(timeout))

    def check_hash(
        self,
        hash: str,
        *,
        min_count: int = 1,
        dataset: str | None = None,
        timeout: float | None = None,
    ) -> PasswordResult:
        """Checks a password by its SHA-1 or NTLM hash, in hex, of the kind that the dataset has."""
        keys = [text(hash, "hash")]
        job = Question(self._connection, dataset).passwords(keys, min_count, hashes=True)
        return only(job.run(timeout))

    def check_hashes(
        self,
        hashes: Iterable[str],
        *,
        min_count: int = 1,
        pad_to: int = 1,
        dataset: str | None = None,
        timeout: float | None = None,
    ) -> list[PasswordResult]:
        """The same for many."""
        keys = each(hashes, "hashes", text)
        job = Question(self._connection, dataset, pad_to).passwords(keys, min_count, hashes=True)
        return all_or_error(job.run(timeout))

    def audit(
        self,
        entries: Iterable[str],
        *,
        hashes: bool = False,
        min_count: int = 1,
        pad_to: int = 1,
        dataset: str | None = None,
        timeout: float | None = None,
    ) -> list[AuditResult]:
        """Checks passwords or hashes, and finds those that are reused. An entry can fail alone."""
        job = Question(self._connection, dataset, pad_to).audit(entries, min_count, hashes)
        return job.run(timeout)

    def check_credential(
        self,
        username: str,
        password: str,
        *,
        dataset: str | None = None,
        timeout: float | None = None,
    ) -> CredentialResult:
        """Whether a username is known with this password."""
        pair = text(username, "username"), text(password, "password")
        job = Question(self._connection, dataset).credentials([pair])
        return only(job.run(timeout))

    def check_credentials(
        self,
        pairs: Iterable[tuple[str, str]],
        *,
        pad_to: int = 1,
        dataset: str | None = None,
        timeout: float | None = None,
    ) -> list[CredentialResult]:
        """The same for many pairs of a username and a password."""
        checked = each(pairs, "pairs", credential)
        job = Question(self._connection, dataset, pad_to).credentials(checked)
        return all_or_error(job.run(timeout))

    def preload(self, *, dataset: str | None = None, timeout: float | None = None) -> None:
        """Fetches and computes now what the next lookup needs: by default, a password check."""
        job = Question(self._connection, dataset).preload_passwords()
        job.run(timeout)

    def info(self, *, timeout: float | None = None) -> list[DatasetInfo]:
        """The server's datasets."""
        job = info(self._connection)
        return job.run(timeout)

    def dataset(self, name: str | None = None) -> "Dataset":
        """A dataset to ask. It needs no name if the server has only one that the call can use."""
        return Dataset(self, name)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Dataset:
    """A table, files, an array, a set, ranges or a search. An absent key gives None.

    `region` is the country of phone numbers that have no calling code, such as "GB".
    """

    def __init__(self, client: Client, name: str | None) -> None:
        self._client = client
        self._name = optional_text(name, "name")

    def get(
        self, key: str, *, region: str | None = None, timeout: float | None = None
    ) -> bytes | None:
        """A key's value, a file's contents, or the value of the range that holds an address."""
        job = self._question(region=region).values([text(key, "key")])
        return only(job.run(timeout))

    def get_text(
        self, key: str, *, region: str | None = None, timeout: float | None = None
    ) -> str | None:
        """The same, read as UTF-8."""
        return as_text(self.get(key, region=region, timeout=timeout))

    def get_json(self, key: str, *, region: str | None = None, timeout: float | None = None) -> Any:
        """The same, read as JSON."""
        return as_json(self.get(key, region=region, timeout=timeout))

    def get_many(
        self,
        keys: Iterable[str],
        *,
        pad_to: int = 1,
        region: str | None = None,
        timeout: float | None = None,
    ) -> list[bytes | None]:
        """The values, in order. The server sees only their number, rounded up by `pad_to`."""
        return all_or_error(self.get_each(keys, pad_to=pad_to, region=region, timeout=timeout))

    def get_each(
        self,
        keys: Iterable[str],
        *,
        pad_to: int = 1,
        region: str | None = None,
        timeout: float | None = None,
    ) -> list[bytes | UnaskedError | None]:
        """As `get_many`, but a key that fails has an error in its place."""
        job = self._question(pad_to, region).values(each(keys, "keys", text))
        return job.run(timeout)

    def has(self, key: str, *, region: str | None = None, timeout: float | None = None) -> bool:
        """Whether a set has a key, or a host or a folder that covers it."""
        job = self._question(region=region).members([text(key, "key")])
        return only(job.run(timeout))

    def has_many(
        self,
        keys: Iterable[str],
        *,
        pad_to: int = 1,
        region: str | None = None,
        timeout: float | None = None,
    ) -> list[bool]:
        """The same for many."""
        return all_or_error(self.has_each(keys, pad_to=pad_to, region=region, timeout=timeout))

    def has_each(
        self,
        keys: Iterable[str],
        *,
        pad_to: int = 1,
        region: str | None = None,
        timeout: float | None = None,
    ) -> list[bool | UnaskedError]:
        """As `has_many`, but a key that fails has an error in its place."""
        job = self._question(pad_to, region).members(each(keys, "keys", text))
        return job.run(timeout)

    def search(self, words: str, *, timeout: float | None = None) -> SearchResult:
        """The best records that have all of up to 8 words. The last may be the start of a word."""
        job = self._question().searches([text(words, "words")])
        return only(job.run(timeout))

    def search_many(
        self, searches: Iterable[str], *, pad_to: int = 1, timeout: float | None = None
    ) -> list[SearchResult]:
        """The same for many."""
        job = self._question(pad_to).searches(each(searches, "searches", text))
        return all_or_error(job.run(timeout))

    def at(self, index: int, *, timeout: float | None = None) -> bytes | None:
        """The record at a position of an array, from 0."""
        job = self._question().records([whole(index, "index")])
        return only(job.run(timeout))

    def at_many(
        self, indices: Iterable[int], *, pad_to: int = 1, timeout: float | None = None
    ) -> list[bytes | None]:
        """The same for many."""
        job = self._question(pad_to).records(each(indices, "indices", whole))
        return all_or_error(job.run(timeout))

    def preload(self, *, timeout: float | None = None) -> None:
        """Fetches and computes now what the next lookup needs."""
        job = self._question().preload_records()
        job.run(timeout)

    def _question(self, pad_to: int = 1, region: str | None = None) -> Question:
        return Question(self._client._connection, self._name, pad_to, region)
