"""Every kind of lookup, through both clients."""

import asyncio
import inspect
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import pytest

from conftest import sha1
from failures import fails
from program import build, serving
from relay import Relay
from unasked import (
    AsyncClient,
    AsyncDataset,
    AuditResult,
    Client,
    CredentialResult,
    Dataset,
    PasswordResult,
    SearchResult,
    UnaskedError,
)

HUNTER2 = PasswordResult(breached=True, count=1352, rank=None, banned=False)
RARE = PasswordResult(breached=False, count=1352, rank=None, banned=False)
UNLISTED = PasswordResult(breached=False, count=None, rank=None, banned=False)
KNOWN, UNKNOWN = CredentialResult(breached=True), CredentialResult(breached=False)
GRID = b"a regular grid of points"
FEMUR = SearchResult([{"code": "S72", "title": "Fracture of femur"}], complete=True)
ALICE = "alice@example.org"

LOOKUPS: dict[str, tuple[Callable[[Any], Any], object]] = {
    "password": (lambda c: c.check_password("hunter2"), HUNTER2),
    "unlisted password": (lambda c: c.check_password(""), UNLISTED),
    "at the threshold": (lambda c: c.check_password("hunter2", min_count=1352), HUNTER2),
    "below the threshold": (lambda c: c.check_password("hunter2", min_count=1353), RARE),
    "passwords": (
        lambda c: c.check_passwords(iter(["pässwörd", "x"]), min_count=41, pad_to=4),
        [PasswordResult(breached=False, count=40, rank=None, banned=False), UNLISTED],
    ),
    "no passwords": (lambda c: c.check_passwords([]), []),
    "hash": (lambda c: c.check_hash(sha1("hunter2"), min_count=2000), RARE),
    "hashes": (lambda c: c.check_hashes([sha1("x"), sha1("hunter2")]), [UNLISTED, HUNTER2]),
    "audit": (
        lambda c: c.audit(["x", "hunter2", "x"]),
        [AuditResult(UNLISTED, (2,)), AuditResult(HUNTER2, ()), AuditResult(UNLISTED, (0,))],
    ),
    "audit of hashes": (
        lambda c: c.audit([sha1("hunter2"), sha1("hunter2").upper()], hashes=True),
        [AuditResult(HUNTER2, (1,)), AuditResult(HUNTER2, (0,))],
    ),
    "credential": (lambda c: c.check_credential(ALICE, "hunter2"), KNOWN),
    "credentials": (
        lambda c: c.check_credentials([(ALICE, "x"), (ALICE, "hunter2")]),
        [UNKNOWN, KNOWN],
    ),
    "get": (lambda c: c.dataset("words").get("lattice"), GRID),
    "get with a hint": (lambda c: c.dataset("hinted").get("lattice"), GRID),
    "get_text": (lambda c: c.dataset("words").get_text("lattice"), GRID.decode()),
    "absent text": (lambda c: c.dataset("words").get_text("x"), None),
    "get_many": (lambda c: c.dataset("words").get_many(["x", "lattice"], pad_to=3), [None, GRID]),
    "get_each": (lambda c: c.dataset("words").get_each(["lattice", "x"]), [GRID, None]),
    "range": (
        lambda c: c.dataset("asn").get_json("192.0.2.1"),
        {"asn": "64496", "name": "Example Net"},
    ),
    "no range": (lambda c: c.dataset("asn").get_json("198.51.100.1"), None),
    "has": (lambda c: c.dataset("phishing").has("https://login.bad.example/a?b"), True),
    "has not": (lambda c: c.dataset("phishing").has("good.example"), False),
    "has in a region": (lambda c: c.dataset("users").has("07700 900123", region="GB"), True),
    "has_many": (
        lambda c: c.dataset("users").has_many(["07700 900999", "07700 900123"], region="GB"),
        [False, True],
    ),
    "has_each": (lambda c: c.dataset("phishing").has_each(["bad.example"]), [True]),
    "search": (lambda c: c.dataset().search("femur fract"), FEMUR),
    "search_many": (
        lambda c: c.dataset("codes").search_many(["zebra", "femur"]),
        [SearchResult([], complete=True), FEMUR],
    ),
    "at": (lambda c: c.dataset().at(7), b"\7" * 4),
    "at_many": (lambda c: c.dataset("records").at_many([200, 0]), [None, bytes(4)]),
}


