"""Tokens, TLS and pinned keys."""

import re
import shutil
from pathlib import Path

from conftest import WORDS
from failures import fails
from program import TLS, build, serving
from unasked import Client

RING = "a set with sums and products"


def build_signed(out: Path, key_file: Path) -> str:
    """Gives the public key."""
    printed = build("table", out, "words.csv", WORDS, "--sign-key", key_file, "--valid-for=1d")
    key: str = re.findall(r"\b[0-9a-f]{64}\b", printed)[0]
    return key


def ring(client: Client) -> str | None:
    return client.dataset("words").get_text("ring")


def test_a_private_server_needs_its_certificate_and_a_token(tmp_path: Path) -> None:
    token, certificate = "a-token-for-this-test-only", TLS / "certificate.pem"
    (tmp_path / "tokens").write_text(token)
    build("table", tmp_path / "words", "words.csv", WORDS)
    tls = ["--tls-cert", str(certificate), "--tls-key", str(TLS / "test-only-key.pem")]
    with serving(tmp_path / "words", "--token-file", tmp_path / "tokens", *tls) as url:
        assert ring(Client(url, token=token, ca_file=certificate)) == RING
        with fails("unauthorized") as caught:
            ring(Client(url, token="another", ca_file=certificate))
        assert caught.value.status == 401
        with fails("network", "certificate"):
            ring(Client(url, token=token))


def test_a_pinning_client_takes_only_what_its_publisher_signed(tmp_path: Path, url: str) -> None:
    key = build_signed(tmp_path / "words", tmp_path / "publisher.key")
    other_key = build_signed(tmp_path / "other", tmp_path / "other.key")
    with serving(tmp_path / "words") as signed_url:
        assert ring(Client(signed_url, publisher_key=key)) == RING
        with fails("invalid-manifest"):
            ring(Client(signed_url, publisher_key=other_key))
    with fails("invalid-manifest"):
        ring(Client(url, publisher_key=key))


def test_the_state_folder_refuses_an_older_version_to_a_new_client(tmp_path: Path) -> None:
    old, new, state = tmp_path / "old/words", tmp_path / "new/words", tmp_path / "state"
    key = build_signed(old, tmp_path / "publisher.key")
    shutil.copytree(old, new)
    build_signed(new, tmp_path / "publisher.key")
    with serving(old) as old_url, serving(new) as new_url:
        assert ring(Client(new_url, publisher_key=key, state_folder=state)) == RING
        assert ring(Client(old_url, publisher_key=key)) == RING
        with fails("outdated"):
            ring(Client(old_url, publisher_key=key, state_folder=state))
