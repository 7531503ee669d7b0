"""One server for all the tests, with the datasets that the manual speaks of."""

import hashlib
from collections.abc import Iterator

import pytest

from program import build, serving
from relay import Relay
from unasked import Client

COUNTS = {"123456": 9000, "hunter2": 1352, "pässwörd": 40, "rarely seen": 3}
WORDS = "word,definition\nlattice,a regular grid of points\nring,a set with sums and products\n"
NETWORKS = "start,end,asn,name\n192.0.2.0,192.0.2.255,64496,Example Net\n"
CODES = "code,title\nS72,Fracture of femur\nS52,Fracture of forearm\n"
RECORDS = b"".join(bytes([at]) * 4 for at in range(200))


def sha1(password: str) -> str:
    return hashlib.sha1(password.encode()).hexdigest()


@pytest.fixture(scope="session")
def url(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    data = tmp_path_factory.mktemp("data")
    (data / "banned.txt").write_text("examplecorp\n")
    hashes = "".join(f"{sha1(password)}:{count}\n" for password, count in COUNTS.items())
    pairs = "alice@example.org:hunter2\n"
    build("passwords", data / "passwords", "hashes.txt", hashes, "--banned", data / "banned.txt")
    build("credentials", data / "credentials", "pairs.txt", pairs, "--slow-hash-memory=8KiB")
    build("table", data / "words", "words.csv", WORDS)
    build("table", data / "hinted", "words.csv", WORDS, "--engine=frodo")
    build("array", data / "records", "records.bin", RECORDS, "--record-bytes=4")
    build("set", data / "phishing", "blocklist.txt", "bad.example\n", "--keys=url")
    build("set", data / "users", "users.txt", "+44 7700 900123\n", "--keys=phone", "--protect")
    build("ranges", data / "asn", "networks.csv", NETWORKS)
    build("search", data / "codes", "codes.csv", CODES)
    with serving(*(path for path in data.iterdir() if path.is_dir())) as url:
        yield url


@pytest.fixture
def relay(url: str) -> Iterator[Relay]:
    relay = Relay(url)
    yield relay
    relay.close()


@pytest.fixture
def client(relay: Relay) -> Iterator[Client]:
    with Client(relay.url) as client:
        yield client
