"""What the server sees depends on neither the key nor the result."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import pytest

from conftest import sha1
from relay import Relay
from unasked import AsyncClient, Client, UnaskedError

ASKS: dict[str, tuple[Callable[[Client, str], object], list[str]]] = {
    "password": (Client.check_password, ["hunter2", "hunter2", "examplecorp", "", "x" * 999]),
    "hash": (Client.check_hash, [sha1("hunter2"), sha1("x"), "0" * 32]),
    "audit": (lambda c, it: c.audit(it.split(), pad_to=4), ["", "a a a", "hunter2 b c d"]),
    "json": (lambda c, it: c.dataset("words").get_json(it), ["lattice", "x"]),
    "range": (lambda c, it: c.dataset("asn").get(it), ["192.0.2.1", "10.0.0.1", "no address"]),
    "phone": (lambda c, it: c.dataset("users").has(it), ["+447700900123", "+447700900999", "x"]),
    "search": (lambda c, it: c.dataset("codes").search(it), ["fracture", "zebra stripes"]),
}


@pytest.mark.parametrize("name", ASKS)
def test_hits_misses_and_failures_look_alike(relay: Relay, name: str) -> None:
    ask, keys = ASKS[name]
    seen = set()
    for key in keys:
        client = Client(relay.url)
        # The second call shows anything that the first one left behind.
        for asked in [key, keys[0]]:
            with suppress(UnaskedError):
                ask(client, asked)
        seen.add(tuple((it.path, it.headers, len(it.body)) for it in relay.take()))
    [traffic] = seen
    assert sum(path.endswith("/query") for path, _, _ in traffic) >= 2


def test_a_malformed_hash_does_not_reopen_the_dataset(client: Client, relay: Relay) -> None:
    client.preload()
    relay.take()
    with pytest.raises(UnaskedError):
        client.check_hash("no hash")
    client.check_password("x")
    assert relay.take_routes() == "query"


def test_preload_leaves_only_the_query_and_close_starts_afresh(relay: Relay) -> None:
    async def run() -> None:
        async with AsyncClient(relay.url) as client:
            await client.preload()
            await client.dataset("hinted").preload()
            assert relay.take_routes() == "list manifest hint"
            await client.dataset("hinted").get("ring")
            [query] = relay.take()
        await client.dataset("hinted").get("ring")
        assert query.port not in {it.port for it in relay.requests}
        assert relay.take_routes() == "manifest hint query"

    asyncio.run(run())
