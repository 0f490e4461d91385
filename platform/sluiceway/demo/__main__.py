"""Seed the demo project. `sluiceway up --demo` runs this alongside its services."""

import os
import sys

import django

from sluiceway_sdk.errors import SluicewayError


def main() -> None:
    # Inherited tracing variables are for the user's own agent, and the proxy is for other hosts.
    for name in [name for name in os.environ if name.startswith(("OTEL_", "TRACEPARENT"))]:
        del os.environ[name]
    os.environ["no_proxy"] = "*"
    django.setup()
    from sluiceway.demo.seed import seed_demo

    try:
        if seed_demo():
            print("The demo is complete: its traces are judged, audited and gated.", flush=True)
    except SluicewayError as error:
        sys.exit(f"The demo stopped, and resumes at the next start. {error}")


if __name__ == "__main__":
    main()
