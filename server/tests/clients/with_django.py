"""Prints which passwords two Django validators accept. Only addresses and timeouts are changed."""

import json
import sys

import django
from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils import translation

url, *passwords = sys.argv[1:]
settings.configure(
    PWNED_PASSWORDS={"API_TIMEOUT": 60},
    PWNED_VALIDATOR_URL=url + "/range/{short_hash}",
    PWNED_VALIDATOR_TIMEOUT=60,
)
django.setup()
# django-pwned-passwords imports this name, which Django 4 removed.
translation.ugettext = translation.gettext


def validators():
    from django_pwned_passwords.password_validation import PWNEDPasswordValidator
    from pwned_passwords_django.api import PwnedPasswords
    from pwned_passwords_django.validators import PwnedPasswordsValidator

    # Were a setting renamed, the test would call the real service.
    assert hasattr(PwnedPasswords, "api_endpoint")
    PwnedPasswords.api_endpoint = f"{url}/range/"
    by_setting = PWNEDPasswordValidator()
    assert by_setting.url.startswith(url)
    return [PwnedPasswordsValidator(), by_setting]


def accepts(validator, password):
    try:
        validator.validate(password)
    except ValidationError:
        return False
    return True


print(
    json.dumps(
        [[accepts(validator, password) for password in passwords] for validator in validators()]
    )
)
