"""Bad input and failures are an UnaskedError that names the cause, and holds no secret."""

import pickle
import re
import socket
from collections.abc import Callable
from typing import Any

import pytest

from conftest import sha1
from failures import fails
from relay import Relay, Reply
from unasked import Client

BAD_CALLS: dict[str, Callable[[Any], object]] = {
    "password must be a str, not bytes": lambda c: c.check_password(b"secret"),
    "passwords must be a list": lambda c: c.check_passwords("secret"),
    "entries must be a list": lambda c: c.audit(None),
    "passwords[1] must be a str, not int": lambda c: c.check_passwords(["secret", 1]),
    "keys[0] has a lone surrogate": lambda c: c.dataset().get_many(["secret\ud800"]),
    "pairs[0] must be a username and a password": lambda c: c.check_credentials(["secret"]),
    "a hash has 40 hex digits": lambda c: c.check_hash("secret"),
    "the one at index 1": lambda c: c.check_hashes([sha1("x"), "secret"]),
    "min_count must be a whole number": lambda c: c.check_password("secret", min_count=-1),
    "pad_to must be a whole number, at least 1": lambda c: c.audit(["secret"], pad_to=0),
    "below 2**32": lambda c: c.audit(["secret"], pad_to=2**32),
    "at most 1,048,576 keys": lambda c: c.audit(["secret"], pad_to=2**32 - 1),
    "index must be a whole number": lambda c: c.dataset().at(2**64),
    "indices[0] must be a whole number": lambda c: c.dataset().at_many([1.0]),
    "timeout must be a number": lambda c: c.check_password("secret", timeout=float("nan")),
    "a region is a country's two letters": lambda c: c.dataset("users").has("1", region="Mars"),
    "is not a dataset's name": lambda c: c.dataset("..").get("secret"),
    "the dataset's kind is table": lambda c: c.check_password("secret", dataset="words"),
}

BAD_OPTIONS: dict[str, dict[str, Any]] = {
    "the URL must be like": {"url": "127.0.0.1"},
    "url must be a str": {"url": None},
    "the token must be plain text": {"token": "a\nb"},
    "publisher_key must have 64": {"publisher_key": "abc"},
    "allow_engines must be a list": {"allow_engines": "sealpir"},
    "read_timeout must be a number": {"read_timeout": 0},
    "cannot read ca_file": {"ca_file": "no-such-file.pem"},
    "not in PEM form": {"ca_file": __file__},
    "state_folder must be a path": {"state_folder": 1},
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_a_bad_argument_is_named(client: Client, relay: Relay, message: str) -> None:
    with fails("invalid-input", re.escape(message)) as caught:
        BAD_CALLS[message](client)
    assert "secret" not in repr(caught.value)
    assert "query" not in relay.take_routes()


@pytest.mark.parametrize("message", BAD_OPTIONS)
def test_a_bad_option_is_named(url: str, message: str) -> None:
    options: dict[str, Any] = {"url": url} | BAD_OPTIONS[message]
    with fails("invalid-input", message):
        Client(**options)


def test_a_dataset_must_exist_and_be_the_only_one_that_fits(client: Client) -> None:
    with fails("dataset-not-found", '"words"'):
        client.dataset("wrods").get("x")
    with fails("dataset-ambiguous", '"words"'):
        client.dataset().get("x")


def test_a_value_that_cannot_be_read_stays_out_of_the_error(client: Client) -> None:
    with fails("invalid-input", "not JSON") as caught:
        client.dataset("words").get_json("lattice")
    assert (caught.value.safe_to_retry, caught.value.__context__) == (False, None)


def test_a_server_that_is_down_is_an_error() -> None:
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        with fails("network"):
            Client(f"http://127.0.0.1:{unlistening.getsockname()[1]}").check_password("x")


def test_a_refusal_keeps_its_details_when_it_is_pickled(client: Client, relay: Relay) -> None:
    relay.intercept = lambda *_: Reply(429, headers={"retry-after": "7"})
    with fails("rate-limited") as caught:
        client.check_password("x")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.code, copy.status, copy.retry_after) == ("rate-limited", 429, 7)
    assert str(copy) == str(caught.value)
