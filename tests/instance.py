"""Run a real `sluiceway up` in a subprocess, and control it through the CLI."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from sluiceway_sdk.client import Client

SLUICEWAY = Path(sys.executable).with_name("sluiceway")


def build_subprocess_env(**extra):
    """Return `os.environ` plus `extra`, without the test session's database settings."""
    excluded_names = ("DATABASE_URL", "REDIS_URL", "SLUICEWAY_DATA", "DJANGO_SETTINGS_MODULE")
    return {name: value for name, value in os.environ.items() if name not in excluded_names} | extra


def wait_until(condition, timeout=120):
    """Poll `condition()` and return its first truthy value. Fail on timeout."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.2)
    return value


class Instance:
    def __init__(self, directory, *options, env=None, program=SLUICEWAY):
        self.directory, self.data, self.log = directory, directory / "data", directory / "up.log"
        self.options, self.program = options, program
        self.env = build_subprocess_env(SLUICEWAY_DATA=str(self.data), **(env or {}))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [self.program, "up", "--port=0", *self.options],
                cwd=self.directory,
                env=self.env,
                stdout=log,
                stderr=log,
            )
        try:
            self.link = wait_until(self._read_sign_in_link, 240)
        except BaseException:
            self.stop()
            raise
        self.url = self.link.partition("/sign-in/")[0]
        return self

    def _read_sign_in_link(self):
        output = self.log.read_text()
        assert self.process.poll() is None, output
        match = re.search(r"(http\S+/sign-in/\w+)\n", output)
        return match and match[1]

    def stop(self):
        self.process.terminate()
        self.process.wait(90)

    def run(self, *arguments, key=None, cwd=None, exit_code=0):
        """Run a command against this instance and return its standard output."""
        client_env = {"SLUICEWAY_URL": self.url, "SLUICEWAY_API_KEY": key} if key else {}
        result = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=cwd or self.directory,
            env=self.env | client_env,
            capture_output=True,
            text=True,
        )
        assert result.returncode == exit_code, result.stdout + result.stderr
        return result.stdout.strip()

    def get_status(self):
        return json.loads(self.run("status", "--json"))

    def create_key(self, project, scope="full"):
        return self.run("key", "create", "--project", project, "--scope", scope)

    def create_client(self, project):
        return Client(self.url, self.create_key(project))

    def sign_in(self, page):
        page.goto(self.run("login-link"))
