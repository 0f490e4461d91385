"""Runs agent code in a subprocess, because `init()` changes process-wide state."""

import os
import subprocess
import sys

AGENT = """
import sluiceway_sdk as sluiceway
sluiceway.init(release="1.4", environment="staging")
sluiceway.init()

@sluiceway.agent
def support(question):
    sluiceway.send_feedback(False, comment="Too short")
    print(sluiceway.current_trace_id())
    return "Yes."

support("Can I return it?")
"""
OWN_PROVIDER = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
trace.set_tracer_provider(TracerProvider(shutdown_on_exit=False))
"""


def run_python(code, **env):
    process = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | env,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert process.returncode == 0, process.stderr
    assert "Traceback" not in process.stderr
    return process
