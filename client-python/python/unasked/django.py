"""A password validator for Django's `AUTH_PASSWORD_VALIDATORS`."""

import logging
from typing import Any, Literal

from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.utils.translation import gettext
from django.views.decorators.debug import sensitive_variables

from ._arguments import optional_text, seconds, whole
from ._client import Client
from ._errors import UnaskedError

__all__ = ["BreachedPasswordValidator"]

_logger = logging.getLogger(__name__)


class BreachedPasswordValidator:
    """Refuses a breached password, and shows the server neither the password nor the result."""

    def __init__(
        self,
        *,
        url: str | None = None,
        on_failure: Literal["accept", "reject"] | None = None,
        min_count: int = 1,
        dataset: str | None = None,
        timeout: float = 5,
        **client_options: Any,
    ) -> None:
        """Takes the validator's `OPTIONS`. It sends nothing yet.

        Args:
            url: The server. It is required.
            on_failure: What happens to a password that could not be checked. It is required.
            min_count: A password that was seen fewer times passes, unless it is banned.
            dataset: Needed only where the server has several lists of passwords.
            timeout: How many seconds a check may take.
            client_options: Those of `unasked.Client`, such as `token` and `publisher_key`.
        """
        if url is None:
            raise _misconfigured('it needs "url", the address of an Unasked server')
        if on_failure not in ("accept", "reject"):
            raise _misconfigured(
                '"on_failure" must say what happens to a password that cannot be checked: '
                '"reject" blocks sign-ups during an outage, and "accept" lets breached passwords in'
            )
        self._on_failure = on_failure
        try:
            self._min_count = whole(min_count, "min_count")
            self._dataset = optional_text(dataset, "dataset")
            self._timeout = seconds(timeout, "timeout")
            self._client = Client(url, **client_options)
        except (UnaskedError, TypeError) as error:
            raise _misconfigured(str(error)) from error

    @sensitive_variables()
    def validate(self, password: str, user: object = None) -> None:
        try:
            result = self._client.check_password(
                password, min_count=self._min_count, dataset=self._dataset, timeout=self._timeout
            )
        except UnaskedError as error:
            refusal = self._after_failure(error)
        else:
            refusal = _refusal(result.banned) if result.breached else None
        # It is raised here so that it has no context, whose frames would hold the password.
        if refusal is not None:
            raise refusal

    def get_help_text(self) -> str:
        return gettext("Your password cannot be one that is known from a data breach.")

    def _after_failure(self, error: UnaskedError) -> ValidationError | None:
        if error.safe_to_retry:
            _logger.error("A password could not be checked (%s): %s", error.code, error)
            message = gettext("This password could not be checked. Try again in a moment.")
        else:
            # It depends on the password, so a log line or a second try would tell something of it.
            message = gettext("This password could not be checked. Choose another.")
        if self._on_failure == "accept":
            return None
        return ValidationError(message, code="password_unchecked")


def _refusal(is_banned: bool) -> ValidationError:
    if is_banned:
        message = gettext("This password is not allowed here. Choose another.")
        return ValidationError(message, code="password_banned")
    message = gettext("This password is known from a data breach. Choose another.")
    return ValidationError(message, code="password_breached")


def _misconfigured(problem: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f"The OPTIONS of BreachedPasswordValidator are wrong: {problem}.")