@pytest.mark.parametrize("name", LOOKUPS)
def test_both_clients_give_the_result_with_the_same_traffic(relay: Relay, name: str) -> None:
    ask, expected = LOOKUPS[name]
    assert ask(Client(relay.url)) == expected
    blocking = [(it.path, len(it.body)) for it in relay.take()]
    assert asyncio.run(ask(AsyncClient(relay.url))) == expected
    assert [(it.path, len(it.body)) for it in relay.take()] == blocking


@pytest.mark.parametrize("pair", [(Client, AsyncClient), (Dataset, AsyncDataset)])
def test_both_clients_have_the_same_calls(pair: tuple[type, type]) -> None:
    def calls(of: type) -> dict[str, object]:
        public = [it for it in inspect.getmembers(of) if not it[0].startswith("_")]
        return {name: (inspect.signature(it).parameters, it.__doc__) for name, it in public}

    assert calls(pair[0]) == calls(pair[1])


def test_a_banned_word_is_breached_at_any_threshold(client: Client) -> None:
    result = client.check_password("examplecorp", min_count=2**60)
    assert (result.breached, result.banned) == (True, True)


def test_a_plain_list_gives_ranks_and_reaches_any_threshold(tmp_path: Path) -> None:
    build("passwords", tmp_path / "list", "list.txt", "123456\nhunter2\n")
    with serving(tmp_path / "list") as url:
        result = Client(url).check_password("hunter2", min_count=10)
    assert result == PasswordResult(breached=True, count=None, rank=2, banned=False)


def test_a_key_that_fails_is_an_error_and_not_absent(client: Client) -> None:
    users, numbers = client.dataset("users"), ["+44 7700 900123", "no number", "07700 900123"]
    found, *errors = users.has_each(numbers)
    assert found is True
    assert [isinstance(it, UnaskedError) and it.code for it in errors] == ["invalid-input"] * 2
    with fails("invalid-input", "at index 1") as caught:
        users.has_many(numbers)
    assert (caught.value.missed, caught.value.safe_to_retry) == ((1, 2), False)


def test_an_entry_that_was_not_audited_cannot_pass_for_safe(client: Client) -> None:
    ntlm = "0" * 32
    checked, unchecked = client.audit([sha1("hunter2"), ntlm], hashes=True)
    assert checked.breached
    with fails("invalid-input"):
        _ = unchecked.breached


def test_info_describes_the_datasets(client: Client) -> None:
    datasets = {it.name: it for it in client.info()}
    words, users = datasets["words"], datasets["users"]
    assert (words.kind, words.engine, words.records) == ("table", "packed", 2)
    assert (users.kind, users.keys) == ("set", "phone")
    assert abs(datetime.now(timezone.utc) - words.built_at) < timedelta(hours=1)


def test_rounded_counts_and_revealed_bits(tmp_path: Path) -> None:
    flags = ["--counts=rounded", "--false-positives=1e-6"]
    build("passwords", tmp_path / "small", "hashes.txt", f"{sha1('hunter2')}:1352\n", *flags)
    with serving(tmp_path / "small", "--min-reveal-bits=small=4") as url:
        client = Client(url, reveal_bits=4)
        assert [(it.counts, it.false_positives) for it in client.info()] == [("rounded", 1e-6)]
        rounded = PasswordResult(breached=True, count=1000, rank=None, banned=False, rounded=True)
        assert client.check_password("hunter2", min_count=1300) == rounded
        with pytest.raises(UnaskedError, match="at least 4 bits"):
            Client(url).check_password("hunter2")
        with pytest.raises(UnaskedError, match="keys are sha1"):
            Client(url, reveal_bits=4, reveal_of="ntlm").check_password("hunter2")
