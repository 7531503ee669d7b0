"""The real `unasked` program, and Python processes beside it."""

import os
import re
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("UNASKED_BIN", ROOT / "target/debug/unasked")
TLS = ROOT / "server/tests/integration/server/tls"
PATIENCE = 60
"""Seconds to wait for what should happen at once, on a busy machine."""


def build(kind: str, out: Path, file: str, contents: str | bytes, *flags: str | Path) -> str:
    """Builds a dataset, and gives what the build printed."""
    source = out.with_name(file)
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    command = [BINARY, "build", kind, source, "--out", out, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@contextmanager
def serving(*arguments: str | Path) -> Iterator[str]:
    """Serves datasets on a free loopback port, and gives the URL."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        command = [BINARY, "serve", *arguments, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stdout=log, stderr=log) as server:
            try:
                yield _url_when_ready(Path(log.name), server)
            finally:
                server.kill()


def _url_when_ready(log: Path, server: "subprocess.Popen[bytes]") -> str:
    deadline = time.monotonic() + PATIENCE
    while True:
        address = re.search(r"https?://127\.0\.0\.1:\d+(?=\D)", log.read_text())
        if address and _is_ready(address[0]):
            return address[0]
        assert server.poll() is None, log.read_text()
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.02)


def _is_ready(url: str) -> bool:
    scheme, _, host = url.partition("://")
    trust = ssl.create_default_context(cafile=TLS / "certificate.pem")
    # Python 3.13 asks more of a certificate than the test's has.
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
    connection = HTTPSConnection(host, context=trust) if scheme == "https" else HTTPConnection(host)
    with closing(connection):
        connection.request("GET", "/readyz")
        with connection.getresponse() as response:
            return response.status == 200


def python(*arguments: str | Path, **variables: str) -> str:
    """Runs Python, which must succeed, and gives what it printed."""
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr
