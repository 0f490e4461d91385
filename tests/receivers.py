"""Loopback servers that receive alerts: a webhook receiver and a mail server."""

import socket
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append((dict(self.headers), body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.send_header("Location", self.server.url)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def run_webhook_receiver():
    """Yield a server with `url` and `received`. It responds with each of `statuses`, then 200."""
    with HTTPServer(("127.0.0.1", 0), _WebhookHandler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/private-path"
        server.received, server.statuses = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class _Mailbox:
    def __init__(self):
        self.received, self.replies = [], []

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if self.replies:
            return self.replies.pop(0)
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@contextmanager
def run_mail_server():
    """Yield a mailbox with `port` and `received`. It rejects with each of `replies` first."""
    mailbox = _Mailbox()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        mailbox.port = probe.getsockname()[1]
    controller = Controller(mailbox, "127.0.0.1", mailbox.port, server_hostname="localhost")
    controller.start()
    yield mailbox
    controller.stop()
