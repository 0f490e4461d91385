"""Runs a compose file's services as plain processes. Start it in a network namespace of its own,
since their commands bind fixed ports on every address."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from sluiceway.runtime import embedded_databases
from sluiceway.runtime.data_directory import DataDirectory
from sluiceway.runtime.instance import supervise_instance
from sluiceway_sdk.client import Client
from tests.instance import SLUICEWAY, wait_until
from tests.platform.own_network import enable_loopback

WEB = "http://127.0.0.1:8000"


class ComposeStack:
    def __init__(self, services, directory, cleanup):
        self.services, self.directory, self.cleanup = services, directory, cleanup

    def build_environment(self, name):
        service_env = {
            key: value.replace("@postgres:", "@127.0.0.1:").replace("@redis:", "@127.0.0.1:")
            for key, value in self.services[name]["environment"].items()
        }
        path = os.pathsep.join(
            map(str, [SLUICEWAY.parent, embedded_databases.install_databases(), os.defpath])
        )
        return (
            os.environ
            | service_env
            | {"PATH": path, "SLUICEWAY_DATA": str(self.directory / "data")}
        )

    def run(self, name, command):
        return subprocess.run(
            command,
            env=self.build_environment(name),
            cwd=self.directory,
            stdout=subprocess.PIPE,
            text=True,
        )

    def start(self, name):
        command = [argument.replace("$$", "$") for argument in self.services[name]["command"]]
        process = subprocess.Popen(
            command,
            env=self.build_environment(name),
            cwd=self.directory,
            stdout=sys.stderr,
            process_group=0,
        )
        self.cleanup.callback(process.wait)
        self.cleanup.callback(os.killpg, process.pid, 9)

    def wait_until_healthy(self, name):
        kind, *arguments = self.services[name]["healthcheck"]["test"]
        command = ["sh", "-c", *arguments] if kind == "CMD-SHELL" else arguments
        wait_until(lambda: self.run(name, command).returncode == 0)

    def start_postgres(self):
        """Start the embedded Postgres, in place of the image's entry point and its cluster."""
        data_directory = DataDirectory(self.directory / "postgres")
        data_directory.create()
        password = self.services["postgres"]["environment"]["POSTGRES_PASSWORD"]
        data_directory.store_secret("postgres_password", password)
        supervisor = self.cleanup.enter_context(supervise_instance(data_directory)).supervisor
        embedded_databases.start_postgres(data_directory, supervisor, 5432)


def send_over_grpc(key):
    provider = TracerProvider()
    exporter = OTLPSpanExporter("http://127.0.0.1:4317", headers={"authorization": f"Bearer {key}"})
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    turn = {"input.value": "Hello!", "output.value": "Hello! How can I help?"}
    provider.get_tracer("test").start_span("chat", attributes=turn).end()


def sign_in_through_proxy(link):
    """Sign in with the headers that a TLS proxy sends."""
    public = urlsplit(link)
    headers = {"Host": public.netloc, "X-Forwarded-Proto": "https", "X-Forwarded-For": "127.0.0.1"}
    sign_in_response = httpx2.get(WEB + public.path, headers=headers)
    http_response = httpx2.get(f"{WEB}/projects/", headers={"Host": public.netloc})
    return {
        "cookies": sign_in_response.headers.get_list("set-cookie"),
        "http_redirect_url": http_response.headers["location"],
    }


def main(services, directory):
    enable_loopback()
    with ExitStack() as cleanup:
        stack = ComposeStack(services, directory, cleanup)
        stack.start_postgres()
        stack.start("redis")
        stack.wait_until_healthy("postgres")
        stack.wait_until_healthy("redis")
        stack.run("migrate", services["migrate"]["command"]).check_returncode()
        for name in services.keys() - {"postgres", "redis", "migrate"}:
            stack.start(name)
        stack.wait_until_healthy("web")
        stack.wait_until_healthy("grpc")
        key = stack.run("web", ["sluiceway", "key", "create", "--project=Support"]).stdout
        client = Client(WEB, key)
        send_over_grpc(client.api_key)
        [trace] = client.get("traces")["results"]
        wait_until(lambda: all(beat["is_alive"] for beat in client.get("status")["heartbeats"]))
        diagnosis = wait_until(lambda: client.get(f"traces/{trace['trace_id']}")["diagnosis"])
        link = stack.run("web", ["sluiceway", "login-link"]).stdout.strip()
        print(json.dumps({"diagnosis": diagnosis} | sign_in_through_proxy(link)))


if __name__ == "__main__":
    main(json.load(sys.stdin), Path(sys.argv[1]))
