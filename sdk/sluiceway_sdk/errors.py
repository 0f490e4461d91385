class SluicewayError(Exception):
    """An error with a user-facing message. Commands print it without a traceback."""


class ApiError(SluicewayError):
    """The server returned an error `status`, or was unreachable (`status` is None)."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
