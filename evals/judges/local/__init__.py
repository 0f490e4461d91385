"""The default judge: small ONNX models on the CPU, loaded on first use, once per process."""

import os

# ONNX Runtime reports usage to Microsoft unless this is set before it loads, on first use.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
