import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sluiceway.common.http_client import AddressRejected, build_guarded_client, check_address


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.hosts.append(self.headers["Host"])
            self.send_response(302)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as http_server:
        http_server.hosts = []
        threading.Thread(target=http_server.serve_forever, args=[0.01]).start()
        yield http_server
        http_server.shutdown()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_client_rejects_private_address_in_any_notation(server, host):
    with (
        build_guarded_client(allow_private=False, timeout=2) as client,
        pytest.raises(AddressRejected),
    ):
        client.get(f"http://{host}:{server.server_port}/")
    assert server.hosts == []


def test_client_keeps_host_header_and_does_not_follow_redirects(server):
    with build_guarded_client(allow_private=True, timeout=2) as client:
        assert client.get(f"http://localhost:{server.server_port}/").status_code == 302
    assert server.hosts == [f"localhost:{server.server_port}"]


@pytest.mark.parametrize("url", ["file:///tmp/x", "localhost", "http://", "http://[bad"])
def test_check_address_rejects_invalid_url(url):
    with pytest.raises(AddressRejected):
        check_address(url, allow_private=True)
