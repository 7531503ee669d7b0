"""Runs the manual's Python. A line that ends in `# => value` must give that value."""

import re
from typing import Any

import pytest
from django.utils.module_loading import import_string

from program import ROOT

MANUAL = (ROOT / "docs/python.md").read_text()
SNIPPETS = re.findall(r"^```python\n(.*?)^```$", MANUAL, re.MULTILINE | re.DOTALL)


def run(snippet: str, url: str) -> dict[str, Any]:
    checked = re.sub(r"(?m)^( *)(.+?) +# => (.+)$", r"\1assert (\2) == \3, 'the manual'", snippet)
    names: dict[str, Any] = {}
    exec(checked.replace("https://lookup.example.org", url), names)
    return names


@pytest.mark.parametrize("at", range(len(SNIPPETS)))
def test_a_snippet_runs(url: str, at: int) -> None:
    assert set(re.findall(r"\w+://[\w.:-]+", SNIPPETS[at])) == {"https://lookup.example.org"}
    for validator in run(SNIPPETS[at], url).get("AUTH_PASSWORD_VALIDATORS", []):
        make = import_string(validator["NAME"])
        assert hasattr(make(**validator.get("OPTIONS", {})), "validate")


def test_a_wrong_snippet_fails(url: str) -> None:
    with pytest.raises(AssertionError, match="the manual"):
        run("1 + 1  # => 3", url)
