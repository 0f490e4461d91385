"""Errors with a user-facing message, shown as a 4xx response, a form error or one CLI line."""

from sluiceway_sdk.errors import SluicewayError


class InputError(SluicewayError):
    """The input is invalid. The message states why."""

    status = 400


class Conflict(InputError):
    """The input is valid but conflicts with the current state, such as a concurrent change."""

    status = 409
