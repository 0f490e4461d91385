"""The HTTP API client that the client commands use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import httpx2

from sluiceway_sdk.errors import ApiError, SluicewayError

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """Calls one project's API. Paths are relative to `/api/v1/`, unless they start with `/`."""

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, timeout: float = 120
    ) -> None:
        self.url = (url or os.environ.get("SLUICEWAY_URL") or DEFAULT_URL).strip().rstrip("/")
        self.api_key = (api_key or os.environ.get("SLUICEWAY_API_KEY", "")).strip()
        if not self.api_key or not self.api_key.isascii():
            raise SluicewayError(
                "Set SLUICEWAY_API_KEY to a key from `sluiceway key create --project NAME`."
            )
        self._http = httpx2.Client(
            headers={"Authorization": f"Bearer {self.api_key}"}, timeout=timeout
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> httpx2.Response:
        """Send a request with httpx's options; raise `ApiError` unless it succeeds."""
        with self.stream(method, path, **options) as response:
            response.read()
        return response

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx2.Response]:
        """Like `request`, but stream the response body instead of loading it into memory."""
        url = self.url + (path if path.startswith("/") else f"/api/v1/{path}")
        try:
            with self._http.stream(method, url, **options) as response:
                if not response.is_success:
                    response.read()
                    raise ApiError(_get_error_message(response), response.status_code)
                yield response
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ApiError(f"Could not reach Sluiceway at {self.url}: {error}") from error

    def get(self, path: str, **params: Any) -> Any:
        return self.request("GET", path, params=params).json()

    def post(self, path: str, body: Any = None) -> Any:
        response = self.request("POST", path, json=body)
        return response.json() if response.content else None


def _get_error_message(response: httpx2.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, LookupError, TypeError):
        return f"{response.url} returned HTTP {response.status_code} {response.reason_phrase}."
