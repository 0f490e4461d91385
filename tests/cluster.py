"""Separately started services on one database, as in a deployment that scales out."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import psycopg

from sluiceway.runtime import embedded_databases
from sluiceway.runtime.data_directory import DataDirectory
from sluiceway.runtime.instance import supervise_instance
from tests.builders import build_trace_request
from tests.instance import SLUICEWAY, build_subprocess_env, wait_until

ROOT = Path(__file__).parents[1]
REMOTE_JUDGE_SCRIPT = """
from tests.judging import set_metrics_judge
set_metrics_judge(Judge.objects.create(
    project=Project.objects.get(), name="remote", base_url={url!r}, model="scripted-1",
    allow_private=True, concurrency={concurrency},
))
"""


class Cluster(ExitStack):
    def __init__(self, directory, judge_url, concurrency):
        super().__init__()
        self.directory, self.judge_url, self.concurrency = directory, judge_url, concurrency
        self.processes, self.ports = (
            {},
            [embedded_databases.find_free_port(), embedded_databases.find_free_port()],
        )

    def __enter__(self):
        data_directory = DataDirectory(self.directory / "data")
        supervisor = self.enter_context(supervise_instance(data_directory)).supervisor
        database_url = embedded_databases.start_postgres(
            data_directory, supervisor, embedded_databases.find_free_port()
        )
        redis_url = embedded_databases.start_redis(
            data_directory, supervisor, embedded_databases.find_free_port()
        )
        self.env = build_subprocess_env(
            SLUICEWAY_DATA=str(data_directory.path), DATABASE_URL=database_url, REDIS_URL=redis_url
        )
        self.key = self._run_command(SLUICEWAY, "key", "create", "--project=Support")
        script = REMOTE_JUDGE_SCRIPT.format(url=self.judge_url, concurrency=self.concurrency)
        self._run_command(sys.executable, ROOT / "manage.py", "shell", "-c", script)
        self.database = self.enter_context(psycopg.connect(database_url, autocommit=True))
        self.http = self.enter_context(httpx2.Client(timeout=30, trust_env=False))
        self.callback(lambda: [self.kill_service(*name) for name in list(self.processes)])
        return self

    def _run_command(self, *command):
        return subprocess.check_output(command, env=self.env, text=True).strip()

    def start_service(self, service, index=0):
        options = [f"--port={self.ports[index]}", "--processes=1"] if service == "web" else []
        self.processes[service, index] = subprocess.Popen(
            [SLUICEWAY, "serve", service, *options],
            env=self.env,
            cwd=self.directory,
            process_group=0,
        )

    def kill_service(self, service, index=0):
        process = self.processes.pop((service, index))
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def query_scalar(self, query):
        return self.database.execute(query).fetchone()[0]

    def send_trace(self, index):
        """Send a unique trace, retrying across the web services as a load balancer would."""
        question, answer = f"Where is order {index}?", f"Order {index} is on its way."
        body = build_trace_request(question, answer, [answer]).SerializeToString()
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/x-protobuf"}

        def try_send(port):
            with suppress(httpx2.TransportError):
                address = f"http://127.0.0.1:{port}/v1/traces"
                return self.http.post(address, content=body, headers=headers).is_success

        ports = self.ports[:: 1 if index % 2 else -1]
        wait_until(lambda: any(map(try_send, ports)))

    def count_judged_traces(self):
        return self.query_scalar("SELECT count(*) FROM evals_assessment WHERE diagnosis <> ''")
