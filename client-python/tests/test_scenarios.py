"""The SDK and the Rust client pass the same file."""

import json
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pytest

from failures import fails
from program import ROOT, build, serving
from relay import Relay, Reply, Request
from unasked import Client

SCENARIOS = json.loads((ROOT / "e2e/scenarios.json").read_text())
ENGINES = {"plain": "packed", "hinted": "frodo", "keyed": "sealpir"}


@pytest.fixture(scope="module")
def engines_url(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    data = tmp_path_factory.mktemp("engines")
    # Enough rows that sealpir needs evaluation keys.
    rows = "key,value\na,1\n" + "".join(f"{at},{at}\n" for at in range(1, 1500))
    for name, engine in ENGINES.items():
        flags = ["--engine", engine, "--layout=buckets", "--optimize=bytes"]
        build("table", data / name, "rows.csv", rows, *flags)
    with serving(*(data / name for name in ENGINES)) as url:
        yield url


def spoilt(reply: Reply, fault: object) -> Reply | None:
    match fault:
        case "cut":
            return None
        case "damaged":
            body = bytearray(reply.body)
            body[30] ^= 0xFF
            return Reply(200, bytes(body))
        case str(code):
            return Reply(409, json.dumps({"code": code, "detail": ""}).encode())
        case {"status": int(status), "retryAfter": seconds}:
            return Reply(status, headers={"retry-after": str(seconds)})
        case {"status": int(status)}:
            return Reply(status)
    return reply


@pytest.mark.parametrize("scenario", SCENARIOS, ids=[it["name"] for it in SCENARIOS])
def test_scenario(engines_url: str, scenario: dict[str, Any]) -> None:
    faults = {route: iter(each) for route, each in scenario.get("faults", {}).items()}

    def intercept(request: Request, reply: Reply) -> Reply | None:
        return spoilt(reply, next(faults.get(request.route, iter([])), None))

    with closing(Relay(engines_url)) as relay:
        relay.intercept = intercept
        client = Client(relay.url, allow_engines=["sealpir"])
        dataset = client.dataset(scenario.get("dataset", "plain"))
        for call in scenario["calls"]:
            keys, pad_to = ["a"] * call.get("keys", 1), call.get("padTo", 1)
            if "error" in call:
                with fails(call["error"]) as caught:
                    dataset.get_many(keys, pad_to=pad_to)
                assert caught.value.safe_to_retry
            else:
                assert dataset.get_many(keys, pad_to=pad_to) == [b"1"] * len(keys)
            assert relay.take_routes() == call["requests"]


def test_an_engine_needs_the_callers_consent(engines_url: str) -> None:
    with fails("engine-not-allowed", "sealpir"):
        Client(engines_url).dataset("keyed").get("a")
