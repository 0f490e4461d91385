"""The three benchmarked products, each started on a new Postgres with the same settings."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import psutil
import psycopg

from benchmarks.ingest.loads import CACHE_DIRECTORY
from benchmarks.ingest.otlp_load import RARE_WORD
from sluiceway.runtime.data_directory import DataDirectory
from sluiceway.runtime.instance import supervise_instance
from tests.instance import Instance, wait_until


class BenchmarkSystem:
    """A product under test. Each read returns a result counter, to detect a wrong query."""

    name: str
    span_count_query = "SELECT count(*) FROM spans"
    url: str
    database_url: str
    headers: dict[str, str] = {}

    @contextmanager
    def connect_clients(self) -> Iterator[None]:
        self.http = httpx2.Client(
            base_url=self.url,
            headers=self.headers,
            timeout=300,
            trust_env=False,
        )
        with self.http, psycopg.connect(self.database_url, autocommit=True) as self.database:
            yield

    def query_scalar(self, query: str):
        return self.database.execute(query).fetchone()[0]

    def count_spans(self) -> int:
        return self.query_scalar(self.span_count_query)

    def get_database_bytes(self) -> int:
        return self.query_scalar("SELECT pg_database_size(current_database())")

    def get_cpu_seconds(self) -> float:
        """Return the CPU time of all descendant processes, including their exited children."""
        return sum(
            sum(process.cpu_times()[:4]) for process in psutil.Process().children(recursive=True)
        )


class Sluiceway(BenchmarkSystem):
    name = "Sluiceway"
    span_count_query = "SELECT coalesce(sum(span_count), 0) FROM traces_trace"

    @contextmanager
    def run_server(self, directory: Path) -> Iterator[None]:
        with Instance(directory) as instance:
            self.instance, status = instance, instance.get_status()
            self.url, self.database_url = status["url"], status["database_url"]
            self.grpc_address, self.judge_pid = status["grpc_address"], status["pids"]["judge"][0]
            self.headers = {"authorization": f"Bearer {instance.create_key('benchmark')}"}
            with self.connect_clients():
                yield

    @contextmanager
    def pause_judges(self) -> Iterator[None]:
        os.kill(self.judge_pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self.judge_pid, signal.SIGCONT)

    def list_newest(self):
        return self.http.get("/api/v1/traces?limit=50"), lambda body: len(body["results"])

    def search_rare_word(self):
        return self.http.get(f"/api/v1/traces?limit=50&q={RARE_WORD}"), lambda body: len(
            body["results"]
        )

    def fetch_trace(self, trace_id: str):
        return self.http.get(f"/api/v1/traces/{trace_id}"), lambda body: len(body["spans"])


class PeerSystem(BenchmarkSystem):
    requirements: tuple[str, ...]
    health_path: str

    @property
    def bin_directory(self) -> Path:
        return CACHE_DIRECTORY / self.name.lower() / "bin"

    def install(self) -> None:
        marker_file = self.bin_directory.parent / "installed"
        if not marker_file.exists():
            print(f"Installing {self.requirements[0]}", file=sys.stderr)
            uv = [sys.executable, "-m", "uv"]
            subprocess.run([*uv, "venv", "-q", "--clear", self.bin_directory.parent], check=True)
            install_options = [
                "-p",
                self.bin_directory / "python",
                "--compile-bytecode",
                "--no-config",
            ]
            subprocess.run(
                [*uv, "pip", "install", "-q", *install_options, *self.requirements], check=True
            )
            marker_file.touch()

    def build_command(self, directory: Path) -> tuple[list[str], dict[str, str]]:
        raise NotImplementedError

    @contextmanager
    def run_server(self, directory: Path) -> Iterator[None]:
        with ExitStack() as stack:
            databases = stack.enter_context(supervise_instance(DataDirectory(directory / "stores")))
            databases.start_databases()
            self.database_url = databases.state.database_url
            command, environment = self.build_command(directory)
            log = stack.enter_context((directory / "server.log").open("w"))
            path = {"PATH": f"{self.bin_directory}:{os.environ['PATH']}"}
            server = subprocess.Popen(
                command, env=os.environ | path | environment, cwd=directory, stdout=log, stderr=log
            )
            stack.callback(_kill_process_tree, server)
            stack.enter_context(self.connect_clients())
            wait_until(lambda: self._is_up(server, directory), 300)
            yield

    def _is_up(self, server: subprocess.Popen, directory: Path) -> bool:
        assert server.poll() is None, (directory / "server.log").read_text()
        try:
            return self.http.get(self.health_path).is_success
        except httpx2.TransportError:
            return False


def _kill_process_tree(server: subprocess.Popen) -> None:
    if server.poll() is None:
        for process in [*psutil.Process(server.pid).children(recursive=True), server]:
            process.kill()
    server.wait()


class Phoenix(PeerSystem):
    name = "Phoenix"
    # With a newer OpenTelemetry SDK, this version fails to start.
    requirements = ("arize-phoenix[pg]==20.26.1", "opentelemetry-sdk==1.45.3", "uvloop")
    url, health_path = "http://127.0.0.1:6006", "/healthz"
    ROOT_SPANS_QUERY = """{ projects(first: 1) { edges { node {
        spans(first: 50, sort: {col: startTime, dir: desc}, filterCondition: "%s") { edges { node {
            name startTime latencyMs statusCode cumulativeTokenCountTotal
            context { traceId } input { truncatedValue } output { truncatedValue }
        } } } } } } }"""
    TRACE_QUERY = """query ($id: String!, $after: String) { getTraceByOtelId(traceId: $id) {
        spans(first: 1000, after: $after) { pageInfo { hasNextPage endCursor } edges { node {
            name spanId parentId startTime endTime statusCode attributes events { name message }
        } } } } }"""

    def build_command(self, directory):
        return ["phoenix", "serve"], {
            "PHOENIX_SQL_DATABASE_URL": self.database_url,
            "PHOENIX_HOST": "127.0.0.1",
            "PHOENIX_PORT": "6006",
            "PHOENIX_WORKING_DIR": str(directory / "phoenix"),
            "PHOENIX_TELEMETRY_ENABLED": "false",
            "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
            "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
        }

    def list_newest(self, condition="parent_id is None"):
        response = self.http.post("/graphql", json={"query": self.ROOT_SPANS_QUERY % condition})
        return response, lambda body: len(
            body["data"]["projects"]["edges"][0]["node"]["spans"]["edges"]
        )

    def search_rare_word(self):
        has_word = f"'{RARE_WORD}' in input.value or '{RARE_WORD}' in output.value"
        return self.list_newest(f"parent_id is None and ({has_word})")

    def fetch_trace(self, trace_id):
        variables, count = {"id": trace_id}, 0
        while True:
            response = self.http.post(
                "/graphql", json={"query": self.TRACE_QUERY, "variables": variables}
            )
            spans = response.json()["data"]["getTraceByOtelId"]["spans"]
            count += len(spans["edges"])
            if not spans["pageInfo"]["hasNextPage"]:
                return response, lambda _, total=count: total
            variables["after"] = spans["pageInfo"]["endCursor"]


class MLflow(PeerSystem):
    name = "MLflow"
    requirements = ("mlflow==3.19.0", "psycopg2-binary")
    url, health_path = "http://127.0.0.1:5000", "/health"
    headers = {"x-mlflow-experiment-id": "0"}

    def build_command(self, directory):
        store_uri = self.database_url.replace("postgresql://", "postgresql+psycopg2://")
        options = [
            "--host=127.0.0.1",
            "--port=5000",
            "--workers=2",
            f"--backend-store-uri={store_uri}",
        ]
        return ["mlflow", "server", *options], {
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "DO_NOT_TRACK": "true",
            "MLFLOW_MODEL_CATALOG_URI": "",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }

    def list_newest(self, **condition):
        location = {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": "0"}}
        query = {"locations": [location], "max_results": 50, "order_by": ["timestamp DESC"]}
        response = self.http.post("/api/3.0/mlflow/traces/search", json=query | condition)
        return response, lambda body: len(body["traces"])

    def search_rare_word(self):
        return self.list_newest(filter=f"trace.text ILIKE '%{RARE_WORD}%'")

    def fetch_trace(self, trace_id):
        response = self.http.get(
            "/api/3.0/mlflow/traces/get", params={"trace_id": f"tr-{trace_id}"}
        )
        return response, lambda body: len(body["trace"]["spans"])
