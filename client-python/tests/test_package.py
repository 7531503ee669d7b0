"""What an installation holds."""

from pathlib import Path

import unasked
from program import python


def test_it_carries_its_types() -> None:
    files = {it.name for it in Path(unasked.__file__).parent.iterdir()}
    assert {"py.typed", "_native.pyi"} <= files


def test_it_needs_no_django() -> None:
    assert python("-c", "import sys, unasked; print('django' in sys.modules)") == "False\n"
