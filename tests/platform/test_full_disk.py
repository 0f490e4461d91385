import os
import subprocess
from contextlib import suppress

import httpx2
import pytest

from sluiceway_sdk.client import Client
from tests.builders import build_trace_request
from tests.instance import Instance, wait_until


@pytest.fixture
def small_disk(tmp_path):
    """Mounting needs root, or `unshare --mount --map-current-user --keep-caps pytest`."""
    disk = tmp_path / "data"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", disk], check=True)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.long
def test_ingest_returns_503_on_full_disk_and_recovers(tmp_path, small_disk):
    with Instance(tmp_path) as instance:
        key, statuses = instance.create_key("Support"), []
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/x-protobuf"}

        def send_trace():
            body = build_trace_request(passages=[os.urandom(500_000).hex()]).SerializeToString()
            response = httpx2.post(
                f"{instance.url}/v1/traces", content=body, headers=headers, timeout=60
            )
            statuses.append(response.status_code)
            return response.status_code

        assert send_trace() == 200
        with suppress(OSError), (small_disk / "filler").open("wb", buffering=0) as filler_file:
            while filler_file.write(bytes(2**16)):
                pass
        wait_until(lambda: send_trace() != 200 and statuses.count(503) >= 60)
        (small_disk / "filler").unlink()
        wait_until(lambda: send_trace() == 200)
        assert set(statuses) == {200, 503}
        assert Client(instance.url, key).get("stats")["traces"] == statuses.count(200)
