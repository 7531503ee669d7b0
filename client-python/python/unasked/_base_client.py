"""The options that both clients take."""

import os
from collections.abc import Iterable
from datetime import timedelta

from . import _native
from ._arguments import each, file_contents, optional_text, path, public_key, seconds, text, whole


class BaseClient:
    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        publisher_key: str | None = None,
        allow_engines: Iterable[str] = (),
        read_timeout: float = 60,
        ca_file: str | os.PathLike[str] | None = None,
        state_folder: str | os.PathLike[str] | None = None,
        reveal_bits: int = 0,
        reveal_of: str | None = None,
    ) -> None:
        """Makes a client of the server at `url`. It sends nothing yet.

        Args:
            token: A bearer token, for a server that asks for one.
            publisher_key: The key that `unasked build --sign-key` printed. Answers that it has not
                signed are then errors, as are expired ones.
            allow_engines: Engines to accept beside packed, simple, frodo and download.
            read_timeout: How many seconds the server may be silent.
            ca_file: PEM certificates to trust in place of the public authorities.
            state_folder: Where to remember the latest version of each pinned dataset that expires,
                so that an older one is refused after a restart too.
            reveal_bits: Shows the server this many bits of each key's hash, up to 16, so that it
                scans only that share of its table.
            reveal_of: The hash that those bits are of: sha1 by default, ntlm, or the key rule of a
                table or a set.
        """
        settings: _native.Settings = {
            "token": optional_text(token, "token"),
            "publisher_key": None,
            "allow_engines": each(allow_engines, "allow_engines", text),
            "timeout": timedelta(seconds=seconds(read_timeout, "read_timeout")),
            "root_certificates": None if ca_file is None else file_contents(ca_file, "ca_file"),
            "state_folder": None if state_folder is None else path(state_folder, "state_folder"),
            "reveal_bits": whole(reveal_bits, "reveal_bits", bits=8),
            "reveal_of": optional_text(reveal_of, "reveal_of"),
        }
        if publisher_key is not None:
            settings["publisher_key"] = public_key(publisher_key, "publisher_key")
        self._connection = _native.Connection(text(url, "url"), settings)

    def close(self) -> None:
        """Closes idle connections and wipes secrets. If it is used again, it starts afresh."""
        self._connection.close()
