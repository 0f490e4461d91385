"""A mock bank on loopback, for the examples. It prints each payment that it makes."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


class Bank(ThreadingHTTPServer):
    def __init__(self, honours_keys: bool = True) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.honours_keys = honours_keys
        self.payments: list[dict[str, Any]] = []
        self._lock = threading.Lock()

    def pay(self, key: str, order: dict[str, Any]) -> dict[str, Any]:
        with self._lock:
            existing = next((payment for payment in self.payments if payment["key"] == key), None)
            if existing and self.honours_keys:
                return existing
            payment = {**order, "key": key, "payment_id": f"payment-{len(self.payments) + 1}"}
            self.payments.append(payment)
        self.log_payment(payment)
        return payment

    def log_payment(self, payment: dict[str, Any]) -> None:
        print(payment, flush=True)


class _Handler(BaseHTTPRequestHandler):
    server: Bank

    def do_POST(self) -> None:
        with suppress(ConnectionError, json.JSONDecodeError):  # the caller was killed
            order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = json.dumps(self.server.pay(self.headers["Idempotency-Key"], order)).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


if __name__ == "__main__":
    with Bank() as bank, suppress(KeyboardInterrupt):
        print(f"--bank {bank.url} --bank-honours-keys", flush=True)
        bank.serve_forever()
