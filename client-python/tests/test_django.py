"""The validator, behind Django's own sign-up form."""

import os
from typing import Any

import django
import pytest
from django.contrib.auth import get_user_model
from django.contrib.auth.password_validation import password_validators_help_texts as help_texts
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.core.management import call_command
from django.test import Client as Browser
from django.test import override_settings

from relay import Relay, Reply


@pytest.fixture(scope="module", autouse=True)
def site() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "django_project.settings"
    django.setup()
    call_command("migrate", verbosity=0)


def validator(**options: object) -> override_settings:
    entry = {"NAME": "unasked.django.BreachedPasswordValidator", "OPTIONS": options}
    return override_settings(AUTH_PASSWORD_VALIDATORS=[entry])


def sign_up(password: str) -> str:
    """Gives "welcome" if it made an account, or else the page that refused."""
    form = {"username": "ann", "password1": password, "password2": password}
    page = Browser().post("/sign-up", form)
    accounts, _ = get_user_model()._default_manager.all().delete()
    assert (page.status_code, accounts) in [(302, 1), (200, 0)]
    return "welcome" if accounts else page.content.decode()


def test_only_a_breached_password_is_refused(relay: Relay) -> None:
    with validator(url=relay.url, on_failure="accept"):
        assert "This password is known from a data breach" in sign_up("hunter2")
        assert "This password is known from a data breach" in sign_up("rarely seen")
        assert sign_up("never seen anywhere") == "welcome"
        assert "data breach" in help_texts()[0]
    assert relay.take_routes() == "list query query query"


def test_a_threshold_lets_rare_passwords_in_and_never_banned_ones(url: str) -> None:
    with validator(url=url, on_failure="reject", min_count=10, dataset="passwords"):
        assert sign_up("rarely seen") == "welcome"
        assert "This password is known from a data breach" in sign_up("pässwörd")
        assert "This password is not allowed here" in sign_up("examplecorp")


@pytest.mark.parametrize(
    ("on_failure", "page"), [("accept", "welcome"), ("reject", "could not be checked. Try again")]
)
@pytest.mark.parametrize("code", ["server-error", "timeout"])
def test_a_failed_check_does_what_was_chosen_and_is_logged(
    relay: Relay, caplog: pytest.LogCaptureFixture, on_failure: str, page: str, code: str
) -> None:
    options: dict[str, object] = {"url": relay.url, "on_failure": on_failure, "timeout": 30}
    if code == "timeout":
        options["timeout"] = 0.2
        relay.hold_next_query()
    else:
        relay.intercept = lambda *_: Reply(500)
    with validator(**options):
        assert page in sign_up("hunter2")
    [record] = caplog.records
    assert (record.name, record.levelname, record.exc_info) == ("unasked.django", "ERROR", None)
    assert code in caplog.text
    assert "hunter2" not in caplog.text


def test_a_failure_that_depends_on_the_password_is_not_logged_or_retried(
    url: str, caplog: pytest.LogCaptureFixture
) -> None:
    with validator(url=url, on_failure="reject"), pytest.raises(ValidationError) as caught:
        validate_password("\ud800")
    [refusal] = caught.value.error_list
    assert (refusal.code, refusal.__context__) == ("password_unchecked", None)
    assert "Choose another" in refusal.message
    assert caplog.records == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, '"on_failure" must say'),
        ({"on_failure": True}, '"on_failure" must say'),
        ({"on_failure": "accept", "url": None}, 'it needs "url"'),
        ({"on_failure": "accept", "url": "127.0.0.1"}, "the URL must be like"),
        ({"on_failure": "accept", "min_count": "10"}, "min_count must be"),
        ({"on_failure": "accept", "timeout": None}, "timeout must be"),
        ({"on_failure": "accept", "publisher_key": "abc"}, "publisher_key must have"),
        ({"on_failure": "accept", "treshold": 10}, "treshold"),
    ],
)
def test_wrong_options_never_pass_for_a_failed_check(
    url: str, options: dict[str, Any], message: str
) -> None:
    with validator(**{"url": url} | options), pytest.raises(ImproperlyConfigured, match=message):
        validate_password("hunter2")
