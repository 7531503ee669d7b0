"""Prints each password's count, without padding and with it. Only pyhibp's URL is changed."""

import json
import sys

import pyhibp
from pyhibp import pwnedpasswords

url, *passwords = sys.argv[1:]
# Were the setting renamed, the test would call the real service.
assert hasattr(pwnedpasswords, "PWNED_PASSWORDS_API_BASE_URI")
pwnedpasswords.PWNED_PASSWORDS_API_BASE_URI = f"{url}/"
pyhibp.set_user_agent(ua="test")

counts = [
    [
        pwnedpasswords.is_password_breached(password, add_padding=padded, timeout=60)
        for password in passwords
    ]
    for padded in (False, True)
]
print(json.dumps(counts))
