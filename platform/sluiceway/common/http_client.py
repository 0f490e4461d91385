"""An HTTP client with SSRF protection, for user-configured URLs: judges and webhooks."""

import socket
from ipaddress import IPv6Address, ip_address

import httpx2

from sluiceway.common.errors import InputError


class AddressRejected(InputError):
    pass


def check_address(url: str, *, allow_private: bool) -> list[str]:
    """Resolve `url` to IP addresses. Reject invalid URLs, and private ones unless allowed."""
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL as error:
        raise AddressRejected(f"The address is not a valid URL: {error}") from error
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise AddressRejected("The address must start with http:// or https:// and name a host.")
    try:
        records = socket.getaddrinfo(parsed.raw_host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise AddressRejected(f"The host {parsed.host} was not found.") from error
    addresses = [str(record[4][0]) for record in records]
    if not allow_private and not all(map(_is_public_address, addresses)):
        raise AddressRejected(
            f"{parsed.host} is on a private network. Only an instance admin can allow that."
        )
    return addresses


def _is_public_address(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not address.is_multicast


class GuardedTransport(httpx2.HTTPTransport):
    """Connects to the IP address that was checked, which prevents DNS rebinding."""

    def __init__(self, *, allow_private: bool) -> None:
        super().__init__()
        self._allow_private = allow_private

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        *other_addresses, last_address = check_address(
            str(request.url), allow_private=self._allow_private
        )
        for address in other_addresses:
            try:
                return self._send_to_address(address, request)
            except httpx2.ConnectError:
                continue
        return self._send_to_address(last_address, request)

    def _send_to_address(self, address: str, request: httpx2.Request) -> httpx2.Response:
        pinned_request = httpx2.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
        )
        return super().handle_request(pinned_request)


def build_guarded_client(*, allow_private: bool, timeout: float) -> httpx2.Client:
    """Return a client that checks every request's address and does not follow redirects."""
    return httpx2.Client(transport=GuardedTransport(allow_private=allow_private), timeout=timeout)
