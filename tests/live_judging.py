"""A scripted judge and extra judge workers on a real `sluiceway up`."""

import subprocess
from contextlib import contextmanager

import httpx2

from tests.instance import SLUICEWAY

CALLS_PER_TRACE = 3  # With no reference, correctness needs none.


def use_scripted_judge(instance, api, slug, model, **fields):
    """Add and select a judge for `model`, as an instance admin, who may allow loopback URLs."""
    with httpx2.Client(base_url=instance.url, trust_env=False, timeout=60) as browser:
        browser.get(instance.run("login-link"))
        browser.get(f"/p/{slug}/judges/")
        token = next(value for name, value in browser.cookies.items() if "csrf" in name)
        judge = {"name": "scripted", "base_url": model.url, "model": "gpt-4o-mini"}
        response = browser.post(
            f"/api/v1/judges?project={slug}",
            json=judge | {"allow_private": True} | fields,
            headers={"X-CSRFToken": token},
        )
    api.post(f"judges/{response.raise_for_status().json()['id']}/use", {})


def send_parcel_traces(api, numbers):
    """Send one trace per number, each with unique judge input so that the cache never hits."""
    from tests.builders import build_trace_request

    body = b"".join(
        build_trace_request(f"Where is parcel {n}?", f"Parcel {n} is in Oslo.").SerializeToString()
        for n in numbers
    )
    headers = {"Content-Type": "application/x-protobuf"}
    api.request("POST", "/v1/traces", content=body, headers=headers)


@contextmanager
def run_extra_worker(instance):
    worker = subprocess.Popen(
        [SLUICEWAY, "serve", "judge"], env=instance.env, cwd=instance.directory
    )
    try:
        yield worker
    finally:
        worker.kill()
        worker.wait()
